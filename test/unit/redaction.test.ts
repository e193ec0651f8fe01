import { plain } from '../../shared/core/text/plain.ts';
import { redact } from '../../shared/core/text/redact.ts';
import { nested, plantings } from '../harness/support/secrets.ts';
import { excerpt, recognise } from '../harness/support/logs.ts';

describe('a secret', () => {
  test.each(plantings('hunter2'))(
    'is removed from %j, however deep in JSON, and the reason stays',
    (text) => {
      for (const depth of [0, 1, 2]) {
        const line = redact(`tool: error: ${nested(text, depth)}: No space left on device`);
        expect(line).not.toContain('hunter2');
        expect(line).toMatch(/\[redacted\].* No space left on device$/);
      }
    },
  );
});

const NAMES = [
  'tls-secret',
  'db-password',
  'api-token',
  'xoxb-prod',
  'ya29.prod',
  'aws-secret-key',
  'my-bearer',
];

test.each([
  (name) => `MountVolume.SetUp failed for volume "${name}" : secret "${name}" not found`,
  (name) => `MountVolume.MountDevice failed for volume "${name}" : mkfs gave up`,
  (name) => `Unable to attach or mount volumes: unmounted volumes=[${name} pgdata]: timed out`,
  (name) => `while getting secret ${name}: something new`,
  (name) => `no answer for "${name}": something new`,
  (name) => `syncing db/${name}: something new`,
  (name) => `couldn't find key password in Secret db/${name}`,
  (name) => `dial tcp ${name}:5432: connect: connection refused`,
  (name) => `dial tcp: lookup ${name}: no such host`,
  (name) => `Failed to pull image "registry.example/${name}:16": not found`,
  (name) => `exceeded quota: ${name}, requested: cpu=1, used: cpu=4, limited: cpu=4`,
  (name) => `pod ${name} terminated`,
  (name) => JSON.stringify({ secretAccessKey: { name, key: 'ACCESS_SECRET_KEY' }, volumes: [name, name] }),
  (name) => JSON.stringify({ name: 'PGPASSWORD', valueFrom: { secretKeyRef: { name } } }),
])('names survive in message %#', (message) => {
  for (const name of NAMES) expect(redact(message(name))).toBe(message(name));
});

describe.each(['password', 'failed to refresh token', 'reading AWS_SECRET_ACCESS_KEY'])(
  'after "%s:"',
  (key) => {
    test.each([
      ['secret "pg-app" not found', 'MissingReference'],
      ['secrets "pg-app" not found', 'MissingReference'],
      ['AccessDenied', 'ObjectStoreAccessFailed'],
      ['AccessDenied: Access Denied', 'ObjectStoreAccessFailed'],
      ['ExpiredToken: The provided token has expired', 'ObjectStoreAccessFailed'],
      ['InvalidAccessKeyId: unknown', 'ObjectStoreAccessFailed'],
      ['NoCredentialProviders: no valid providers in chain', 'ObjectStoreAccessFailed'],
      ['WebIdentityErr: failed to retrieve credentials', 'ObjectStoreAccessFailed'],
      ['SignatureDoesNotMatch', 'ObjectStoreAccessFailed'],
      ['oauth2: "invalid_grant"', 'ObjectStoreAccessFailed'],
      ['Unable to locate credentials', 'ObjectStoreAccessFailed'],
      ['An error occurred (403) when calling the HeadBucket operation', 'ObjectStoreAccessFailed'],
      ['rpc error: code = Unavailable', 'PluginUnavailable'],
      ['no space left on device', 'DiskFull'],
      ['context deadline exceeded', undefined],
    ])('the reason %s stays', (reason, cause) => {
      const line = `error: ${key}: ${reason}`;
      expect(excerpt(line)).toEqual([line]);
      expect(recognise([line], 'archive')?.signature.cause).toBe(cause);
    });

    test.each(['swordfish', 'Swordfish', 'ErrorSwordfish', 'secret-swordfish', 'failed-swordfish'])(
      'the value %s goes',
      (value) =>
        expect(redact(`${key}: ${value} failed to log in`)).toBe(`${key}: [redacted] failed to log in`),
    );
  },
);

test.each([
  'Get "https://192.0.2.1:443/api": refused for user bob@example.org',
  'http://minio:9000 is not open to bob@example.org',
  '{"password":"","error":"AccessDenied"}',
  '[{"name":"PGPASSWORD"},{"name":"TZ","value":"UTC"}]',
  '- name: TZ\n  value: UTC\n- name: PGPASSWORD\n  valueFrom: {}',
  'password_encryption=md5',
  'Basic authentication is not supported',
])('%j holds no secret', (text) => expect(redact(text)).toBe(plain(text)));

test.each(['ExpiredSekret', 'InvalidHorse', 'MissingYou'])(
  'the password %s is not taken for the code of an error',
  (password) => {
    expect(redact(`password: ${password}`)).toBe('password: [redacted]');
  },
);

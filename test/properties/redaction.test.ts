import fc from 'fast-check';
import { redact } from '../../shared/core/text/redact.ts';
import { nested, plantings, WITH_SPACES, WITHOUT_SPACES } from '../harness/support/secrets.ts';

describe('a secret', () => {
  test('is removed whatever its characters, and whatever secret stands beside it', () => {
    const secret = fc.stringMatching(/^[\w!#$%*+=?^~/.-]{0,12}$/).map((middle) => `hunter2${middle}hunter2`);
    const word = fc.stringMatching(/^\w{0,12}$/).map((middle) => `hunter2${middle}hunter2`);
    const planted = fc.oneof(
      fc
        .tuple(fc.constantFrom(...WITH_SPACES), secret)
        .map(([plant, text]) => plant(`my hunter2 ${text.replaceAll('=', '')}`)),
      fc.tuple(fc.constantFrom(...WITHOUT_SPACES), word).map(([plant, text]) => plant(text)),
    );
    fc.assert(
      fc.property(fc.array(planted, { minLength: 1, maxLength: 3 }), fc.nat(2), (texts, depth) => {
        expect(redact(nested(texts.join(' '), depth))).not.toContain('hunter2');
      }),
      { seed: 1, numRuns: 5000 },
    );
  });

  test('once removed, leaves nothing for a second pass to change', () => {
    const piece = fc.oneof(
      fc.constantFrom(...plantings('hunter2')),
      fc.constantFrom(
        ...' "\'\\:=,{}[]@',
        'password',
        'token: ',
        'value:',
        '[redacted]',
        'volume ',
        'failed to ',
      ),
    );
    fc.assert(
      fc.property(fc.array(piece), fc.integer({ min: 20, max: 400 }), (pieces, limit) => {
        const once = redact(pieces.join(''), limit);
        expect(redact(once, limit)).toBe(once);
      }),
      { seed: 2, numRuns: 10_000 },
    );
  });
});

const SECRETS = [
  'COPY failed for table "u": ERROR: invalid value "hunter2" for "YYYY"',
  "could not execute init queries: insert into users values ('hunter2')",
  'could not connect to postgres://app:hunter2@db:5432/app',
  'conninfo "host=db password=hunter2 sslmode=require"',
  "PGPASSWORD='hunter2 x' psql",
  '{"password": "hunter2"}',
  'AWS_SECRET_ACCESS_KEY=hunter2',
  'AZURE_STORAGE_KEY=hunter2',
  'secretAccessKey: hunter2',
  'token: hunter2',
  'password=a,hunter2',
  'postgres://app:a/hunter2@db',
  'CREATE ROLE app PASSWORD $$hunter2$$',
  "CREATE ROLE app PASSWORD 'a''hunter2'",
  'GET https://bucket.example/x?X-Amz-Signature=hunter2&partNumber=1',
  'Authorization: Bearer hunter2hunter2',
  "ALTER ROLE app PASSWORD 'hunter2'",
  'Command was: INSERT INTO users VALUES (hunter2)',
  'DETAIL: Key (email)=(hunter2) already exists.',
  'invalid input syntax for type integer: "hunter2"',
];

describe('redaction', () => {
  test.each(SECRETS)('removes the secret from %s', (text) => {
    expect(redact(text)).not.toContain('hunter2');
    expect(redact(text)).toContain('[redacted]');
  });

  test('changes nothing the second time, so a snapshot means the same on both sides of the bus', () => {
    const text = fc
      .array(fc.oneof(fc.constantFrom(...SECRETS, ' ', '\u200b', '"'), fc.string({ unit: 'binary' })))
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, fc.integer({ min: 20, max: 300 }), (input, limit) => {
        expect(redact(redact(input, limit), limit)).toBe(redact(input, limit));
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

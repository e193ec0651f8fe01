// kubectl is the oracle: given one kubeconfig, the API server must see the same identity from it and from pgwhy.
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { launch, pgwhy } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ } from '../harness/support/e2e.ts';

const V1 = 'client.authentication.k8s.io/v1';
const REVIEWS = { resource: { group: 'authentication.k8s.io', version: 'v1', plural: 'selfsubjectreviews' } };
const REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
const READER = 'system:serviceaccount:default:reader';

/** Notes what it was told in `calls`, and prints the next line of `tokens`, or the last. */
const PLUGIN = `#!/bin/sh
cd "$(dirname "$0")"
printf '%s\\n' "$KUBERNETES_EXEC_INFO" | grep . >> calls
cat > /dev/null
token=$(head -n "$(wc -l < calls)" tokens | tail -n 1)
version=$(printf %s "$KUBERNETES_EXEC_INFO" | grep -o 'client.authentication.k8s.io/v1[a-z0-9]*' | head -n 1)
printf '{"kind":"ExecCredential","apiVersion":"%s","status":{"token":"%s","expirationTimestamp":"%s"}}' \\
  "$version" "$token" "\${EXPIRY:-2100-01-01T00:00:00Z}"
`;

describeLab(
  'kubeconfigs',
  ({ lab, own }) => {
    let dir, reader;
    beforeAll(async () => {
      reader = JSON.parse(readFileSync(await lab.kubeconfigFor('reader', READ), 'utf8')).users[0].user.token;
    });
    beforeEach(() => (dir = mkdtempSync(join(lab.dir, 'kubeconfig-'))));
    afterEach(() => delete process.env.KUBECONFIG);

    function file(name, content) {
      const path = join(dir, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
      return path;
    }
    const configFor = (user, cluster = {}) => ({
      'current-context': 'lab',
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'me' } }],
      clusters: [
        {
          name: 'lab',
          cluster: {
            server: lab.server,
            'certificate-authority-data': lab.tls().cert.toString('base64'),
            ...cluster,
          },
        },
      ],
      users: [{ name: 'me', user }],
    });
    const kubeconfig = (user, cluster?) => file('config', configFor(user, cluster));
    function plugin(tokens, more = {}) {
      chmodSync(file('bin/plugin', PLUGIN), 0o755);
      file('bin/tokens', `${tokens.join('\n')}\n`);
      return { apiVersion: V1, command: join(dir, 'bin/plugin'), interactiveMode: 'IfAvailable', ...more };
    }
    const calls = () => readFileSync(join(dir, 'bin/calls'), 'utf8').trim().split('\n').map(JSON.parse);

    function clientOf(...paths) {
      process.env.KUBECONFIG = paths.join(delimiter);
      const client = new KubeClient(loadConnection({}));
      own({ stop: () => client.close() });
      return client;
    }
    const whoAmI = async (client) => (await client.create(REVIEWS, REVIEW)).status.userInfo;
    async function expectSameIdentity(username, ...paths) {
      const env = { PATH: lab.path, HOME: dir, KUBECONFIG: paths.join(delimiter) };
      const oracle = await launch(['auth', 'whoami', '-o', 'json'], { bin: 'kubectl', env }).ended;
      expect(oracle).toMatchObject({ stderr: '', code: 0 });
      const { userInfo } = JSON.parse(oracle.stdout).status;
      expect(userInfo.username).toBe(username);
      expect(await whoAmI(clientOf(...paths))).toEqual(userInfo);
    }

    test.each([
      ['tokenFile', () => [kubeconfig({ tokenFile: file('token', reader) })]],
      [
        'a relative tokenFile',
        () => (file('s/token', `${reader}\n`), [kubeconfig({ tokenFile: 's/token' })]),
      ],
      [
        'tokenFile beside a token',
        () => [kubeconfig({ token: lab.token, tokenFile: file('token', reader) })],
      ],
      ['a token beside a lost tokenFile', () => [kubeconfig({ token: reader, tokenFile: 'lost' })]],
      [
        'a relative exec command',
        () => [kubeconfig({ exec: plugin([reader], { command: './bin/plugin' }) })],
      ],
      [
        'a token beside a plugin',
        () => [kubeconfig({ token: reader, exec: plugin([], { command: 'false' }) })],
      ],
      [
        'empty files',
        () => [file('a', ''), file('b', '# none\n'), '/dev/null', kubeconfig({ token: reader })],
      ],
      [
        'incomplete entries that are not in use',
        () => {
          const config = configFor({ token: reader });
          config.contexts.push({ name: 'a', context: { user: 'me' } }, { name: 'b' }, { context: {} });
          config.clusters.push({ name: 'a', cluster: {} }, { name: 'b', cluster: null });
          config.users.push({ name: 'a', user: { exec: {} } }, { name: 'b', user: { tokenFile: 'lost' } });
          return [file('config', config)];
        },
      ],
      [
        'entries in several files, each with paths of its own',
        () => {
          const { users, ...rest } = configFor({ tokenFile: 'token' });
          file('users/token', reader);
          return [file('config', rest), file('users/config', { users }), lab.kubeconfig];
        },
      ],
      [
        'fields that are null or empty',
        () => [kubeconfig({ token: reader, as: '', 'as-groups': null, exec: null }, { 'proxy-url': '' })],
      ],
      [
        'YAML 1.1, a merge key, a repeated key and a second document',
        () => [
          file(
            'config',
            `current-context: old
current-context: lab
contexts: [{ name: lab, context: { cluster: lab, user: me } }]
clusters: [{ name: lab, cluster: { server: "${lab.server}", insecure-skip-tls-verify: yes } }]
users: [{ name: base, user: &base { token: ${reader} } }, { name: me, user: { <<: *base } }]
---
current-context: other
`,
          ),
        ],
      ],
      [
        'a certificate authority that is not a root',
        () => {
          const [leaf] = /^[^]*?END CERTIFICATE-----\n/.exec(lab.tls().cert.toString());
          return [kubeconfig({ token: reader }, { 'certificate-authority-data': btoa(leaf) })];
        },
      ],
    ])('%s', (_, write) => expectSameIdentity(READER, ...write()));

    test('as, as-uid, as-groups and as-user-extra', async () => {
      const impersonation = {
        as: 'zoë@example.com',
        'as-uid': '1234',
        'as-groups': ['on call', 'cn=dba,ou=数据'],
        'as-user-extra': { 'example.com/reason (100%)': ['a', 'b'], scopes: ['view'] },
      };
      await expectSameIdentity(impersonation.as, kubeconfig({ token: lab.token, ...impersonation }));
    });

    test.each([
      [{}],
      [{ apiVersion: `${V1}beta1`, interactiveMode: undefined }],
      [{ provideClusterInfo: true, interactiveMode: 'Never' }],
    ])('a plugin with %j is told what kubectl tells it', async (settings) => {
      file('ca.crt', lab.tls().cert.toString());
      const cluster = {
        'certificate-authority-data': undefined,
        'certificate-authority': 'ca.crt',
        'tls-server-name': 'kubernetes',
        extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'lab', n: 1 } }],
      };
      await expectSameIdentity(READER, kubeconfig({ exec: plugin([reader], settings) }, cluster));
      expect(calls()).toEqual([calls()[0], calls()[0]]);
    });

    test('a rotated tokenFile is read again, and the last token outlasts its file', async () => {
      const client = clientOf(kubeconfig({ tokenFile: file('token', 'revoked') }));
      await expect(whoAmI(client)).rejects.toMatchObject({ status: 401 });
      file('token', reader);
      expect((await whoAmI(client)).username).toBe(READER);
      rmSync(join(dir, 'token'));
      expect((await client.connection.authenticate()).headers.Authorization).toBe(`Bearer ${reader}`);
    });

    test('a token that is rejected before its expiry is replaced, once for all the requests in flight', async () => {
      const client = clientOf(kubeconfig({ exec: plugin(['revoked', reader]) }));
      const seen = await Promise.all(Array.from({ length: 8 }, () => whoAmI(client)));
      expect(seen.map(({ username }) => username)).toEqual(Array(8).fill(READER));
      expect(calls()).toHaveLength(2);
    });

    test('a plugin runs again when its token has expired, and not before', async () => {
      for (const [value, runs] of [
        ['2100-01-01T00:00:00Z', 1],
        ['2000-01-01T00:00:00Z', 2],
      ]) {
        rmSync(join(dir, 'bin'), { recursive: true, force: true });
        const exec = plugin([reader], { env: [{ name: 'EXPIRY', value }] });
        const { connection } = clientOf(kubeconfig({ exec }));
        await connection.authenticate();
        await connection.authenticate();
        expect(calls()).toHaveLength(runs);
      }
    });

    test('a one-shot command outlives a rejected token, and gives up on the second', async () => {
      const cleanup = (tokens) =>
        pgwhy(['cleanup', '--dry-run', '--kubeconfig', kubeconfig({ exec: plugin(tokens) })]);
      expect(await cleanup(['revoked', reader])).toMatchObject({ code: 0 });

      rmSync(join(dir, 'bin'), { recursive: true });
      const client = clientOf(kubeconfig({ exec: plugin(['one', 'two', reader]) }));
      await expect(whoAmI(client)).rejects.toMatchObject({ status: 401 });
      expect(calls()).toHaveLength(2);
    });

    test.each([
      [() => ({ tokenFile: 'lost' }), /cannot read tokenFile .*lost: no such file/],
      [() => ({ token: lab.token, 'as-groups': ['dba'] }), /as-groups .* without a user in as/],
      [() => ({ token: lab.token, as: 'a', 'as-groups': 'dba' }), /user "me" in kubeconfig .*as-groups/],
      [() => ({ exec: plugin([reader], { interactiveMode: 'Always' }) }), /input is not a terminal/],
      [() => ({ exec: plugin([], { command: 'lost', installHint: 'Ask IT' }) }), /lost ENOENT. Ask IT/],
      [() => ({ exec: plugin([], { command: 'echo', args: ['hunter2'] }) }), /^(?!.*hunter2).*did not print/],
    ])('what kubectl refuses gets one line: %#', async (user, message) => {
      const flags = ['--kubeconfig', kubeconfig(user())];
      const oracle = launch(['auth', 'whoami', ...flags], {
        bin: 'kubectl',
        env: { PATH: lab.path, HOME: dir },
      });
      expect((await oracle.ended).code).toBe(1);
      expectOneLine(await pgwhy(['diagnose', ...flags]), message);
    });
  },
  { controllers: false },
);

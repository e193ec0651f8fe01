import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { awsEnv } from '../harness/aws/synth.ts';
import { Service } from '../harness/support/cli.ts';
import { describeLab, READ } from '../harness/support/e2e.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { startSlack } from '../harness/services/slack.ts';
import { eventually, listen, sleep, throughout } from '../harness/support/wait.ts';

describeLab('doctor, the heartbeat and proxies', ({ lab, own, watchedNamespace }) => {
  async function serve(server) {
    own({ stop: () => server.close().closeAllConnections() });
    return listen(server);
  }
  async function statuses(service, ...args) {
    const { code, stdout } = await service.command('doctor', '-o', 'json', ...args);
    return {
      code,
      ...Object.fromEntries(
        JSON.parse(stdout).checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]),
      ),
    };
  }

  test('doctor passes a sound installation, and sends a message only when asked', async () => {
    const slack = own(await startSlack());
    const service = new Service(lab, { config: { receivers: { chat: slack.receiver } }, env: slack.env });
    const { code, ...checks } = await statuses(service);
    expect(code).toBe(0);
    expect(Object.values(checks).filter((result) => !result.startsWith('ok'))).toEqual([]);
    expect(await slack.threads()).toEqual([]);

    await service.command('doctor', '--send-test');
    expect(await slack.threads()).toMatchObject([{ text: expect.stringContaining('This is a test') }]);
  });

  test('doctor fails for a silence that mutes everything for ever', async () => {
    const { code, ...checks } = await statuses(new Service(lab, { config: { silences: [{ match: {} }] } }));
    expect(Object.entries(checks).filter(([, result]) => result.startsWith('failed'))).toEqual([
      ['Silences', expect.stringContaining('silences.0 matches every database and has no end')],
    ]);
    expect(code).toBe(1);
  });

  test('doctor names everything that is wrong at once', async () => {
    const slack = own(await startSlack());
    slack.faults['auth.test'] = [{ body: { ok: false, error: 'token_revoked' } }];
    const kubeconfig = await lab.kubeconfigFor('ailing', READ.slice(0, -1));
    const config = { receivers: { chat: slack.receiver }, heartbeat: { url: 'env:UNSET' } };
    expect(await statuses(new Service(lab, { kubeconfig, config, env: slack.env }))).toMatchObject({
      code: 1,
      'RBAC: databases': 'ok: allowed',
      'RBAC: logs': 'warning: missing permission to get pods/log in all namespaces',
      'RBAC: conditions':
        'failed: missing permission to patch clusters.postgresql.cnpg.io/status in all namespaces',
      'Receiver chat': 'failed: Slack answered token_revoked',
      Heartbeat: 'failed: the environment variable UNSET is not set',
    });
  });

  test('heartbeat.url is pinged while synced, and not while the API server is out of reach', async () => {
    let pings = 0;
    const port = await serve(createServer((_, response) => response.end(String(++pings))));
    const proxy = own(await startProxy(lab));
    const config = { heartbeat: { url: 'env:PING', interval: '1s' } };
    const { service } = await watchedNamespace({
      kubeconfig: proxy.kubeconfig,
      config,
      env: { PING: `http://127.0.0.1:${port}/` },
    });
    await eventually(() => expect(pings).toBeGreaterThan(1));

    proxy.intercept = (_, response) => response.destroy();
    for (const { response } of proxy.watches) response.destroy();
    await eventually(async () => expect((await service.get('/readyz')).status).toBe(503));
    await sleep(500);
    const before = pings;
    await throughout(3000, () => expect(pings).toBe(before));
  });

  test('Kubernetes, AWS and Slack all go through HTTPS_PROXY with extra CAs, unless NO_PROXY names them', async () => {
    // The lab's certificate is for 127.0.0.1, and no system trusts it.
    const service = (body) =>
      serve(
        createTlsServer(lab.tls(), (_, response) =>
          response.setHeader('content-type', 'application/json').end(body),
        ),
      );
    const [aws, bot, hook] = await Promise.all(['{}', '{"ok":true}', 'ok'].map(service));
    const tunnelled = new Set();
    const proxy = createServer().on('connect', (request, client) => {
      const port = Number(request.url.split(':')[1]);
      tunnelled.add(port);
      const upstream = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
      for (const socket of [client, upstream]) socket.on('error', () => undefined);
      client.pipe(upstream).pipe(client);
    });

    const config = {
      site: 'lab',
      sites: { lab: { access: 'eks', clusterName: 'lab' } },
      receivers: {
        bot: { type: 'slack', token: 'env:TOKEN', channel: 'C1', apiUrl: `https://127.0.0.1:${bot}/api/` },
        hook: { type: 'slack', webhookUrl: 'env:HOOK' },
      },
    };
    const base = {
      ...awsEnv(`https://127.0.0.1:${aws}`),
      TOKEN: 'xoxb-1',
      HOOK: `https://127.0.0.1:${hook}/`,
      HTTPS_PROXY: `http://127.0.0.1:${await serve(proxy)}`,
    };
    const NODE_EXTRA_CA_CERTS = join(lab.dir, 'certs', 'apiserver.crt');
    const doctor = (env) =>
      statuses(new Service(lab, { forward: true, config, env: { ...base, ...env } }), '--send-test');

    expect((await doctor({ NODE_EXTRA_CA_CERTS })).code).toBe(0);
    expect(tunnelled).toEqual(new Set([lab.port, aws, bot, hook]));

    tunnelled.clear();
    expect((await doctor({ NODE_EXTRA_CA_CERTS, NO_PROXY: '127.0.0.0/8' })).code).toBe(0);
    expect(tunnelled).toEqual(new Set());

    expect(await doctor({})).toMatchObject({
      'Event bus': expect.stringMatching(/^failed.*certificate/),
      'Receiver hook': expect.stringMatching(/^failed/),
    });
  });
});

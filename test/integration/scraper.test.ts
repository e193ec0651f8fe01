// The scraper against servers that answer, stall, flood and redirect.
import { Agent, createServer } from 'node:http';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { Scraper } from '../../shared/platform/kube/scraper.ts';
import { MiB, startInstance } from '../harness/support/instances.ts';
import { listen } from '../harness/support/wait.ts';

const owned = [];
const own = (thing) => (owned.push(thing), thing);
afterEach(() => owned.splice(0).forEach((thing) => (thing.stop ?? thing.close).call(thing)));

const ENDPOINTS = {
  metrics: { port: 9187, path: '/metrics', isTls: false },
  status: { port: 8000, path: '/pg/status', isTls: true },
};
const podAt = (ip, name = 'pg-1') => ({ name, ip, endpoints: ENDPOINTS });
const settingsOf = (source) => configSchema.parse({ postgresMetrics: { source } }).postgresMetrics;
const connection = (more = {}) => ({
  authenticate: async () => ({ agent: new Agent(), headers: { authorization: 'Bearer secret' } }),
  ...more,
});
const direct = () => own(Scraper.for(connection(), settingsOf('direct')));

test.each([
  ['auto', true, 'direct'],
  ['auto', false, 'proxy'],
  ['direct', false, 'direct'],
  ['proxy', true, 'proxy'],
  ['off', true, undefined],
  [false, true, undefined],
])('source %s, in the cluster: %s, goes %s', (source, isInCluster, via) => {
  expect(Scraper.for(connection({ isInCluster }), settingsOf(source))?.via).toBe(via);
});

describe('by pod IP', () => {
  test('it sends one GET, with no credentials', async () => {
    const instance = own(await startInstance());
    expect(await direct().fetch(podAt(instance.ip), 'metrics', 'db')).toContain('cnpg_collector_up');
    expect(instance.requests).toEqual(['GET :9187/metrics']);
    expect(instance.headers).not.toHaveProperty('authorization');
  });

  test('it follows no redirect', async () => {
    const [instance, other] = [own(await startInstance()), own(await startInstance())];
    instance.answer = (response) =>
      response.writeHead(302, { location: `http://${other.ip}:8000/update` }).end();
    await expect(direct().fetch(podAt(instance.ip), 'metrics', 'db')).rejects.toThrow(/redirect \(302\)/);
    expect(other.requests).toEqual([]);
  });

  test('it drops a reply that does not end', async () => {
    const instance = own(await startInstance());
    instance.answer = (response) => {
      const more = () => response.write(Buffer.alloc(MiB), (error) => error || more());
      more();
    };
    await expect(direct().fetch(podAt(instance.ip), 'metrics', 'db')).rejects.toThrow('larger than 4 MiB');
  });

  test('it drops a reply that is cut off', async () => {
    const instance = own(await startInstance());
    instance.answer = (response) => response.write('cnpg_collector_up 1\n', () => response.destroy());
    await expect(direct().fetch(podAt(instance.ip), 'metrics', 'db')).rejects.toThrow(/aborted/);
  });

  test('more stalled pods than it has places are given up, and delay no other', async () => {
    const [stalled, sound] = [own(await startInstance()), own(await startInstance())];
    stalled.answer = (response) => response.write('# slow');
    const scraper = direct();
    const ended = [];
    const read = ({ ip }) =>
      scraper
        .fetch(podAt(ip), 'metrics', 'db')
        .then(
          () => 'read',
          ({ message }) => message,
        )
        .then((outcome) => ended.push(outcome));
    await Promise.all([...Array(100).fill(stalled), sound].map(read));
    expect(ended).toEqual(['read', ...Array(100).fill(expect.stringMatching(/no answer within 5s/))]);
  });

  test('it takes no name for an address', async () => {
    const instance = own(await startInstance());
    await expect(direct().fetch(podAt(`${instance.ip}/update`), 'metrics', 'db')).rejects.toThrow(
      'not the address of a pod',
    );
    expect(instance.requests).toEqual([]);
  });
});

describe('through the API server', () => {
  async function proxied(answer) {
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(`${request.method} ${request.url}`);
      answer(response, request);
    });
    const port = await listen(server);
    own({ stop: () => server.close().closeAllConnections() });
    const scraper = own(Scraper.for(connection({ server: `http://127.0.0.1:${port}` }), settingsOf('proxy')));
    return { requests, read: (kind, namespace = 'db') => scraper.fetch(podAt('127.0.0.9'), kind, namespace) };
  }

  test('it names the port, and TLS where the pod has it', async () => {
    const { requests, read } = await proxied((response) => response.end('ok'));
    expect([await read('metrics'), await read('status')]).toEqual(['ok', 'ok']);
    expect(requests).toEqual([
      'GET /api/v1/namespaces/db/pods/pg-1:9187/proxy/metrics',
      'GET /api/v1/namespaces/db/pods/https:pg-1:8000/proxy/pg/status',
    ]);
  });

  test('one refusal answers for its namespace, and for no other', async () => {
    const message = 'pods "pg-1:9187" is forbidden: User "x" cannot get resource "pods/proxy"';
    const { requests, read } = await proxied((response, { url }) =>
      url.includes('/db/')
        ? response.writeHead(403).end(JSON.stringify({ kind: 'Status', message }))
        : response.end('ok'),
    );
    for (const kind of ['metrics', 'status', 'metrics'])
      await expect(read(kind)).rejects.toThrow('missing permission to get pods/proxy in namespace db');
    expect(await read('metrics', 'other')).toBe('ok');
    expect(requests).toHaveLength(2);
  });
});

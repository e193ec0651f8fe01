// What one database's or one namespace's trouble does to the others, against a scripted HTTP server.
import { createServer } from 'node:http';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import * as make from '../harness/support/objects.ts';
import { clientFor } from '../harness/support/scripted.ts';
import { until } from '../harness/support/wait.ts';

const LONG_AGO = make.iso(Date.now() - 86_400_000);
const pluralOf = ({ kind }) => `${kind.toLowerCase()}s`;
const stops = [];
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

let serial = 0;
function stored(object, status?) {
  const metadata = { uid: `uid-${++serial}`, resourceVersion: '1', creationTimestamp: LONG_AGO };
  return { ...object, metadata: { ...metadata, ...object.metadata }, status };
}

/** The Cluster, its claim and its pod. */
function database(namespace, name, nodeName = 'node-1', podStatus = make.running('postgres', LONG_AGO)) {
  const primary = `${name}-1`;
  const status = { phase: make.HEALTHY, currentPrimary: primary, targetPrimary: primary };
  const cluster = stored(make.cluster(namespace, name), status);
  const pod = make.instancePod(cluster, primary, 'primary');
  return [
    cluster,
    stored(make.claim(cluster, primary, 'ready'), { phase: 'Bound' }),
    stored({ ...pod, spec: { ...pod.spec, nodeName } }, podStatus),
  ];
}

/** A forwarder on these objects. The logs of pods named `hangs…` never come. */
async function forwarding(objects) {
  const [watches, logsAsked, sent, removed, warnings] = [[], [], [], [], []];
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://127.0.0.1');
    const [, namespace, plural, pod] = /(?:\/namespaces\/([^/]+))?\/(\w+)(?:\/([^/]+)\/log)?$/.exec(pathname);
    if (pod) {
      logsAsked.push(pod);
      return pod.startsWith('hangs') || response.end(make.LOST_CONTROL_FILE);
    }
    if (plural === 'nodes') return response.writeHead(403).end('{}');
    const isForOperator = query.get('labelSelector')?.startsWith('app.kubernetes.io');
    const matches = (object) =>
      !isForOperator &&
      pluralOf(object) === plural &&
      (!namespace || object.metadata.namespace === namespace);
    if (!query.has('watch'))
      return response.end(
        JSON.stringify({ metadata: { resourceVersion: '1' }, items: objects.filter(matches) }),
      );
    watches.push({ matches, response });
    response.flushHeaders();
  });
  const { client, close } = await clientFor(server);
  const forwarder = new Forwarder({
    client,
    scopes: [{}],
    settings: {
      ...configSchema.parse({ operators: { zalando: { enabled: false } } }),
      expectsConditions: false,
    },
    publisher: {
      observed: async ({ snapshot, diagnosis }) =>
        void sent.push({ name: snapshot.resource.metadata.name, cause: diagnosis.findings[0]?.cause }),
      removed: async ({ name }) => void removed.push(name),
      inventory: async () => undefined,
    },
    logger: { info() {}, warn: (message) => warnings.push(message) },
    honoursIgnore: true,
  });
  const running = forwarder.run();
  stops.push(async () => (forwarder.stop(), await running, close()));
  await until('the watches', () => forwarder.isSynced());

  function put(object) {
    const index = objects.findIndex(({ metadata }) => metadata.uid === object.metadata.uid);
    objects[index < 0 ? objects.length : index] = object;
    for (const { matches, response } of watches)
      if (matches(object)) response.write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
  }
  const sends = (name, cause?) =>
    until(`${name} to be sent`, () => sent.some((each) => each.name === name && each.cause === cause));
  return { put, sends, sent, removed, logsAsked, warnings };
}

test.each([
  ['one namespace', (index) => ['stuck', `hangs${index}`], ['other', 'pg']],
  ['one node', (index) => [`team-${index}`, `hangs${index}`, 'dead'], ['team-0', 'pg']],
])(
  'a database with a readable log goes ahead of those whose logs hang in %s',
  async (_, hanging, readable) => {
    const others = Array.from({ length: 400 }, (_, index) => {
      const [namespace, name, node] = hanging(index);
      return database(namespace, name, node, make.crashLooping());
    });
    const own = database(...readable);
    const { put, sends, logsAsked } = await forwarding([...own, ...others.flat()]);
    await until('logs to hang', () => logsAsked.length >= 8);

    put({ ...own.at(-1), status: make.crashLooping() });
    await sends('pg', 'DataDirectoryDamaged');
    expect(logsAsked.indexOf('pg-1')).toBeLessThan(others.length / 2);
  },
);

describe("a change in a quota's usage", () => {
  const hard = { 'requests.cpu': '10' };
  const quota = stored({
    kind: 'ResourceQuota',
    metadata: { namespace: 'db', name: 'team' },
    spec: { hard },
  });
  const using = (cpu) => ({ ...quota, status: { hard, used: { 'requests.cpu': cpu } } });

  test('reaches a database that has something to create, whichever way it goes', async () => {
    const cluster = stored(make.cluster('db', 'pg'), { phase: 'Setting up primary' });
    const { put, sends, sent } = await forwarding([cluster, using('1')]);
    await sends('pg');
    put(using('10'));
    await sends('pg', 'QuotaExceeded');
    sent.length = 0;
    put(using('1'));
    await sends('pg');
    expect(sent.map(({ cause }) => cause)).not.toContain('QuotaExceeded');
  });
});

test('a database is not taken for deleted because an earlier namespace of that name was', async () => {
  const deletionTimestamp = make.iso(Date.parse(LONG_AGO) - 60_000);
  const earlier = stored({ kind: 'Namespace', metadata: { name: 'db', deletionTimestamp } });
  const { sent, removed } = await forwarding([earlier, ...database('db', 'pg')]);
  await until('a look', () => sent.length + removed.length > 0);
  expect(removed).toEqual([]);
});

test('fields that cannot be read are warned of once', async () => {
  const [cluster, claim, pod] = database('db', 'pg');
  cluster.spec.smartShutdownTimeout = 'soon';
  const { put, sends, warnings } = await forwarding([cluster, claim, pod]);
  await sends('pg');
  put({ ...pod, status: make.crashLooping() });
  await sends('pg', 'DataDirectoryDamaged');
  expect(warnings.filter((warning) => warning.includes('db/pg'))).toEqual([
    expect.stringMatching(/cannot read spec.smartShutdownTimeout/),
  ]);
});

// When one database's snapshot is sent again, against a scripted HTTP server.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { Catalog } from '../../forwarder/catalog.ts';
import { fingerprint } from '../../forwarder/fingerprint.ts';
import { Tracker } from '../../forwarder/tracker.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import * as make from '../harness/support/objects.ts';
import { clientFor } from '../harness/support/scripted.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const config = configSchema.parse({});

/** A primary that has lost its control file, on a Cluster whose conditions say so. */
async function damaged() {
  const world = World.serving();
  world.pods[0].status = make.crashLooping({ at: ago(10) });
  world.logs['pg-1'] = make.LOST_CONTROL_FILE;
  const metadata = {
    namespace: 'operators',
    name: 'cnpg',
    labels: { 'app.kubernetes.io/name': 'cloudnative-pg' },
  };
  const operator = world.add(
    { kind: 'Pod', metadata, spec: { containers: [] } },
    make.running('manager', ago(60)),
  );
  // A read of its log is shared by UID.
  operator.metadata.uid = randomUUID();
  world.cluster.metadata.generation = 2;
  const { conditions } = await world.look();
  world.cluster.status.conditions = conditions.map((condition) => ({
    ...condition,
    observedGeneration: 2,
    lastTransitionTime: ago(9),
  }));
  return world;
}

/** How often it is sent in two looks, between which enough time passes for a repair. */
async function sendsOf(world, answerLog) {
  let now = NOW;
  const server = createServer((_, response) => {
    response.setHeader('date', new Date(now).toUTCString());
    answerLog(response);
  });
  const { client, close } = await clientFor(server);
  const tracker = new Tracker(client, { ...config, expectsConditions: true });
  let sends = 0;
  for (const time of [NOW, NOW + 3000]) {
    now = time;
    await client.getLog({ resource: { version: 'v1', plural: 'clock' } }, 60_000).catch(() => undefined);
    await tracker.reconcile(world.snapshot(), {}, 'normal', async () => void sends++);
  }
  close();
  return sends;
}

const forbidden = (response) => response.writeHead(403).end('{}');

describe('while a log cannot be read', () => {
  test('conditions with a more specific cause are left alone', async () => {
    expect(await sendsOf(await damaged(), forbidden)).toBe(1);
  });

  test.each([
    ['missing', (conditions) => conditions.pop()],
    ['of an old generation', (conditions) => (conditions[0].observedGeneration = 1)],
  ])('a condition that is %s is asked for again', async (_, spoil) => {
    const world = await damaged();
    spoil(world.cluster.status.conditions);
    expect(await sendsOf(world, forbidden)).toBe(2);
  });
});

test('with all the evidence at hand, conditions with another cause are asked for again', async () => {
  expect(await sendsOf(await damaged(), (response) => response.end(make.NO_BACKUP))).toBe(2);
});

test("an operator's log that becomes readable is a change, though it says nothing", async () => {
  const world = await damaged();
  const withLog = async (operatorLog) =>
    fingerprint({ ...world.snapshot(), operatorLog }, await world.look());
  expect(await withLog({ lines: [] })).not.toBe(await withLog({ lines: [], unread: 'forbidden' }));
});

test('the deletion of a database that cannot be read at all is reported', () => {
  const removed = [];
  const catalog = new Catalog(config.operators, { removed: (_, database) => removed.push(database) });
  const metadata = { namespace: 'db', name: 'pg', uid: 'u', creationTimestamp: 7 };
  catalog.put('resource', { kind: 'Cluster', metadata, spec: 'unreadable' });
  catalog.remove('u');
  expect(removed).toEqual([{ operator: 'cnpg', namespace: 'db', name: 'pg', uid: 'u' }]);
});

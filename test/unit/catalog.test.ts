import { Catalog } from '../../forwarder/catalog.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

const evicted = (age) => ({ phase: 'Failed', reason: 'Evicted', message: `evicted at ${ago(age)}` });

/** Older than the database's own pods, and each with an Event. */
function litter(world, count) {
  for (let index = 0; index < count; index++) {
    const pod = structuredClone(world.pods.at(-1));
    pod.metadata.name = `pg-${100 + index}`;
    world.event(world.add(pod, evicted(60), world.age + 1), 'Evicted', 'The node was low on memory.');
  }
  return world;
}

describe.each([
  ['CloudNativePG', () => World.serving({ instances: 2 })],
  ['Zalando', () => new ZalandoWorld()],
])('evicted pods that pile up under %s', (_, serving) => {
  test('do not make the snapshot grow', () => {
    const [few, many] = [30, 300].map((count) => litter(serving(), count).snapshot());
    expect([many.pods.length, many.events.length]).toEqual([few.pods.length, few.events.length]);
  });

  test("do not crowd out an instance's own pod, or its Event", async () => {
    const world = litter(serving(), 300);
    const [primary] = world.pods;
    primary.status = evicted(30);
    const event = world.event(primary, 'Evicted', 'The node was low on disk.');
    expect(await world.look()).toMatchObject({
      verdict: 'Down/Evicted',
      finding: { object: { name: primary.metadata.name } },
    });
    expect(world.snapshot().events.map(({ metadata }) => metadata.uid)).toContain(event.metadata.uid);
  });
});

test("of a Job's many failed attempts, the first and the last stay, and the last explains the failure", async () => {
  const world = World.bootstrapping({ role: 'full-recovery', age: 400 });
  const [first] = Array.from({ length: 300 }, (_, index) => world.attempt(evicted(3), 399 - index));
  world.failJob(make.NO_BACKUP);
  const { pods } = world.snapshot();
  expect(pods.length).toBeLessThanOrEqual(20);
  expect(pods.map(({ metadata }) => metadata.name)).toContain(first.metadata.name);
  expect((await world.look()).finding.evidence[0].text).toContain('no target backup found');
});

test("a quota's usage is told apart from its other changes", () => {
  const world = World.serving();
  const quota = world.quota({ pods: '5' });
  const heard = [];
  const catalog = new Catalog(configSchema.parse({}).operators, {
    changed: () => heard.push('changed'),
    usageChanged: () => heard.push('usage'),
  });
  catalog.put('quotas', quota);
  catalog.put('resource', world.cluster);
  heard.length = 0;
  catalog.put('quotas', { ...quota, status: { hard: { pods: '5' }, used: { pods: '4' } } });
  catalog.put('quotas', { ...quota, status: { hard: { pods: '6' }, used: { pods: '5' } } });
  catalog.remove(quota.metadata.uid);
  expect(heard).toEqual(['usage', 'changed', 'changed']);
});

test('an evicted pod that the snapshot leaves out causes no reconcile, and an instance that is evicted does', () => {
  const world = litter(World.serving(), 30);
  let changes = 0;
  const catalog = new Catalog(configSchema.parse({}).operators, { changed: () => changes++ });
  const slots = { Cluster: 'resource', PersistentVolumeClaim: 'claims', Pod: 'pods', Event: 'events' };
  const [pod, event] = world.objects.splice(-2);
  for (const object of world.objects) catalog.put(slots[object.kind], object);
  catalog.objectsOf('cnpg/db/pg');

  changes = 0;
  catalog.put('pods', pod);
  catalog.put('events', event);
  catalog.remove(pod.metadata.uid);
  expect(changes).toBe(0);
  catalog.put('pods', { ...world.pods[0], status: evicted(1) });
  catalog.put('events', world.event(world.pods[0], 'Evicted', 'The node was low on disk.'));
  expect(changes).toBe(2);
});

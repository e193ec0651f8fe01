// Values that an API server accepts and pgwhy's schemas do not.
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import { trimResource } from '../../shared/core/snapshot/trim.ts';
import { ago, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';
import * as make from '../harness/support/objects.ts';

const TERM = 'spec.affinity.additionalPodAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0';
const ODD = {
  [`${TERM}.namespaces.0`]: ({ spec }) =>
    (spec.affinity = {
      additionalPodAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [{ namespaces: ['${NAMESPACE}', 'db'] }],
      },
    }),
  'spec.resources.requests.odd key': ({ spec }) => (spec.resources.requests['odd key'] = '1'),
  'spec.tablespaces.0': ({ spec }) => (spec.tablespaces = [{ name: 'no-storage' }]),
  'status.currentPrimaryTimestamp': ({ status }) => (status.currentPrimaryTimestamp = 'yesterday'),
  'status.conditions.0': ({ status }) => (status.conditions = [{ status: 'True' }]),
};

describe.each(Object.entries(ODD))('with an odd %s', (path, change) => {
  test('a sound database is healthy', async () => {
    const world = World.serving();
    change(world.cluster);
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('a broken one is diagnosed, and the finding names the field', async () => {
    const world = World.serving();
    change(world.cluster);
    world.pods[0].status = make.crashLooping({ at: ago(30) });
    world.logs['pg-1'] = make.LOST_CONTROL_FILE;
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Down/DataDirectoryDamaged');
    expect(finding.evidence.at(-1).source).toBe(`Field ${path} of Cluster/pg`);
    const sent = JSON.parse(JSON.stringify(await world.observe()));
    expect(snapshotSchema.parse(sent)).toEqual(sent);
  });
});

test.each([
  ['spec.instances', () => World.serving(), ({ spec }) => (spec.instances = 'three')],
  ['status.conditions', () => World.serving(), ({ status }) => (status.conditions = 'none')],
  ['spec.numberOfInstances', () => new ZalandoWorld(), ({ spec }) => (spec.numberOfInstances = '2')],
])('without %s, a database is not called healthy', async (path, build, change) => {
  const world = build();
  change(world.cluster);
  expect(await world.look()).toMatchObject({ verdict: 'Unknown', summary: expect.stringContaining(path) });
});

test('a switchover whose time cannot be read has not been stuck since 1970', async () => {
  const world = World.serving({ instances: 2 });
  Object.assign(world.cluster.status, { targetPrimary: 'pg-2', targetPrimaryTimestamp: 'just now' });
  expect((await world.look({ witnessed: { movedAt: ago(0) } })).verdict).toBe('Progressing');
});

test('only the odd entries of a list are left out, and the object that was given is not changed', () => {
  const raw = { ...World.serving().cluster, status: { instanceNames: ['', 'pg-1', '?', 'pg-2', '!'] } };
  expect(trimResource('cnpg', raw).status.instanceNames).toEqual(['pg-1', 'pg-2']);
  expect(raw.status.instanceNames).toHaveLength(5);
});

test('an object without a usable name is refused', () => {
  const { cluster } = World.serving();
  expect(() => trimResource('cnpg', { ...cluster, metadata: { ...cluster.metadata, name: 'a b' } })).toThrow(
    /metadata\.name/,
  );
});

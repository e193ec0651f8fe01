import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../harness/lab/database.ts';
import { ROOT } from '../harness/support/cli.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { argo, crossplane, flux, LUA } from '../harness/support/gitops.ts';
import { Release } from '../harness/support/helm.ts';
import * as make from '../harness/support/objects.ts';
import { lookFor, unless } from '../harness/support/skips.ts';
import { eventually, until } from '../harness/support/wait.ts';
import { ago, World } from '../harness/support/world.ts';

const { path: luaPath, missing } = await lookFor(LUA);

const hibernation = (status) => ({
  type: 'cnpg.io/hibernation',
  status,
  reason: status === 'True' ? 'Hibernated' : 'DeletingPods',
  message: 'Zzz',
});
const changed = (world, change) => (change(world), world);
const crashed = (spec?, index = 0) =>
  changed(World.serving(spec), ({ pods }) => (pods[index].status = make.crashLooping({ at: ago(0) })));
const hibernated = () =>
  changed(World.serving({ running: 0 }), ({ cluster }) => {
    cluster.metadata.annotations = { 'cnpg.io/hibernation': 'on' };
    cluster.status.conditions = [hibernation('True')];
  });
const fenced = () =>
  changed(World.serving(), ({ cluster, pods }) => {
    cluster.metadata.annotations = { 'cnpg.io/fencedInstances': '["*"]' };
    pods[0].status = make.running('postgres', ago(60), { ready: false });
    pods[0].status.conditions.forEach(
      (condition) => condition.type === 'Ready' && (condition.status = 'False'),
    );
  });

/** What pgwhy really writes for a world. */
const written = async (world, prefix = '', observation = {}) => {
  const config = { conditions: { prefix, stalled: true } };
  const { conditions } = await world.look({ config, ...observation });
  return conditions.map((condition) => ({ ...condition, observedGeneration: 1 }));
};

/** The world's Cluster, with the operator's conditions and these. */
function clusterOf({ cluster }, ours, generation = 1) {
  const ready = make.readyCondition(cluster.status.phase === make.HEALTHY);
  const conditions = [ready, ...(cluster.status.conditions ?? []), ...ours];
  return {
    ...cluster,
    metadata: { ...cluster.metadata, generation },
    status: { ...cluster.status, conditions },
  };
}

const worlds = {
  healthy: World.serving(),
  bootstrapping: World.bootstrapping({ age: 0.5 }),
  'blocked by a failed Job': World.bootstrapping().failJob(make.NO_BACKUP),
  'dead under a healthy phase': crashed(),
  'serving with a broken replica': crashed({ instances: 2 }, 1),
  hibernated: hibernated(),
  fenced: fenced(),
};
const dead = worlds['dead under a healthy phase'];
const inPhase = (phase) => changed(World.serving(), ({ cluster }) => (cluster.status.phase = phase));
const judged = async (name, prefix) => clusterOf(worlds[name], await written(worlds[name], prefix));
const bare = { ...World.serving().cluster, metadata: { generation: 1 } };

const table = [
  ...(await Promise.all(
    ['', 'pgwhy.io/'].flatMap((prefix) =>
      [
        ['healthy', 'Healthy', 'Current', true],
        ['bootstrapping', 'Progressing', 'InProgress', false],
        ['blocked by a failed Job', 'Degraded', 'Failed', false],
        ['dead under a healthy phase', 'Degraded', 'Failed', false],
        ['serving with a broken replica', 'Degraded', 'Current', true],
        ['hibernated', 'Suspended', 'Current', false],
        ['fenced', 'Suspended', 'Current', false],
      ].map(async ([name, ...verdicts]) => [
        `${name}, prefix "${prefix}"`,
        await judged(name, prefix),
        ...verdicts,
      ]),
    ),
  )),
  ['an empty status', { ...bare, status: {} }, 'Progressing', 'InProgress', false],
  ['no pgwhy', clusterOf(worlds.healthy, []), 'Healthy', 'Current', true],
  [
    'pgwhy cannot tell',
    clusterOf(
      dead,
      await written(
        changed(crashed(), (world) => world.remove(...world.pods)),
        '',
        { unread: { pods: 'forbidden' } },
      ),
    ),
    'Healthy',
    'Current',
    true,
  ],
  [
    'a complaint about an older spec',
    clusterOf(dead, await written(dead), 2),
    'Progressing',
    'InProgress',
    false,
  ],
  [
    'praise of an older spec',
    clusterOf(worlds.healthy, await written(worlds.healthy), 2),
    'Healthy',
    'Current',
    true,
  ],
  [
    'hibernated since pgwhy stopped',
    clusterOf(hibernated(), await written(dead)),
    'Suspended',
    'Current',
    false,
  ],
  ['waking up', clusterOf(worlds.healthy, await written(hibernated())), 'Progressing', 'InProgress', false],
  [
    'unrecoverable since pgwhy stopped',
    clusterOf(
      inPhase('Cluster is unrecoverable and needs manual intervention'),
      await written(worlds.healthy),
    ),
    'Degraded',
    'InProgress',
    false,
  ],
  [
    'a phase from a newer operator',
    clusterOf(inPhase('Pondering'), await written(worlds.healthy)),
    'Progressing',
    'InProgress',
    false,
  ],
  [
    "someone else's bare condition",
    clusterOf(worlds.healthy, [{ type: 'DiskAvailable', status: 'False' }]),
    'Healthy',
    'Current',
    true,
  ],
];

/** Each world's Cluster alone, and with every set of conditions that a stopped pgwhy could have left on it. */
const leftBehind = await Promise.all(
  [...Object.values(worlds), inPhase('Not enough disk space')].flatMap((world) =>
    Object.values(worlds).flatMap((earlier) =>
      [1, 2].map(async (generation) => [
        clusterOf(world, []),
        clusterOf(world, await written(earlier), generation),
      ]),
    ),
  ),
);

unless(missing, describe)('Argo CD', () => {
  test.each(table)('%s', (_, cluster, expected) => expect(argo(luaPath, [cluster])[0].status).toBe(expected));

  test("shows pgwhy's message, and waits for a Cluster that has no status", async () => {
    expect(argo(luaPath, [clusterOf(dead, await written(dead)), { ...bare, status: undefined }])).toEqual([
      { status: 'Degraded', message: expect.stringContaining('pg-1 keeps crashing') },
      { status: 'Progressing', message: '' },
    ]);
  });

  test("never improves on the operator's verdict", () => {
    const order = ['Healthy', 'Suspended', 'Progressing', 'Degraded'];
    const ranks = argo(luaPath, leftBehind.flat()).map(({ status }) => order.indexOf(status));
    leftBehind.forEach((_, index) => expect(ranks[2 * index + 1]).toBeGreaterThanOrEqual(ranks[2 * index]));
  });
});

describe('Flux and Crossplane', () => {
  test.each(table)('%s', (_, cluster, __, forFlux, forCrossplane) =>
    expect([flux(cluster), crossplane(cluster)]).toEqual([forFlux, forCrossplane]),
  );

  test('Crossplane waits for a Cluster that has no status', () => {
    expect(crossplane({ ...bare, status: undefined })).toBe(false);
  });

  test("never improve on the operator's verdict", () => {
    for (const [alone, withOurs] of leftBehind) {
      if (flux(alone) !== 'Current') expect(flux(withOurs)).not.toBe('Current');
      if (!crossplane(alone)) expect(crossplane(withOurs)).toBe(false);
    }
  });
});

test.each(readdirSync(`${ROOT}/examples/gitops`))('the docs show %s as it is', (name) => {
  expect(readFileSync(`${ROOT}/docs/gitops.md`, 'utf8')).toContain(
    readFileSync(`${ROOT}/examples/gitops/${name}`, 'utf8'),
  );
});

describeLab(
  'helm --wait on a Cluster that its quota refuses',
  ({ lab, watchedNamespace }) => {
    async function refused(stalled) {
      const { namespace, service } = await watchedNamespace({ config: { conditions: { stalled } } });
      await lab.quota(namespace, { 'requests.cpu': '1' });
      await lab.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'pg' } });
      const release = new Release(lab, 'pg', namespace);
      const resource = make.cluster(namespace, 'pg', {
        resources: { requests: { cpu: '{{ .Values.cpu }}' } },
      });
      const chart = join(release.dir, 'chart');
      mkdirSync(join(chart, 'templates'), { recursive: true });
      writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: pg\nversion: 1.0.0\n');
      writeFileSync(join(chart, 'templates', 'cluster.yaml'), JSON.stringify(resource));
      const upgrade = (cpu, timeout = '60s') =>
        release.helm(
          'upgrade',
          '--install',
          'pg',
          chart,
          '--set',
          `cpu=${cpu}`,
          '--wait',
          '--timeout',
          timeout,
        );
      return {
        upgrade,
        service,
        database: Object.assign(new Database(), { lab, namespace, name: 'pg', resource }),
      };
    }
    const operatorBegins = (database) =>
      database.setStatus({ phase: 'Setting up primary' }, make.readyCondition(false));

    test('fails with our message as soon as it is Stalled, and passes once it is mended', async () => {
      const { upgrade, database } = await refused(true);
      await upgrade('500m');
      await operatorBegins(database);
      await database.reaches('Provisioning=True/InProgress');

      const { code, stderr } = await upgrade('4');
      expect(code).toBe(1);
      expect(stderr).toMatch(/status: Failed, message: pg cannot start: it asks for 4 CPUs.*\(pgwhy\)/);
      expect(stderr).not.toContain('deadline exceeded');

      await upgrade('500m', '1s');
      await eventually(async () => expect(await database.conditions()).not.toHaveProperty('Stalled'));
      await database.setStatus({}, make.readyCondition(true));
      expect((await upgrade('500m')).code).toBe(0);
    });

    test('without Stalled, it times out and does not say why', async () => {
      const { upgrade, database } = await refused(false);
      await upgrade('4', '1s');
      await operatorBegins(database);
      await database.reaches('Provisioning=False/QuotaExceeded');
      const { code, stderr } = await upgrade('4', '2s');
      expect(code).toBe(1);
      expect(stderr).toContain('deadline exceeded');
      expect(stderr).not.toContain('quota');
    });

    test('passes a Cluster that has no conditions yet, and fails on a Stalled about an older spec', async () => {
      const { upgrade, service, database } = await refused(true);
      await service.stop();
      expect((await upgrade('4')).code).toBe(0);

      await service.start();
      await until('Stalled', async () => (await database.conditions()).Stalled);
      await service.stop();
      expect((await upgrade('500m')).stderr).toContain('it asks for 4 CPUs');
    });
  },
  { tools: true },
);

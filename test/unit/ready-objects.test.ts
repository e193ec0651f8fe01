// Trouble that leaves the primary Ready, and shows in other objects.
import * as make from '../harness/support/objects.ts';
import { every } from '../harness/support/timed-logs.ts';
import { ago, World } from '../harness/support/world.ts';

const CUT = make.logLine.postgres('FATAL', 'could not connect to the primary server: timeout', {
  backend_type: 'walreceiver',
});
const commandsOf = ({ finding }) => finding.fix.flatMap(({ command }) => command ?? []);
const named = (kind, name, more = {}, apiVersion = 'postgresql.cnpg.io/v1') => ({
  apiVersion,
  kind,
  metadata: { namespace: 'db', name, labels: { 'cnpg.io/cluster': 'pg', ...more.labels } },
  spec: more.spec ?? {},
});

describe('a Pooler', () => {
  function worldWith(...statuses) {
    const world = World.serving();
    const spec = { cluster: { name: 'pg' }, instances: statuses.length };
    world.add(named('Pooler', 'pool', { spec }), { instances: statuses.length });
    for (const [index, status] of statuses.entries()) {
      const pod = { labels: { 'cnpg.io/poolerName': 'pool' }, spec: { containers: [{ name: 'pgbouncer' }] } };
      world.add(named('Pod', `pool-${index}`, pod, 'v1'), status);
    }
    return world;
  }
  const up = make.running('pgbouncer', ago(60));
  const unpulled = (age) => make.waiting('pgbouncer', 'ImagePullBackOff', 'Back-off pulling image', ago(age));

  test.each([
    ['whose pods run', [up, up], 'Healthy'],
    ['whose only pod cannot pull its image', [unpulled(5)], 'Degraded/PoolerFailing'],
    ['that has lacked one of two pods briefly', [up, unpulled(5)], 'Healthy'],
    ['that has lacked one of two pods for long', [up, unpulled(20)], 'Degraded/PoolerFailing'],
    ['that is scaled to zero', [], 'Healthy'],
  ])('%s', async (_, statuses, verdict) => {
    expect((await worldWith(...statuses).look()).verdict).toBe(verdict);
  });

  test('is patched itself, and not the Cluster', async () => {
    expect(commandsOf(await worldWith(unpulled(5)).look())).toEqual([
      expect.stringMatching(/patch poolers\.postgresql\.cnpg\.io pool .*"image":"<IMAGE>"/),
    ]);
  });

  test('whose pods cannot be read is not taken for failing', async () => {
    expect((await worldWith(unpulled(5)).look({ unread: { poolerPods: 'forbidden' } })).findings).toEqual([]);
  });
});

describe('a managed role', () => {
  const pending = { 'pending-reconciliation': ['shop'] };
  const error = { shop: ['role "staff" does not exist'] };
  const secret = (version) => ({ secretsResourceVersion: { managedRoleSecretVersion: { login: version } } });
  function worldWith(status, role = {}) {
    const roles = [{ name: 'shop', passwordSecret: { name: 'login' }, ...role }];
    const world = World.serving({ managed: { roles } });
    Object.assign(world.cluster.status, status);
    return world;
  }

  test.each([
    ['that fails', { managedRolesStatus: { byStatus: pending, cannotReconcile: error } }, {}, true],
    ['that failed once', { managedRolesStatus: { byStatus: {}, cannotReconcile: error } }, {}, false],
    ['that is only pending', { managedRolesStatus: { byStatus: pending } }, {}, false],
    ['whose Secret is missing', secret(''), {}, true],
    ['whose Secret is there', secret('812'), {}, false],
    ['that is to be dropped, and has no Secret', secret(''), { ensure: 'absent' }, false],
  ])('%s', async (_, status, role, isFailing) => {
    const { verdict } = await worldWith(status, role).look();
    expect(verdict).toBe(isFailing ? 'Degraded/RoleNotReconciled' : 'Healthy');
  });

  test.each([
    [1, 'Healthy'],
    [9, 'Degraded/RoleNotReconciled'],
  ])('that has been applied again and again for %i minutes is %s', async (minutes, verdict) => {
    const world = worldWith({ managedRolesStatus: { byStatus: pending } });
    const line = JSON.stringify({ level: 'info', msg: 'Triggered a managed role reconciliation' });
    world.logs['pg-1'] = every(8, minutes, 0, line).join('\n');
    expect((await world.look({ isThorough: true })).verdict).toBe(verdict);
  });

  test('gets the parent role that it lacks', async () => {
    const world = worldWith({ managedRolesStatus: { byStatus: pending, cannotReconcile: error } });
    expect(commandsOf(await world.look())).toEqual([
      `kubectl -n db exec pg-1 -c postgres -- psql -c 'create role "staff"'`,
      'kubectl -n db annotate --overwrite clusters.postgresql.cnpg.io pg retried-at="$(date +%s)"',
    ]);
  });
});

test.each([
  [{ applied: true }, 'Healthy'],
  [{}, 'Healthy'],
  [{ applied: false, message: 'extension "postgis" is not available' }, 'Degraded/DatabaseNotReconciled'],
])('a Database with the status %j is %s', async (status, verdict) => {
  const world = World.serving();
  world.add(named('Database', 'maps', { spec: { cluster: { name: 'pg' }, name: 'maps' } }), status);
  expect((await world.look()).verdict).toBe(verdict);
});

describe('a claim that asks for more than it has', () => {
  function worldWith(type, age) {
    const world = World.serving({ storage: { size: '2Gi' } });
    const claim = world.objects.find(({ kind }) => kind === 'PersistentVolumeClaim');
    claim.spec.resources = { requests: { storage: '2Gi' } };
    claim.status.capacity = { storage: '1Gi' };
    claim.status.conditions = [{ type, status: 'True', lastTransitionTime: ago(age) }];
    return world;
  }

  test.each([
    ['Resizing', 10, 'Healthy'],
    ['Resizing', 40, 'Degraded/ResizeStuck'],
    ['ControllerResizeError', 10, 'Degraded/ResizeStuck'],
    ['FileSystemResizePending', 2, 'Healthy'],
    ['FileSystemResizePending', 15, 'Degraded/ResizeStuck'],
  ])('with %s for %i minutes is %s', async (type, age, verdict) => {
    expect((await worldWith(type, age).look()).verdict).toBe(verdict);
  });

  test('and waits to be mounted again is told what a restart costs', async () => {
    const { finding } = await worldWith('FileSystemResizePending', 15).look();
    expect(finding.fix[0]).toEqual({
      text: expect.stringContaining('pg is down meanwhile'),
      command: 'kubectl -n db delete pod pg-1',
      risk: 'disruptive',
    });
  });
});

describe("the primary's node", () => {
  function worldWith({ instances = 1, cordonedFor, disruptionsAllowed = 0 }) {
    const world = World.serving({ instances });
    for (const [index, pod] of world.pods.entries()) {
      const name = (pod.spec.nodeName = `node-${index + 1}`);
      const taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
      const spec =
        index === 0 && cordonedFor
          ? { unschedulable: true, taints: [{ ...taint, timeAdded: ago(cordonedFor) }] }
          : {};
      const conditions = [{ type: 'Ready', status: 'True' }];
      world.add({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec }, { conditions });
    }
    const spec = {
      selector: { matchLabels: { 'cnpg.io/cluster': 'pg', 'cnpg.io/instanceRole': 'primary' } },
    };
    const status = { disruptionsAllowed, expectedPods: 1, desiredHealthy: 1 };
    world.add(named('PodDisruptionBudget', 'pg-primary', { spec }, 'policy/v1'), status);
    return world;
  }

  test.each([
    ['is not cordoned', {}, 'Healthy'],
    ['has only just been cordoned', { cordonedFor: 0.5 }, 'Healthy'],
    ['has been cordoned for an hour', { cordonedFor: 60 }, 'Degraded/DrainBlocked'],
    [
      'is cordoned, and the budget allows a disruption',
      { cordonedFor: 60, disruptionsAllowed: 1 },
      'Healthy',
    ],
  ])('%s', async (_, options, verdict) => {
    expect((await worldWith(options).look()).verdict).toBe(verdict);
  });

  test.each([
    [1, /"instances":2/],
    [2, /promote pg pg-2|"targetPrimary":"pg-2"/],
  ])('is freed without an outage, with %i instances', async (instances, first) => {
    expect(commandsOf(await worldWith({ instances, cordonedFor: 60 }).look())[0]).toMatch(first);
  });

  test('is freed by a switchover only if the primary says that the replica streams', async () => {
    const [command] = commandsOf(await worldWith({ instances: 2, cordonedFor: 60 }).look());
    expect(command).toMatch(
      /^kubectl -n db exec pg-1 .*pg_stat_replication.* \| grep -x 'pg-2 streaming' && kubectl -n db patch /,
    );
  });

  test.each([
    [2, []],
    [3, ['pg-3']],
  ])(
    'is not freed by promoting a replica that cannot stream, of %i instances',
    async (instances, targets) => {
      const world = worldWith({ instances, cordonedFor: 60 });
      world.logs = { 'pg-1': '', 'pg-2': every(5, 30, 0, CUT).join('\n'), 'pg-3': '' };
      const { findings } = await world.look({ isThorough: true });
      const commands = commandsOf({ finding: findings.find(({ cause }) => cause === 'DrainBlocked') });
      expect(commands.flatMap((each) => /"targetPrimary":"(.*?)"/.exec(each)?.[1] ?? [])).toEqual(targets);
      expect(commands.filter((each) => each.includes(' delete '))).toEqual([]);
    },
  );
});

describe('two instances that each report being the primary', () => {
  function worldWith(change = () => {}) {
    const world = World.serving({ instances: 2 });
    world.cluster.status.instancesReportedState = {
      'pg-1': { isPrimary: true, timeLineID: 2 },
      'pg-2': { isPrimary: true, timeLineID: 1 },
    };
    change(world);
    return world;
  }

  test('are a split brain, and the stray one is saved before it is rewound', async () => {
    const { verdict, finding } = await worldWith().look();
    expect(verdict).toBe('Down/SplitBrain');
    expect(finding.fix).toMatchObject([
      { risk: 'read', command: expect.stringMatching(/exec pg-2 .*pg_dumpall/) },
      { risk: 'destructive', command: 'kubectl -n db delete pod pg-2' },
    ]);
  });

  test('are none while the former primary is not ready', async () => {
    const world = worldWith(({ pods }) => (pods[1].status = make.crashLooping({ at: ago(20) })));
    expect((await world.look()).findings.map(({ cause }) => cause)).toEqual(['CrashLoop']);
  });
});

test.each([
  [{ number: 1 }, 2, 'Down', true],
  [{ number: 1 }, 3, 'Degraded', false],
  [{ number: 1, dataDurability: 'preferred' }, 2, 'Degraded', false],
  [{ number: 1, standbyNamesPre: ['remote'] }, 2, 'Degraded', false],
])(
  'with synchronous %j, one crashing replica of %i instances is %s',
  async (synchronous, instances, health, hangs) => {
    const world = World.serving({ instances, postgresql: { synchronous } });
    world.pods[1].status = make.crashLooping({ at: ago(20) });
    const diagnosis = await world.look();
    expect(diagnosis.health).toBe(health);
    expect(diagnosis.findings.some(({ cause }) => cause === 'SyncReplicasMissing')).toBe(hangs);
  },
);

import { configSchema } from '../../shared/platform/config/schema.ts';
import { candidatesIn, contextOf } from '../../shared/core/rebuild/candidate.ts';
import { requestOn, silenceOf } from '../../shared/core/rebuild/consent.ts';
import { failing, GUARDS, runGuards } from '../../shared/core/rebuild/guards.ts';
import { LIMITS } from '../../shared/core/rebuild/limits.ts';
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const settings = configSchema.parse({});
const names = (checks) => failing(checks).map(({ name }) => name);
const fatal = (message) => make.logLine.postgres('FATAL', message);
const FORKED = (timeline) => fatal(`requested timeline ${timeline} is not a child of this server's history`);

/** pg-2 of three has been without its control file for half an hour. */
function damaged(change?) {
  const world = World.serving({ instances: 3 });
  const [primary, replica, other] = world.pods;
  const { metadata, spec, status } = world.cluster;
  replica.status = make.crashLooping({ at: ago(30) });
  world.logs['pg-2'] = make.LOST_CONTROL_FILE;
  Object.assign(status, {
    timelineID: 3,
    currentPrimaryTimestamp: ago(600),
    targetPrimaryTimestamp: ago(600),
  });
  const claim = world.objects.find(({ kind, metadata }) => kind !== 'Pod' && metadata.name === 'pg-2');
  const node = (name, ready = 'True') =>
    world.add(
      { kind: 'Node', metadata: { name } },
      { conditions: [{ type: 'Ready', status: ready, lastTransitionTime: ago(30) }] },
    );
  const parts = {
    world,
    primary,
    replica,
    other,
    spec,
    status,
    claim,
    node,
    log: (text) => (world.logs['pg-2'] = text),
    acceptLoss: () => (world.discardsCommits = true),
    annotate: (annotations) => (metadata.annotations = annotations),
    version: (version) =>
      world.pods.forEach((pod) => (pod.metadata.annotations['cnpg.io/operatorVersion'] = version)),
    operator: (version, podStatus = make.running('manager', ago(600))) =>
      world.add(
        {
          kind: 'Pod',
          metadata: {
            namespace: 'operators',
            name: 'cnpg',
            labels: { 'app.kubernetes.io/name': 'cloudnative-pg' },
          },
          spec: {
            containers: [
              { name: 'manager', image: `registry:5000/cloudnative-pg/cloudnative-pg:${version}` },
            ],
          },
        },
        podStatus,
      ),
    strand(version) {
      parts.version(version);
      node('node-1');
      claim.metadata.creationTimestamp = ago(500);
      claim.spec.storageClassName = 'local-path';
      claim.metadata.annotations['volume.kubernetes.io/selected-node'] = 'node-2';
      const unscheduled = {
        type: 'PodScheduled',
        status: 'False',
        reason: 'Unschedulable',
        lastTransitionTime: ago(30),
      };
      replica.status = {
        phase: 'Pending',
        conditions: [{ ...unscheduled, message: 'volume node affinity conflict' }],
      };
    },
  };
  change?.(parts);
  return world;
}

async function objectors(change, pod = 'pg-2') {
  const world = damaged(change);
  const candidates = candidatesIn(contextOf(await world.observe({ unread: world.unread }), settings));
  return names(
    runGuards(GUARDS, {
      ...candidates.find(({ instance }) => instance.name === pod),
      discardsCommits: world.discardsCommits,
    }),
  );
}

test.each([
  ['a lost control file', undefined],
  ['an empty volume', (it) => it.log(make.EMPTY_VOLUME)],
  [
    'missing WAL',
    (it) =>
      it.log(
        fatal(
          'could not receive data from WAL stream: ERROR: requested WAL segment 000000010000000000000003 has already been removed',
        ),
      ),
  ],
  ['a local volume whose node is gone', (it) => it.strand('1.30.1')],
  ['the same on a patched earlier line', (it) => it.strand('1.28.5')],
  ['a quorum that the other replica keeps', (it) => (it.spec.postgresql = { synchronous: { number: 1 } })],
  [
    'a quorum that may shrink',
    (it) => (it.spec.postgresql = { synchronous: { number: 2, dataDurability: 'preferred' } }),
  ],
  ['an operator that is newer than the pods', (it) => (it.version('1.27.0'), it.operator('1.29.0'))],
  [
    'an affinity term that cannot be read',
    (it) =>
      (it.spec.affinity = {
        additionalPodAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [{ namespaces: ['${NAMESPACE}'] }],
        },
      }),
  ],
  ['a fence that was lifted', (it) => it.annotate({ 'cnpg.io/fencedInstances': '[]' })],
])('a replica may be rebuilt with %s', async (_, change) => {
  expect(await objectors(change)).toEqual([]);
});

/** Each of these is stopped by its guard alone, so it would go ahead without it. */
const STOPPED = {
  readable: {
    'the Jobs are unread': (it) => (it.world.unread = { jobs: 'forbidden' }),
  },
  replica: {
    'it is labelled primary': (it) => (it.replica.metadata.labels['cnpg.io/instanceRole'] = 'primary'),
    'it reports that it is a primary': (it) =>
      (it.status.instancesReportedState = { 'pg-2': { isPrimary: true } }),
  },
  'no-handover': {
    'another is to become the primary': (it) => (it.status.targetPrimary = 'pg-3'),
    'a failover has chosen nobody yet': (it) => (it.status.targetPrimary = 'pending'),
    'the failover delay is running': (it) => (it.status.currentPrimaryFailingSinceTimestamp = ago(0)),
    'a failover has just ended': (it) => ((it.status.currentPrimaryTimestamp = ago(4)), it.acceptLoss()),
  },
  'primary-stable': {
    'the primary is not ready': (it) =>
      (it.primary.status = make.running('postgres', ago(1), { ready: false })),
    "the primary's node is gone": (it) => (it.node('node-1'), (it.primary.spec.nodeName = 'node-9')),
    'the primary has only just become ready': (it) => (it.primary.status = make.running('postgres', ago(4))),
    "the primary's node does not answer": (it) =>
      (it.primary.spec.nodeName = it.node('node-1', 'Unknown').metadata.name),
  },
  quorum: {
    'both replicas are needed': (it) => (it.spec.postgresql = { synchronous: { number: 2 } }),
    'minSyncReplicas needs both': (it) => (it.spec.minSyncReplicas = 2),
  },
  mendable: {
    'it is ready': (it) => (it.replica.status = make.running('postgres', ago(1))),
    'it runs out of memory': (it) =>
      (it.replica.status = make.crashLooping({ at: ago(30), exitCode: 137, reason: 'OOMKilled' })),
    'a setting is wrong': (it) => it.log(fatal('unrecognized configuration parameter "wal_bufers"')),
    'its image lacks a library': (it) =>
      it.log(fatal('could not access file "timescaledb": No such file or directory')),
    'its disk is full': (it) =>
      it.log(fatal('could not write to file "pg_wal/xlogtemp.31": No space left on device')),
    'nobody knows why it crashes': (it) => it.log(fatal('something new')),
    'it has been running again for two minutes': (it) =>
      (it.replica.status.containerStatuses[0].state = { running: { startedAt: ago(2) } }),
    'it has been on another node since its volume was made': (it) => {
      it.strand('1.30.1');
      it.replica.spec.nodeName = it.node('node-3', 'Unknown').metadata.name;
      it.replica.status = make.running('postgres', ago(30), { ready: false });
    },
    'it is not its volume that keeps it off every node': (it) => (
      it.strand('1.30.1'),
      (it.replica.status.conditions[0].message = '1 Insufficient cpu')
    ),
    'its volume is served over the network': (it) => (
      it.strand('1.30.1'),
      (it.claim.spec.storageClassName = 'zfs-iscsi')
    ),
    "its volume's node only does not answer": (it) => (it.strand('1.30.1'), it.node('node-2', 'Unknown')),
  },
  'no-recurrence': {
    "it asks for a timeline above the primary's": (it) => (it.log(FORKED(4)), it.acceptLoss()),
    'it is ahead of the primary': (it) => (
      it.log(fatal('highest timeline 3 of the primary is behind recovery timeline 4')),
      it.acceptLoss()
    ),
    "the primary's timeline is not known": (it) => (
      it.log(FORKED(3)),
      it.acceptLoss(),
      delete it.status.timelineID
    ),
  },
  'no-unique-data': {
    "its history forked before the primary's timeline": (it) => it.log(FORKED(3)),
    'its volume is on a lost node, and older than the failover': (it) => (
      it.strand('1.30.1'),
      (it.claim.metadata.creationTimestamp = ago(700))
    ),
    'it is a former primary that cannot be rewound': (it) =>
      it.log(
        make.logLine.program(
          'pg_rewind',
          'pg_rewind: error: could not find previous WAL record at 0/3000028',
        ),
      ),
    'it has diverged, and was last ready before the failover': (it) => (
      it.log(FORKED(3)),
      (it.status.currentPrimaryTimestamp = ago(29))
    ),
    'it has diverged, and its pod is younger than the failover': (it) => (
      it.log(FORKED(3)),
      (it.replica.metadata.creationTimestamp = ago(40))
    ),
    'it is ahead of the primary': (it) =>
      it.log(fatal('requested starting point 0/9 is ahead of the WAL flush position of this server 0/7')),
    'it holds another database': (it) =>
      it.log(fatal('database system identifier differs between the primary and standby')),
  },
  lasted: {
    'it broke nine minutes ago': (it) => (it.replica.status = make.crashLooping({ at: ago(9) })),
  },
  volume: {
    'its claim is being deleted': (it) => (it.claim.metadata.deletionTimestamp = ago(1)),
    'its claim has lost its volume': (it) => (it.claim.status.phase = 'Lost'),
  },
  'at-rest': {
    'hibernation was asked for': (it) => (
      it.annotate({ 'cnpg.io/hibernation': 'on' }),
      (it.status.phase = 'Waiting')
    ),
    'another instance is fenced': (it) => it.annotate({ 'cnpg.io/fencedInstances': '["pg-3"]' }),
    'the cluster is being upgraded': (it) => (it.status.phase = 'Upgrading cluster'),
    'reconciliation is off': (it) => it.annotate({ 'cnpg.io/reconciliationLoop': 'disabled' }),
    'nodes are under maintenance': (it) => (it.spec.nodeMaintenanceWindow = { inProgress: true }),
    'pgwhy is to ignore it': (it) => it.annotate({ 'pgwhy.io/ignore': 'true' }),
  },
  'others-well': {
    'the other replica is broken too': (it) => (it.other.status = make.crashLooping({ at: ago(30) })),
    'the cluster is being scaled': (it) => (it.spec.instances = 4),
  },
  unclaimed: {
    'a person has annotated another pod': (it) =>
      (it.other.metadata.annotations['alpha.cnpg.io/unrecoverable'] = 'true'),
  },
  operator: {
    'it is 1.27': (it) => it.version('1.27.4'),
    'it is 1.28.1': (it) => it.version('1.28.1'),
    'it was rolled back to 1.27': (it) => it.operator('1.27.1'),
    'its version is not known': (it) => it.version(undefined),
    'it is 1.30.0 and the pod is pending': (it) => it.strand('1.30.0'),
    'it is 1.29.2 and the pod is pending': (it) => it.strand('1.29.2'),
    'it is not running': (it) => it.operator('1.30.0', make.crashLooping({ at: ago(1) })),
    'it waits for a Job': (it) => it.world.add(make.job(it.world.cluster, 'pg-3', 'join'), {}),
    'it lacks a plugin': (it) =>
      (it.status.phase = 'Cluster cannot proceed to reconciliation due to an unknown plugin being required'),
  },
};

describe.each(Object.entries(STOPPED))('the guard %s alone objects when', (guard, cases) => {
  test.each(Object.entries(cases))('%s', async (_, change) => {
    expect(await objectors(change)).toEqual([guard]);
  });
});

test.each([
  ['the primary itself', undefined, 'pg-1', 'replica'],
  ['the target primary', (it) => (it.status.targetPrimary = 'pg-2'), 'pg-2', 'replica'],
  ['a replica whose log cannot be read', (it) => it.log(undefined), 'pg-2', 'readable'],
  [
    'a cluster that is being deleted',
    (it) => (it.world.cluster.metadata.deletionTimestamp = ago(0)),
    'pg-2',
    'at-rest',
  ],
  [
    'a cluster with a full WAL disk',
    (it) => (it.other.status = make.crashLooping({ at: ago(1), exitCode: 4 })),
    'pg-2',
    'operator',
  ],
])('%s is refused', async (_, change, pod, guard) => {
  expect(await objectors(change, pod)).toContain(guard);
});

const wanted = {
  database: { uid: 'a' },
  instance: 'pg-2',
  claims: ['new'],
  cause: 'WALUnavailable',
  at: NOW,
};
const past = (hours, more = {}) => ({
  ...wanted,
  known: ['new'],
  phase: 'done',
  asks: 1,
  at: NOW - hours * 3_600_000,
  ...more,
});
const elsewhere = { database: { uid: 'b' } };
const HISTORIES = [
  [
    [],
    [
      past(2),
      past(25),
      past(26),
      ...Array(3).fill(past(0, elsewhere)),
      past(0, { asks: 0, phase: 'withdrawn' }),
    ],
  ],
  [[], [past(30, { known: [], cause: 'NodeLost', replacement: 'new' })]],
  [['alone'], [past(30, { phase: 'replacing' })]],
  [['cool-down'], [past(0.9, { phase: 'withdrawn' })]],
  [['database-budget'], [past(2), past(23)]],
  [
    ['site-budget'],
    [...Array(4).fill(past(2, elsewhere)), past(0, { ...elsewhere, phase: 'intended', asks: 0 })],
  ],
  [['no-repeat'], [past(30, { known: ['old'] })]],
  [['no-repeat'], [past(9000, { cause: 'NodeLost', phase: 'failed', replacement: 'new' })]],
];

test.each(HISTORIES)('the limits that object are %j in history %#', (expected, history) => {
  expect(names(runGuards(LIMITS, { wanted, past: history, settings: settings.remediation }))).toEqual(
    expected,
  );
});

test('no guard is without such a test', () => {
  const tested = new Set([...Object.keys(STOPPED), ...HISTORIES.flatMap(([expected]) => expected)]);
  expect([...GUARDS, ...LIMITS].map(([name]) => name)).toEqual([...tested]);
});

test.each([
  ['is heeded', {}, true],
  ['that was copied from another claim is not', { claim: 'another' }, false],
  ['that has expired is not', { until: ago(0) }, false],
  ['that would lie in wait for days is not', { until: ago(-5000) }, false],
  ['that is dated ahead is not', { at: ago(-5), until: ago(-10) }, false],
  ['that is malformed is not', { id: '../x' }, false],
])('a request %s', (_, change, isHeeded) => {
  const request = { id: '0123456789abcdef', claim: 'uid', by: 'ana', at: ago(1), until: ago(-14), ...change };
  const claim = {
    metadata: { uid: 'uid', annotations: { 'pgwhy.io/rebuild-request': JSON.stringify(request) } },
  };
  expect(requestOn(claim, NOW)).toEqual(isHeeded ? request : undefined);
});

test.each([
  [ago(1), undefined],
  [ago(-1), 'it is silenced'],
  ['tomorrow', 'it is silenced'],
])('a Namespace silenced until %s stops an automatic rebuild: %s', (until, expected) => {
  const world = damaged();
  expect(silenceOf(world.snapshot())).toMatch(/could not be read/);
  world.add({
    kind: 'Namespace',
    metadata: { name: 'db', annotations: { 'pgwhy.io/silence-until': until } },
  });
  expect(silenceOf(world.snapshot())).toBe(expected);
});

describe('the finding', () => {
  test('says that a rebuild is safe, with a command that checks again', async () => {
    expect((await damaged().look()).finding.fix.slice(0, 2)).toEqual([
      {
        text: expect.stringMatching(
          /^A rebuild would mend pg-2 and is safe now.* In suggest mode no pgwhy carries it out/,
        ),
        command:
          'pgwhy rebuild pg-2 -n db --dry-run && kubectl -n db annotate pod pg-2 alpha.cnpg.io/unrecoverable=true',
        risk: 'destructive',
      },
      {
        text: expect.stringMatching(/^Or, if a pgwhy runs/),
        command: 'pgwhy rebuild pg-2 -n db',
        risk: 'destructive',
      },
    ]);
    const config = { remediation: { mode: 'request' } };
    const { fix } = (await damaged().look({ config })).finding;
    expect(fix[0].command).toBe('pgwhy rebuild pg-2 -n db --yes');
    expect(JSON.stringify(fix)).not.toContain('annotate');
  });

  test('says what stands in the way, and is looked at again when time removes that', async () => {
    const { finding, recheckAt } = await damaged(STOPPED.lasted['it broke nine minutes ago']).look();
    expect(finding.fix[0]).toMatchObject({
      text: expect.stringContaining('A rebuild of pg-2 is held back: the trouble has not yet lasted 10m.'),
      command: expect.stringMatching(/^pgwhy rebuild pg-2 /),
    });
    expect(recheckAt).toBe(NOW + 60_000);
  });

  test('does not advise a copy that would fail the same way', async () => {
    const { fix } = (await damaged((it) => it.log(FORKED(4))).look()).finding;
    expect(fix[0].text).toContain('asks for timeline 4 and the primary is on 3');
    expect(JSON.stringify(fix)).not.toContain('fresh copy');
  });
});

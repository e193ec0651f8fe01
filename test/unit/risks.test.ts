// Each risk, beside look-alikes that must not raise it.
import { readFileSync } from 'node:fs';
import { checkDatabases } from '../../cli/check/run.ts';
import { RISKS } from '../../shared/core/risks/risk.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { ROOT } from '../harness/support/cli.ts';
import { parseAll } from '../harness/support/yaml.ts';

const [CLUSTER, STORE, SCHEDULE] = parseAll(readFileSync(`${ROOT}/examples/check/production.yaml`, 'utf8'));
const POSTGRESQL = {
  apiVersion: 'acid.zalan.do/v1',
  kind: 'postgresql',
  metadata: { namespace: 'shop', name: 'orders' },
  spec: {
    numberOfInstances: 3,
    volume: { size: '100Gi' },
    postgresql: { version: '17' },
    resources: { limits: { memory: '8Gi' } },
    env: [{ name: 'WALG_S3_PREFIX', value: 's3://acme/orders' }],
  },
};

/** A merge patch. */
function patched(object, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const entries = Object.entries({ ...object, ...patch }).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, key in patch ? patched(object?.[key], value) : value]),
  );
}
const cluster = (spec = {}, metadata = {}, status?) =>
  patched(CLUSTER, { spec, metadata, ...(status && { status }) });
const cnpg = (...changes) => [cluster(...changes), STORE, SCHEDULE];
const zalando = (spec = {}, metadata = {}) => [patched(POSTGRESQL, { spec, metadata })];
const setting = (parameters, more = {}) => ({ postgresql: { parameters }, ...more });
const scheduled = (spec) => [CLUSTER, STORE, patched(SCHEDULE, { spec })];
const object = (apiVersion, kind, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace: 'shop', name, ...metadata },
  ...rest,
});

const run = (objects, request = {}) =>
  checkDatabases({ manifests: JSON.stringify({ items: objects }), ...request }, configSchema.parse({}));
const risksIn = async (...input) => (await run(...input)).report.clusters.flatMap(({ risks }) => risks);
const idsIn = async (...input) =>
  (await risksIn(...input)).map(({ id, level }) => `${id} ${level}`).join(', ');

const NOW = '2026-11-20T12:00:00Z';
const saved = (backupAt, archiving = 'True', spec = {}) => [
  cluster(
    spec,
    { uid: '1', creationTimestamp: '2026-10-01T00:00:00Z' },
    {
      currentPrimary: 'orders-1',
      currentPrimaryTimestamp: NOW,
      conditions: [
        { type: 'ContinuousArchiving', status: archiving, lastTransitionTime: '2026-11-19T12:00:00Z' },
      ],
    },
  ),
  STORE,
  SCHEDULE,
  object('postgresql.cnpg.io/v1', 'Backup', 'b', {
    spec: { cluster: { name: 'orders' } },
    status: { phase: backupAt ? 'completed' : 'failed', stoppedAt: backupAt },
  }),
];
const placed = (...zones) =>
  zones.flatMap(([node, zone], index) => [
    object(
      'v1',
      'Pod',
      `orders-${index + 1}`,
      { spec: { nodeName: node }, status: { phase: 'Running' } },
      { labels: { 'cnpg.io/cluster': 'orders' } },
    ),
    object('v1', 'Node', node, {}, { labels: { 'topology.kubernetes.io/zone': zone } }),
  ]);
const quota = (hard) => object('v1', 'ResourceQuota', 'team', { spec: { hard } });
const storageClass = (allowVolumeExpansion) =>
  object(
    'storage.k8s.io/v1',
    'StorageClass',
    'ssd',
    { provisioner: 'a.b', allowVolumeExpansion },
    { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  );
const inTree = (namespace, store) => [
  cluster(
    { plugins: null, backup: { barmanObjectStore: { destinationPath: 's3://b/', ...store } } },
    { namespace },
  ),
  patched(SCHEDULE, { metadata: { namespace }, spec: { method: null, pluginConfiguration: null } }),
];
const restoredFrom = (serverName) => ({
  bootstrap: { recovery: { source: 'old' } },
  externalClusters: [{ name: 'old', plugin: { parameters: { barmanObjectName: 'backups', serverName } } }],
});
const operator = (data) => object('v1', 'ConfigMap', 'postgres-operator', { data });
const TWICE = 'ArchiveCollision high, ArchiveCollision high';
const STRICT = { synchronous_mode: true, synchronous_mode_strict: true };
const FRESH = '2026-11-20T02:00:00Z';

test.each([
  ['a sound Cluster', cnpg(), ''],
  ['a sound postgresql', zalando(), ''],

  ['no archive', cnpg({ plugins: null }), 'NoBackup high'],
  [
    'archiving skipped',
    cnpg({}, { annotations: { 'cnpg.io/skipWalArchiving': 'enabled' } }),
    'NoBackup high',
  ],
  ['only snapshots', cnpg({ plugins: null, backup: { volumeSnapshot: {} } }), 'NoBackup medium'],
  ['a schedule with a method that the Cluster lacks', scheduled({ method: null }), 'NoBackup high'],
  [
    'a plugin that is not marked as the archiver',
    cnpg({ plugins: [{ ...CLUSTER.spec.plugins[0], isWALArchiver: false }] }),
    '',
  ],
  [
    "an empty bucket, which overrides the operator's",
    [
      ...zalando({ env: [{ name: 'WAL_S3_BUCKET', value: '' }] }),
      operator({ wal_s3_bucket: 'b', enable_pod_antiaffinity: 'true' }),
    ],
    'NoBackup high',
  ],
  [
    'an archive_command that does nothing',
    zalando(setting({ archive_command: '/bin/true' })),
    'NoBackup high',
  ],
  ['archive_mode off', zalando(setting({ archive_mode: 'off' })), 'NoBackup high'],
  ['a replica cluster with no archive', cnpg({ plugins: null, replica: { enabled: true } }), 'NoBackup low'],
  ['no schedule in the input', [CLUSTER, STORE], 'NoBackup medium'],
  ['a suspended schedule', scheduled({ suspend: true }), 'NoBackup medium'],
  ["another Cluster's schedule", scheduled({ cluster: { name: 'other' } }), 'NoBackup medium'],
  ['no bucket in a postgresql', zalando({ env: null }), 'NoBackup medium'],
  [
    "no bucket in the operator's configuration either",
    [...zalando({ env: null, numberOfInstances: 1 }), operator({})],
    'NoBackup high, SingleInstance medium',
  ],
  [
    "a bucket in the operator's configuration",
    [...zalando({ env: null }), operator({ wal_s3_bucket: 'b', enable_pod_antiaffinity: 'true' })],
    '',
  ],

  ["last night's backup", saved(FRESH), ''],
  ['one missed backup', saved('2026-11-19T02:00:00Z'), ''],
  ['an old base backup', saved('2026-11-01T02:00:00Z'), 'BackupStale medium'],
  ['no backup ever', saved(undefined), 'BackupStale high'],
  ['an archive that stopped a day ago', saved(FRESH, 'False'), 'BackupStale high'],
  ['a dump without Backups', saved(undefined).slice(0, 3), ''],

  ['five fields', scheduled({ schedule: '0 2 * * *' }), 'ScheduleMisread high'],
  ['a descriptor', scheduled({ schedule: '@daily' }), ''],

  ['one name in two namespaces', [...inTree('a'), ...inTree('b', { destinationPath: 's3://b' })], TWICE],
  [
    'one server name',
    [
      ...cnpg(),
      cluster(
        { plugins: [patched(CLUSTER.spec.plugins[0], { parameters: { serverName: 'orders' } })] },
        { name: 'copy' },
      ),
    ],
    `${TWICE}, NoBackup medium`,
  ],
  ['other server names', [...inTree('a'), ...inTree('b', { serverName: 'b' })], ''],
  [
    "each namespace's own MinIO",
    ['a', 'b'].flatMap((each) => inTree(each, { endpointURL: 'http://minio:9000' })),
    '',
  ],
  [
    'paths that Flux has yet to fill in',
    ['a', 'b'].flatMap((each) => inTree(each, { destinationPath: '${PATH}' })),
    '',
  ],
  ['one manifest twice', [...cnpg(), CLUSTER], ''],
  ['a restore onto its source', cnpg(restoredFrom('orders')), 'ArchiveCollision high'],
  ['a restore from elsewhere', cnpg(restoredFrom('orders-v1')), ''],
  ['two postgresqls with one prefix', [...zalando(), ...zalando({}, { name: 'copy' })], TWICE],
  [
    'a clone onto its source',
    zalando({ clone: { s3_wal_path: 's3://acme/orders/' } }),
    'ArchiveCollision high',
  ],

  ['one instance', cnpg({ instances: 1, postgresql: { synchronous: null } }), 'SingleInstance medium'],
  [
    'a selector for one node',
    cnpg({ affinity: { nodeSelector: { 'kubernetes.io/hostname': 'a' } } }),
    'SharedFate high',
  ],
  ['pods on one node', [...saved(FRESH), ...placed(['a', 'x'], ['a', 'x'], ['a', 'x'])], 'SharedFate high'],
  [
    'pods in one of two zones',
    [...saved(FRESH), ...placed(['a', 'x'], ['b', 'x'], ['c', 'x']), placed(['d', 'y'])[1]],
    'SharedFate medium',
  ],
  ['pods in two zones', [...saved(FRESH), ...placed(['a', 'x'], ['b', 'x'], ['c', 'y'])], ''],

  ['one synchronous standby of one', cnpg({ instances: 2 }), 'SyncWithoutSpare high'],
  [
    'preferred durability',
    cnpg({ instances: 2, postgresql: { synchronous: { dataDurability: 'preferred' } } }),
    '',
  ],
  [
    'a cap below the number',
    cnpg({ instances: 5, postgresql: { synchronous: { number: 2, maxStandbyNamesFromCluster: 1 } } }),
    'SyncWithoutSpare high',
  ],
  ['a cap at the number', cnpg({ postgresql: { synchronous: { maxStandbyNamesFromCluster: 1 } } }), ''],
  ['commits that do not wait', cnpg(setting({ synchronous_commit: 'local' }, { instances: 2 })), ''],
  [
    'strict mode with one standby',
    zalando({ numberOfInstances: 2, patroni: STRICT }),
    'SyncWithoutSpare high',
  ],
  ['strict mode with two', zalando({ patroni: STRICT }), ''],

  ['shared_buffers at the limit', cnpg(setting({ shared_buffers: '8GB' })), 'MemoryOvercommitted high'],
  [
    'the same on huge pages',
    cnpg(setting({ shared_buffers: '8GB' }, { resources: { limits: { 'hugepages-2Mi': '9Gi' } } })),
    '',
  ],
  ['a large work_mem', zalando(setting({ work_mem: '512MB' })), 'MemoryOvercommitted medium'],
  [
    "shared_buffers beyond the operator's default limit",
    [
      ...zalando(setting({ shared_buffers: '2GB' }, { resources: null })),
      operator({ default_memory_limit: '500Mi', enable_pod_antiaffinity: 'true' }),
    ],
    'MemoryOvercommitted high',
  ],
  ['defaults under a small limit', zalando({ resources: { limits: { memory: '128Mi' } } }), ''],

  ['no bound on slots', cnpg(setting({ max_slot_wal_keep_size: '-1' })), 'UnboundedSlots medium'],
  [
    'a bound beyond the WAL volume',
    cnpg(setting({ max_slot_wal_keep_size: '50GB' })),
    'UnboundedSlots medium',
  ],
  [
    'no slots',
    cnpg(
      setting(
        { max_slot_wal_keep_size: null },
        { replicationSlots: { highAvailability: { enabled: false } } },
      ),
    ),
    '',
  ],
  [
    'a permanent slot',
    zalando({ patroni: { slots: { cdc: { type: 'logical' } } } }),
    'UnboundedSlots medium',
  ],

  ['a quota for four instances', [...cnpg(), quota({ 'requests.cpu': 8 })], ''],
  ['a quota for three', [...cnpg(), quota({ 'requests.cpu': 6 })], 'NoRoomToRecover medium'],
  ['a quota for two', [...cnpg(), quota({ 'requests.storage': '280Gi' })], 'QuotaExceeded high'],
  [
    'two that fit only alone',
    [
      ...zalando({ env: [{ name: 'WAL_S3_BUCKET', value: 'b' }] }, { name: 'other' }),
      ...cnpg(),
      quota({ pods: 5 }),
    ],
    'QuotaExceeded high',
  ],
  ['a class that cannot grow', [...cnpg(), storageClass(false)], 'NoRoomToRecover medium'],
  ['a class that can', [...cnpg(), storageClass(true)], ''],

  ['a unit in lower case', cnpg(setting({ work_mem: '64mb' })), 'InvalidConfiguration high'],
  ['the same, which Patroni drops', zalando(setting({ work_mem: '64mb' })), 'InvalidConfiguration medium'],
  ['a misspelt name', cnpg(setting({ wrok_mem: '4MB' })), 'InvalidConfiguration high'],
  [
    'a parameter that 17 has dropped',
    cnpg(setting({ old_snapshot_threshold: '1h' })),
    'InvalidConfiguration high',
  ],
  ['the same on 16', cnpg(setting({ old_snapshot_threshold: '1h' }, { imageName: 'pg:16.4' })), ''],
  [
    'the same on an unknown version',
    cnpg(setting({ old_snapshot_threshold: '1h', io_method: 'worker' }, { imageName: 'registry:5000/pg' })),
    '',
  ],
  [
    'what a later version may take',
    cnpg(setting({ brand_new: 'x', wal_compression: 'brotli' }, { imageName: 'pg:25' })),
    '',
  ],
  [
    "an extension's and a fork's parameters",
    cnpg(setting({ 'pgaudit.log': '64mb', db_dialect: 'redwood' }, { imageName: 'fork:17' })),
    '',
  ],
  ["Flux's variable", cnpg(setting({ work_mem: '${WORK_MEM}' })), ''],
  [
    'a bad method',
    zalando({ patroni: { pg_hba: ['host all all all scram-sha256'] } }),
    'InvalidConfiguration high',
  ],
  ['a pod selector', cnpg({ postgresql: { pg_hba: ['hostssl app app ${podselector:web} md5'] } }), ''],
])('%s', async (_, objects, expected) => {
  expect(await idsIn(objects)).toBe(expected);
});

test.each([
  ['SyncWithoutSpare', { instances: 2 }],
  ['SyncWithoutSpare', { postgresql: { synchronous: { maxStandbyNamesFromCluster: 0 } } }],
  ['MemoryOvercommitted', setting({ shared_buffers: '9GB' })],
  ['MemoryOvercommitted', setting({ work_mem: '1GB' })],
  ['MemoryOvercommitted', setting({ maintenance_work_mem: '7GB' })],
  ['UnboundedSlots', setting({ max_slot_wal_keep_size: null })],
  ['InvalidConfiguration', setting({ work_mem: '16Mi' })],
  ['InvalidConfiguration', setting({ checkpoint_timeout: '5m' })],
  ['InvalidConfiguration', setting({ wrok_mem: '4MB' })],
  ['SharedFate', { affinity: { nodeSelector: { 'topology.kubernetes.io/zone': 'a' } } }],
])('each command printed for %s removes it: %j', async (id, spec) => {
  const [stored, ...rest] = saved(FRESH, 'True', spec);
  const [risk] = await risksIn([stored, ...rest]);
  expect(risk.id).toBe(id);
  for (const { command } of risk.fix) {
    const patch = JSON.parse(
      /^kubectl -n shop patch clusters.postgresql.cnpg.io orders --type=merge -p '(.*)'$/.exec(command)[1],
    );
    expect(await idsIn([patched(stored, patch), ...rest])).not.toContain(id);
  }
});

test('a risk that rests on what the input lacks says what was assumed', async () => {
  const [risk] = await risksIn([CLUSTER, STORE]);
  expect(risk.evidence).toContainEqual({
    source: 'Assumed',
    text: expect.stringContaining('ScheduledBackup'),
  });
});

test('a password in a rule or a path is not shown', async () => {
  const rules = [
    'host all all all ldp ldapbindpasswd=hunter2',
    'host all all 10.0.0.1/8 ldapbindpasswd=hunter2',
  ];
  const store = { destinationPath: 'https://me:hunter2@store.example.com/b' };
  const risks = await risksIn([
    ...cnpg({ postgresql: { pg_hba: rules } }),
    ...inTree('a', store),
    ...inTree('b', store),
  ]);
  expect(risks).toHaveLength(4);
  expect(JSON.stringify(risks)).not.toContain('hunter2');
});

describe('pgwhy.io/accept-risks', () => {
  const annotations = (text) => ({ annotations: { 'pgwhy.io/accept-risks': text } });
  const risky = (metadata) => zalando({ numberOfInstances: 1, env: null }, metadata);
  const reasonsIn = async (objects) => (await risksIn(objects)).map(({ accepted }) => accepted?.reason);

  test.each([
    ['NoBackup: a cache; rebuilt at night\nSingleInstance: cheap\n', ['a cache; rebuilt at night', 'cheap']],
    ['NoBackup=a cache, SingleInstance=cheap', ['a cache', 'cheap']],
    ['NoBackup, SingleInstance: staging', ['staging', 'staging']],
    ['{"NoBackup": "a cache"}', [undefined, 'a cache']],
  ])('%j', async (text, reasons) => {
    expect(await reasonsIn(risky(annotations(text)))).toEqual(reasons);
  });

  test('counts on the Namespace too', async () => {
    const namespace = object('v1', 'Namespace', 'shop', {}, annotations('NoBackup: staging'));
    expect(await reasonsIn([...risky(), namespace])).toEqual([undefined, 'staging']);
  });

  test('accepts nothing without a reason or with an unknown id, and says so', async () => {
    const { report, notes } = await run(risky(annotations('NoBackup; SingleInstanse: cheap')));
    expect(report.clusters[0].risks.filter(({ accepted }) => accepted)).toEqual([]);
    expect(notes).toEqual([
      expect.stringContaining('only with a reason'),
      expect.stringContaining('"SingleInstanse"'),
    ]);
  });
});

test.each([
  ['team=shop', 1],
  ['team!=shop', 0],
  ['team in (a, shop),!tier', 1],
  ['tier', 0],
])('the selector %s', async (selector, count) => {
  expect((await run(cnpg({}, { labels: { team: 'shop' } }), { selector })).report.clusters).toHaveLength(
    count,
  );
});

test('a patch for Kustomize is not taken for a database that lacks everything', async () => {
  const { report, notes } = await run([...cnpg(), { ...CLUSTER, spec: { instances: 5 } }]);
  expect(report.clusters.map(({ risks }) => risks)).toEqual([[]]);
  expect(notes).toEqual([expect.stringContaining('kustomize build')]);
});

test.each([
  ['host all all 0.0.0.0/0 true', '"<RULE>"'],
  ['host all all 0.0.0.0/0 passwd', '"<RULE>"'],
  ['host all all 0.0.0.0/0 scram', 'scram-sha-256"'],
])('the correction of %s opens nothing', async (rule, corrected) => {
  const [{ fix }] = await risksIn(cnpg({ postgresql: { pg_hba: [rule] } }));
  expect(fix[0].text).toContain(corrected);
});

test.each([
  ['0 2 * * 7', '0 0 2 * * 0'],
  ['0 2 * * 6,7', '0 0 2 * * 6,0'],
  ['0 2 * * 1-7', '0 0 2 * * 1-6,0'],
  ['0 99 * * *', '<SCHEDULE>'],
])('the schedule %s is corrected to %s', async (schedule, corrected) => {
  const [{ fix }] = await risksIn(scheduled({ schedule }));
  expect(fix[0].text).toContain(`"${corrected}"`);
});

describe('a drain, in a dump', () => {
  const pods = placed(['a', 'x'], ['b', 'y'], ['c', 'z']);
  const budget = (name) =>
    object('policy/v1', 'PodDisruptionBudget', name, {
      spec: { selector: { matchLabels: { 'cnpg.io/cluster': 'orders' } } },
    });

  test('is blocked by two budgets on one pod', async () => {
    const idsWith = (...budgets) => idsIn([...saved(FRESH), ...pods, ...budgets], { drain: 'b' });
    expect(await idsWith(budget('one'))).toBe('');
    expect(await idsWith(budget('one'), budget('two'))).toBe('DrainBlocked high');
  });

  test('is unchecked without the pods', async () => {
    const { report } = await run([...saved(FRESH), pods[1]], { drain: 'a' });
    expect(report.clusters[0].unchecked).toEqual([
      { what: 'The drain', reason: 'the input has none of its pods' },
    ]);
  });
});

test('the manual lists every id', () => {
  const manual = readFileSync(`${ROOT}/docs/check.md`, 'utf8');
  expect(Object.keys(RISKS).filter((id) => !manual.includes(`| \`${id}\``))).toEqual([]);
});

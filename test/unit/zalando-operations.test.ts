// The operator's failed steps, its rollouts, upgrades and logical backups, and the steps that mend them.
import { spawnSync } from 'node:child_process';
import { aimed } from '../../cli/output/commands.ts';
import { operatorSettings } from '../../shared/core/operators/operators.ts';
import { sourcesFor } from '../../shared/platform/kube/sources.ts';
import * as make from '../harness/support/objects.ts';
import { ago } from '../harness/support/world.ts';
import { commandsOf, ZalandoWorld } from '../harness/support/zalando.ts';

const causesOf = ({ findings }) => findings.map(({ cause }) => cause);
const patch = (spec) =>
  `kubectl -n db patch postgresqls.acid.zalan.do pg --type=merge -p '${JSON.stringify({ spec })}'`;

function failing(message, more = {}) {
  const world = new ZalandoWorld({ status: 'SyncFailed', ...more });
  world.event(world.cluster, 'Sync', `could not sync cluster: ${message}`, 4).firstTimestamp = ago(90);
  return world;
}

describe("the operator's errors", () => {
  test.each([
    ['could not sync roles: pq: unrecognized role option "x"', 'RoleNotReconciled'],
    [
      'could not init db connection: pq: password authentication failed for user "postgres"',
      'RoleNotReconciled',
    ],
    ['could not sync databases: pq: role "app" does not exist', 'DatabaseNotReconciled'],
    ['could not sync persistent volume claims: could not update persistent volume claim: no', 'ResizeStuck'],
    ['could not sync the logical backup job: spec.schedule: Invalid value: "x"', 'BackupOverdue'],
    ['could not generate resource requirements: quantities must match', 'InvalidConfiguration'],
    [
      'could not sync statefulsets: could not recreate pods: skipping switchover: no candidate',
      'FailoverStuck',
    ],
  ])('"%s" is %s', async (message, cause) => {
    expect(causesOf(await failing(message).look())).toEqual([cause]);
  });

  test.each([
    [
      'that it gave up on',
      'could not sync roles: could not init db connection: still failing after 8 retries',
      ['RoleNotReconciled'],
    ],
    ['that worked the next time', undefined, []],
  ])('a refused login %s', async (_, error, causes) => {
    const world = new ZalandoWorld({ status: error ? 'UpdateFailed' : 'Running' }).operator('2.0.1');
    const line = (level, message) =>
      `time="${ago(10)}" level=${level} msg=${JSON.stringify(message)} cluster-name=db/pg`;
    world.operatorLog = [
      line(
        'warning',
        'could not connect to Postgres database: pq: password authentication failed for user "postgres" (28P01)',
      ),
      ...(error ? [line('error', error)] : []),
    ].join('\n');
    expect(causesOf(await world.look({ isThorough: true }))).toEqual(causes);
  });

  test('one that follows from the pods gives way to their own trouble', async () => {
    const world = failing('could not sync roles: could not init db connection: dial tcp 10.0.0.1:5432', {
      roles: ['replica', 'replica'],
    });
    expect(causesOf(await world.look())).toEqual(['NoLeader']);
  });

  test('a switchover that keeps failing is not displaced by the status that it leaves', async () => {
    const world = new ZalandoWorld({ status: 'UpdateFailed' });
    world.step('Switchover', 'Switchover from "pg-0" to "pg-1" FAILED: 412', {
      count: 3,
      first: 20,
      last: 5,
    });
    expect(causesOf(await world.look())).toEqual(['FailoverStuck']);
  });

  test('a status that outlasts the refusal of a quota does not keep a recovering database down', async () => {
    const world = failing('could not recreate pods: pod labels error: still failing after 200 retries', {
      roles: [],
    });
    const refusal =
      'create Pod pg-0 in StatefulSet pg failed error: pods "pg-0" is forbidden: exceeded quota: team-quota';
    world.event(world.statefulSet, 'FailedCreate', refusal, 5);
    const pod = world.instance(0, undefined);
    pod.metadata.creationTimestamp = ago(0.5);
    pod.status = make.running('postgres', ago(0.5));
    expect(await world.look()).toMatchObject({ health: 'Progressing', findings: [] });
  });

  test.each(['SyncFailed', 'UpdateFailed'])('a dump without pods still tells of %s', async (status) => {
    const world = new ZalandoWorld({ status, roles: [] });
    const unread = { pods: 'not saved', claims: 'not saved' };
    expect((await world.look({ unread, isSingleLook: true })).verdict).toBe('Degraded/OperatorError');
    expect((await world.look({ unread, isThorough: true })).verdict).toBe('Unknown');
    // A watcher keeps what it last knew.
    expect((await world.look({ unread })).verdict).toBe('Unknown');
    world.cluster.status.PostgresClusterStatus = 'Running';
    expect((await world.look({ unread, isSingleLook: true })).verdict).toBe('Unknown');
  });
});

test('a rollout that a quota refuses warns of the leader, and asks room for every instance', async () => {
  const world = new ZalandoWorld({ roles: ['master'] });
  world.statefulSet.spec.template.spec.containers[0].resources.requests.cpu = '3';
  world.statefulSet.status.updateRevision = 'pg-b';
  world.runRevision('pg-a');
  world.instance(1, 'replica');
  world.remove(world.objects.at(-1));
  world.quota({ 'requests.cpu': '2' }, { 'requests.cpu': '1' });
  const result = await world.look();
  expect(result.verdict).toBe('Degraded/QuotaExceeded');
  expect(result.summary).toContain('replaces the leader, pg-0');
  expect(commandsOf(result)[0]).toContain('{"spec":{"hard":{"requests.cpu":"6"}}}');
});

test("the superuser's password is left alone if its Secret cannot be read", async () => {
  const [command] = commandsOf(
    await failing('pq: password authentication failed for user "postgres"').look(),
  );
  const kubectl = 'kubectl() { case "$*" in *" get secret "*) return 1;; *) echo "ran $*";; esac; }';
  expect(command).toContain('\\password');
  expect(spawnSync('sh', ['-c', `${kubectl}; ${command}`], { encoding: 'utf8' }).stdout).toBe('');
});

describe('a pod that cannot start', () => {
  function unpullable(version) {
    const world = new ZalandoWorld({ roles: ['master', undefined] }).operator(version);
    world.runRevision('pg-a');
    world.pods[1].status = make.waiting('postgres', 'ErrImagePull', 'not found', ago(30));
    return world;
  }

  test.each([
    ['1.8.2', /^Delete pg-1/],
    ['2.0.1', /^If the operator has not replaced pg-1/],
  ])('gets the mended spec under operator %s', async (version, text) => {
    const { finding } = await unpullable(version).look();
    expect(finding.fix.at(-1)).toMatchObject({
      text: expect.stringMatching(text),
      command: 'kubectl -n db delete pod pg-1',
    });
  });

  test('is waited for in the context that was diagnosed', async () => {
    const commands = commandsOf(await unpullable('1.8.2').look()).map((each) =>
      aimed({ context: 'prod' }, each),
    );
    expect(commands.filter((each) => each.includes('get statefulset'))).toHaveLength(1);
    expect(commands.filter((each) => /kubectl (?!--context prod)/.test(each))).toEqual([]);
  });

  test('for holding another database, is given up only after the warning, and on a condition', async () => {
    const world = new ZalandoWorld({ roles: ['master', undefined] });
    world.logs['pg-1'] =
      '2026-11-02 09:59:50,198 CRITICAL: system ID mismatch, node pg-1 belongs to a different cluster: 1 != 2';
    const { fix } = (await world.look()).finding;
    expect(fix.slice(0, 2)).toMatchObject([
      { risk: 'read', text: expect.stringContaining('Delete no volume until you know') },
      {
        risk: 'destructive',
        text: expect.stringMatching(/^If the primary holds the database that you want/),
      },
    ]);
  });

  test('for a full disk, gets a computed size in the spec and on its claim', async () => {
    const world = new ZalandoWorld({ roles: [undefined], numberOfInstances: 1 });
    world.logs['pg-0'] = 'FATAL:  could not write lock file "postmaster.pid": No space left on device';
    expect(commandsOf(await world.look()).slice(0, 2)).toEqual([
      patch({ volume: { size: '2Gi' } }),
      expect.stringMatching(/patch pvc pgdata-pg-0 .*"2Gi"/),
    ]);
  });
});

describe('a failed major upgrade', () => {
  test('stands for as long as the annotation holds the operator back', async () => {
    const world = new ZalandoWorld();
    world.cluster.metadata.annotations = { 'last-major-upgrade-failure': ago(3000) };
    const result = await world.look();
    expect(result.verdict).toBe('Degraded/UpgradeFailed');
    expect(commandsOf(result)).toContain(
      'kubectl -n db annotate postgresqls.acid.zalan.do pg last-major-upgrade-failure-',
    );
  });

  test('is over once the annotation is gone, though its Event stays', async () => {
    const world = new ZalandoWorld().operator('2.0.1');
    world.event(world.cluster, 'Major Version Upgrade', 'upgrade from 160000 to 170000 FAILED: x', 5);
    expect((await world.look()).verdict).toBe('Healthy');
  });
});

describe('logical backups', () => {
  const labels = { application: 'spilo-logical-backup', 'cluster-name': 'pg' };
  const spec = { containers: [{ name: 'logical-backup' }] };
  const CONFLICT = `pg_dump: detail: Error message from server: ERROR:  canceling statement due to conflict with recovery
pg_dumpall: error: pg_dump failed on database "app", exiting`;

  function scheduled(status = {}) {
    const world = new ZalandoWorld({ enableLogicalBackup: true });
    const metadata = { namespace: 'db', name: 'logical-backup-pg', labels };
    world.cronJob = world.add({ apiVersion: 'batch/v1', kind: 'CronJob', metadata, spec: {} }, status);
    return world;
  }

  function run(world, age, outcome, podStatus?, log?) {
    const metadata = { namespace: 'db', name: `logical-backup-pg-${age}`, labels };
    const conditions = outcome ? [{ type: outcome, status: 'True', lastTransitionTime: ago(age - 1) }] : [];
    const job = world.add(
      { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec } } },
      { conditions },
      age,
    );
    const ofPod = { ...metadata, name: `${metadata.name}-x`, ownerReferences: make.ownedBy(job) };
    if (podStatus) world.add({ kind: 'Pod', metadata: ofPod, spec }, podStatus, age);
    world.logs[ofPod.name] = log;
    return world;
  }
  const failed = (log) => run(scheduled(), 600, 'Failed', make.ended('logical-backup', 1, ago(599)), log);

  test("one that failed is told in the server's words, until another completes", async () => {
    const world = failed(CONFLICT);
    const result = await world.look();
    expect(result.verdict).toBe('Degraded/BackupFailed');
    expect(result.finding.evidence[0].text).toContain('conflict with recovery');
    expect(commandsOf(result)).toEqual([
      patch({ postgresql: { parameters: { hot_standby_feedback: 'on' } } }),
      expect.stringMatching(/create job logical-backup-pg-\w+ --from=cronjob\/logical-backup-pg$/),
    ]);
    expect((await run(world, 5, 'Complete').look()).verdict).toBe('Healthy');
  });

  test('one that the object store refuses says so', async () => {
    const log =
      'upload failed: - to s3://b/1.sql.gz An error occurred (AccessDenied) when calling the PutObject operation: Access Denied';
    expect((await failed(log).look()).verdict).toBe('Degraded/ObjectStoreAccessFailed');
  });

  test.each([
    ['turned off', (world) => (world.cluster.spec.enableLogicalBackup = false)],
    ['suspended', (world) => (world.cronJob.spec.suspend = true)],
    [
      'followed by a success whose Job is gone',
      (world) => (world.cronJob.status.lastSuccessfulTime = ago(60)),
    ],
  ])('a failure is forgotten once backups are %s', async (_, change) => {
    const world = failed(CONFLICT);
    change(world);
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test.each([
    [{ lastSuccessfulTime: ago(12_000) }, 'Degraded/BackupFailed'],
    [{ lastSuccessfulTime: ago(1990) }, 'Healthy'],
    [{ active: [{ name: 'logical-backup-pg-1' }] }, 'Healthy'],
  ])('without its Jobs, a CronJob with %j is %s', async (status, verdict) => {
    expect((await scheduled({ lastScheduleTime: ago(2000), ...status }).look()).verdict).toBe(verdict);
  });

  test('a dump may run for hours, but must begin', async () => {
    const verdictOf = async (status) => (await run(scheduled(), 600, undefined, status).look()).verdict;
    expect(await verdictOf(make.running('logical-backup', ago(600)))).toBe('Healthy');
    expect(await verdictOf(make.waiting('logical-backup', 'ErrImagePull', 'not found', ago(600)))).toBe(
      'Degraded/BackupStuck',
    );
  });
});

test.each([
  ['its Helm chart', { 'app.kubernetes.io/name': 'postgres-operator' }],
  ['its plain manifests', { application: 'postgres-operator' }],
  ["manifests that repeat the pod's label", { name: 'postgres-operator' }],
])('an operator from %s that is scaled to zero is named', async (_, labels) => {
  const world = new ZalandoWorld();
  const metadata = { namespace: 'operators', name: 'postgres-operator', labels };
  world.add({ kind: 'Deployment', metadata, spec: { replicas: 0 } }, {});
  expect((await world.look()).findings).toMatchObject([
    {
      cause: 'OperatorUnavailable',
      fix: [{ command: 'kubectl -n operators scale deployment postgres-operator --replicas=1' }],
    },
  ]);
});

test.each([
  [
    'those of its chart and its plain manifests',
    undefined,
    [
      'pods app.kubernetes.io/name=postgres-operator',
      'pods name=postgres-operator',
      'deployments app.kubernetes.io/name=postgres-operator',
      'deployments name=postgres-operator',
      'deployments application=postgres-operator',
    ],
  ],
  ['only the configured ones', { team: 'dba' }, ['pods team=dba', 'deployments team=dba']],
])('the labels that the operator is looked for by are %s', (_, operatorLabels, selectors) => {
  const settings = operatorSettings.parse({ cnpg: { enabled: false }, zalando: { operatorLabels } });
  const own = sourcesFor(settings, []).filter(({ operator }) => operator);
  expect(own.map(({ target }) => `${target.resource.plural} ${target.query.labelSelector}`)).toEqual(
    selectors,
  );
});

// Trouble that a serving database does not show, and changes that must end.
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const HOUR = 60;
const DAY = 24 * HOUR;
const FORBIDDEN = make.logLine.program(
  'barman-cloud-wal-archive',
  'ERROR: Barman cloud WAL archiver exception: An error occurred (AccessDenied) when calling the PutObject operation: Access Denied',
);

function serving(spec?) {
  const world = World.serving(spec);
  world.cluster.metadata.creationTimestamp = ago(60 * DAY);
  return world;
}

function withCondition(world, type, reason, message, age, status = 'False') {
  (world.cluster.status.conditions ??= []).push({
    type,
    status,
    reason,
    message,
    lastTransitionTime: ago(age),
  });
  return world;
}

const archiveFails = (world, age = HOUR, message = 'exit status 4') =>
  withCondition(world, 'ContinuousArchiving', 'ContinuousArchivingFailing', message, age);

function backup(world, name, age, status, spec = {}) {
  const metadata = { namespace: 'db', name };
  world.add({ kind: 'Backup', metadata, spec: { cluster: { name: 'pg' }, ...spec } }, status, age);
  return world;
}

function schedule(world, last, spec = {}) {
  const object = {
    kind: 'ScheduledBackup',
    metadata: { namespace: 'db', name: 'nightly' },
    spec: { cluster: { name: 'pg' }, ...spec },
  };
  world.add(object, { lastScheduleTime: ago(last), nextScheduleTime: ago(last - DAY) });
  return world;
}

describe('archiving', () => {
  test('a failure with no known reason is ArchivingFailing, and says that the log was not read', async () => {
    const { verdict, finding, Available } = await archiveFails(serving()).look();
    expect([verdict, Available]).toEqual(['Degraded/ArchivingFailing', 'True/PrimaryReady']);
    expect(finding.evidence.at(-1).text).toContain('not read');
  });

  test('the blip of a switchover is nothing, and reads no log', async () => {
    expect(await archiveFails(serving(), 1).look()).toMatchObject({
      verdict: 'Healthy',
      pending: [],
      logs: [],
    });
  });

  test("the reason may be in the plugin's sidecar", async () => {
    const world = archiveFails(serving());
    const [main] = world.pods[0].status.containerStatuses;
    world.pods[0].status.initContainerStatuses = [{ ...main, name: 'plugin-barman-cloud' }];
    Object.assign(world.logs, { 'pg-1/postgres': '', 'pg-1/plugin-barman-cloud': FORBIDDEN });
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Degraded/ObjectStoreAccessFailed');
    expect(finding.evidence[1].source).toBe('Log of pg-1/plugin-barman-cloud');
  });

  test('an archive that is not empty is never to be emptied', async () => {
    const { verdict, finding } = await archiveFails(serving(), HOUR, 'Expected empty archive').look();
    expect(verdict).toBe('Degraded/ArchiveNotEmpty');
    expect(JSON.stringify(finding.fix)).toContain('Leave the existing archive alone');
  });

  test('it comes before the disk that it filled, and not before one that filled first', async () => {
    const filled = (age) => {
      const world = archiveFails(serving(), age);
      world.pods[0].status = make.crashLooping({ at: ago(20), exitCode: 4 });
      return world.look();
    };
    expect(await filled(DAY)).toMatchObject({ verdict: 'Down/ArchivingFailing', findings: { length: 1 } });
    expect((await filled(DAY)).summary).toContain('no disk space left');
    expect(JSON.stringify((await filled(DAY)).finding.fix)).toContain('patch pvc pg-1 ');
    expect((await filled(10)).verdict).toBe('Down/DiskFull');
  });

  test('it does not turn a routine restart into an outage, or lead over a crash', async () => {
    const world = archiveFails(serving());
    world.pods[0].status = make.running('postgres', ago(0), { ready: false });
    expect(await world.look()).toMatchObject({
      verdict: 'Degraded/ArchivingFailing',
      Available: 'False/Restarting',
    });
    world.pods[0].status = make.crashLooping({ at: ago(1), reason: 'OOMKilled', exitCode: 137 });
    expect((await world.look()).findings.map(({ cause }) => cause)).toEqual([
      'OutOfMemory',
      'ArchivingFailing',
    ]);
  });

  test('it explains the backups that fail with it', async () => {
    const world = backup(archiveFails(serving()), 'b', 30, { phase: 'failed', error: 'exit status 2' });
    expect((await world.look()).findings.map(({ cause }) => cause)).toEqual(['ArchivingFailing']);
  });
});

describe('backups', () => {
  const FAILED = { phase: 'failed', error: 'exit status 2' };
  const DONE = { phase: 'completed' };

  test('a failure stands while the next one runs, and ends when one completes', async () => {
    const world = backup(serving(), 'b1', 2 * HOUR, FAILED);
    expect(await world.look()).toMatchObject({
      verdict: 'Degraded/BackupFailed',
      finding: { object: { name: 'b1' } },
    });
    expect((await backup(world, 'b2', 5, { phase: 'running' }).look()).verdict).toBe('Degraded/BackupFailed');
    world.objects.at(-1).status = DONE;
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('a good snapshot does not hide a failing backup to the object store', async () => {
    const world = backup(backup(serving(), 'b1', HOUR, FAILED), 'b2', 5, DONE, { method: 'volumeSnapshot' });
    expect((await world.look()).verdict).toBe('Degraded/BackupFailed');
  });

  test('a refusal by the store is named as such', async () => {
    const world = backup(serving(), 'b', 5, {
      ...FAILED,
      commandError: 'ERROR: Unable to locate credentials\n',
    });
    expect((await world.look()).verdict).toBe('Degraded/ObjectStoreAccessFailed');
  });

  test.each([
    ['LastBackupFailed', 'Degraded/BackupFailed'],
    ['BackupStarted', 'Healthy'],
  ])('without the objects, the condition with reason %s gives %s', async (reason, verdict) => {
    const world = withCondition(serving(), 'LastBackupSucceeded', reason, 'exit status 1', 30);
    expect((await world.look({ unread: { backups: 'forbidden' } })).verdict).toBe(verdict);
  });

  test.each([
    [
      'one that fell into a hibernation',
      (world) => backup(world, 'b', 5, { ...FAILED, error: 'cannot backup a hibernated cluster' }),
    ],
    ['one of an earlier database of this name', (world) => backup(world, 'b', 90 * DAY, FAILED)],
    ["another database's", (world) => backup(world, 'b', 5, FAILED, { cluster: { name: 'other' } })],
  ])('%s is no failure', async (_, arrange) => {
    expect((await arrange(serving()).look()).verdict).toBe('Healthy');
  });

  test('an old one-off failure becomes advice', async () => {
    expect(await backup(serving(), 'b', 8 * DAY, FAILED).look()).toMatchObject({
      health: 'Healthy',
      finding: { severity: 'info' },
    });
  });

  test.each([
    ['running', 6 * HOUR, 'Healthy'],
    ['running', 13 * HOUR, 'Degraded/BackupStuck'],
    ['pending', 10, 'Healthy'],
    ['pending', 2 * HOUR, 'Degraded/BackupStuck'],
    ['aPhaseOfTomorrow', 10, 'Healthy'],
  ])('%s for %d minutes is %s', async (phase, age, verdict) => {
    expect((await backup(serving(), 'b', age, { phase }).look()).verdict).toBe(verdict);
  });

  test('a backup may take as long as they usually do, and others may queue behind it', async () => {
    const world = backup(serving(), 'b1', 3 * DAY, { ...DONE, stoppedAt: ago(2 * DAY) });
    backup(backup(world, 'b2', DAY, { phase: 'running' }), 'b3', 5 * HOUR, { phase: 'pending' });
    expect((await schedule(world, DAY + 5 * HOUR).look()).verdict).toBe('Healthy');
  });

  test.each([
    ['on time', 5 * HOUR, {}, 'Healthy'],
    ['a little late', DAY + 10, {}, 'Healthy'],
    ['halted', 3 * DAY, {}, 'Degraded/BackupOverdue'],
    ['suspended', 3 * DAY, { suspend: true }, 'Healthy'],
  ])('a schedule that is %s', async (_, last, spec, verdict) => {
    expect((await schedule(backup(serving(), 'b', last, DONE), last, spec).look()).verdict).toBe(verdict);
  });

  test('a schedule that fires and yields nothing is overdue', async () => {
    expect((await schedule(backup(serving(), 'b', 5 * DAY, DONE), 5 * HOUR).look()).verdict).toBe(
      'Degraded/BackupOverdue',
    );
  });

  test('a snapshot holds few of many backups', () => {
    const world = serving();
    for (let day = 1; day <= 50; day++) backup(world, `b${day}`, day * DAY, DONE);
    expect(world.snapshot().backups.map(({ metadata }) => metadata.name)).toEqual(['b1']);
  });
});

test.each([
  ['2027-01-20 10:00:00 +0000 UTC', 'Healthy'],
  ['2026-11-09 09:00:00 +0000 UTC', 'Healthy'],
  ['2026-11-04 12:00:00 +0200 EET', 'Degraded/CertificateExpiring'],
  ['2026-11-01 10:00:00 +0000 UTC', 'Degraded/CertificateExpiring'],
  ['soon', 'Healthy'],
])('a certificate valid until %s is %s', async (time, verdict) => {
  const world = serving();
  world.cluster.status.certificates = {
    expirations: { 'pg-ca': '2030-01-01 00:00:00 +0000 UTC', 'pg-server': time },
  };
  expect((await world.look()).verdict).toBe(verdict);
});

describe('the operator', () => {
  function withOperator(world, ...statuses) {
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    statuses.forEach((status, index) =>
      world.add({ kind: 'Pod', metadata: { namespace: 'operators', name: `op-${index}`, labels } }, status),
    );
    return world;
  }
  const error = (text, age, name = 'pg') =>
    JSON.stringify({
      level: 'error',
      ts: ago(age),
      msg: 'Reconciler error',
      namespace: 'db',
      name,
      error: text,
    });
  const DENIED = 'admission webhook "policy.example.com" denied the request: no';

  test('its absence explains a database for which nothing is created', async () => {
    const { verdict, findings } = await withOperator(
      new World({}, 5),
      make.crashLooping({ at: ago(5) }),
    ).look();
    expect(verdict).toBe('Blocked/OperatorUnavailable');
    expect(findings).toHaveLength(1);
    expect(findings[0].fix[0].command).toBe('kubectl -n operators describe pod op-0');
  });

  test('a serving database has lost its failover, once that lasts', async () => {
    expect((await withOperator(serving(), make.crashLooping({ at: ago(3) })).look()).verdict).toBe('Healthy');
    expect((await withOperator(serving(), make.crashLooping({ at: ago(30) })).look()).verdict).toBe(
      'Degraded/OperatorUnavailable',
    );
  });

  test('one ready pod is enough, and none in sight proves nothing', async () => {
    expect(
      (await withOperator(serving(), make.crashLooping({ at: ago(30) }), make.running('manager')).look())
        .verdict,
    ).toBe('Healthy');
    expect((await new World({}, 5).look()).verdict).toBe('Blocked/ProvisioningStalled');
  });

  test('a Deployment scaled to zero is absent too', async () => {
    const world = new World({}, 5);
    const metadata = {
      namespace: 'operators',
      name: 'op',
      labels: { 'app.kubernetes.io/name': 'cloudnative-pg' },
    };
    world.add({ kind: 'Deployment', metadata, spec: { replicas: 0 } }, {});
    expect((await world.look()).verdict).toBe('Blocked/OperatorUnavailable');
  });

  test.each([
    ['True', undefined],
    ['False', ago(30 * DAY)],
  ])('a Deployment with no pod and Available=%s has been down since %s', async (status, since) => {
    const world = serving();
    const labels = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    world.add(
      {
        kind: 'Deployment',
        metadata: { namespace: 'operators', name: 'op', labels },
        spec: { replicas: Number(status === 'False') },
      },
      { conditions: [{ type: 'Available', status, lastTransitionTime: ago(30 * DAY) }] },
    );
    const [finding] = (await world.look()).findings;
    expect([finding.cause, finding.since]).toEqual(['OperatorUnavailable', since]);
  });

  test.each([
    ['a refusal', error(DENIED, 0), 'Blocked/AdmissionDenied'],
    ["another database's refusal", error(DENIED, 0, 'other'), 'Progressing'],
    ['a refusal from before the last object was made', error(DENIED, 10), 'Progressing'],
    ['an unknown error, within the grace period', error('boom', 0), 'Progressing'],
  ])('%s in its log gives %s', async (_, log, verdict) => {
    const world = Object.assign(new World({}, 1), { operatorLog: log });
    expect((await world.look()).verdict).toBe(verdict);
  });

  test('an unknown error is quoted when nothing moves, and a conflict is not', async () => {
    const world = Object.assign(new World({}, 5), { operatorLog: error('boom password=hunter2', 1) });
    expect((await world.look()).verdict).toBe('Blocked/OperatorError');
    expect((await world.look()).finding.evidence[0].text).toMatch(
      /^Reconciler error: boom password=(?!hunter2)/,
    );
    world.operatorLog = error('the object has been modified; please apply your changes', 1);
    expect((await world.look()).verdict).toBe('Blocked/ProvisioningStalled');
  });

  test('its log is not read while things move, or for what a Job controller creates', async () => {
    expect(await new World({}, 0).look()).toMatchObject({ wantsOperatorLog: false, recheckAt: NOW + 10_000 });
    expect((await World.bootstrapping().look()).wantsOperatorLog).toBe(false);
    expect((await serving().look()).wantsOperatorLog).toBe(false);
  });
});

describe('intentional states', () => {
  function inPhase(phase, age) {
    const world = withCondition(serving(), 'Ready', 'ClusterIsNotReady', '', age);
    world.cluster.status.phase = phase;
    return world;
  }
  const annotated = (world, annotations) => (Object.assign(world.cluster.metadata, { annotations }), world);
  const fenced = (world) => {
    world.pods[0].status = make.running('postgres', ago(DAY), { ready: false });
    return annotated(world, { 'cnpg.io/fencedInstances': '["*"]' });
  };

  test.each([
    ['Waiting for user action', DAY, 'Healthy'],
    ['Cluster upgrade delayed', DAY, 'Healthy'],
    ['A phase from a newer operator', DAY, 'Healthy'],
    ['Applying configuration', 10, 'Progressing'],
    ['Applying configuration', HOUR, 'Degraded/OperatorError'],
    ['Promoting to primary cluster', 5, 'Progressing'],
    ['Promoting to primary cluster', HOUR, 'Degraded/FailoverStuck'],
  ])('"%s" for %d minutes over ready pods is %s', async (phase, age, verdict) => {
    expect((await inPhase(phase, age).look()).verdict).toBe(verdict);
  });

  test.each([
    [5, 'Paused'],
    [HOUR, 'Degraded/InstancesNotReady'],
  ])('a hibernation that still has pods after %d minutes is %s', async (age, verdict) => {
    const world = withCondition(serving(), 'cnpg.io/hibernation', 'WaitingPodsDeletion', '', age);
    world.pods[0].metadata.deletionTimestamp = ago(age);
    expect((await annotated(world, { 'cnpg.io/hibernation': 'on' }).look()).verdict).toBe(verdict);
  });

  test.each([
    [2, 'Paused'],
    [HOUR, 'Down/FailoverStuck'],
  ])('the fence of a demotion after %d minutes is %s', async (age, verdict) => {
    const world = withCondition(fenced(serving()), 'ReplicaClusterSwitch', 'ReplicaEnabledSetTrue', '', age);
    world.cluster.status.switchReplicaClusterStatus = { inProgress: true };
    expect((await world.look()).verdict).toBe(verdict);
  });

  test.each([
    [10, 'Paused'],
    [2 * HOUR, 'Down/BackupStuck'],
  ])('the fence of an offline snapshot after %d minutes is %s', async (age, verdict) => {
    expect(
      (await backup(fenced(serving()), 'b', age, { phase: 'running' }, { method: 'volumeSnapshot' }).look())
        .verdict,
    ).toBe(verdict);
  });

  test("a person's fence has no limit, and hides the archiving that it stops", async () => {
    expect((await archiveFails(fenced(serving())).look()).verdict).toBe('Paused');
  });

  test.each([
    [20, 'Progressing'],
    [2 * HOUR, 'Down/ProvisioningStalled'],
  ])('a major upgrade that has run for %d minutes is %s', async (age, verdict) => {
    const world = inPhase('Upgrading Postgres major version', age);
    world.remove(...world.pods);
    world.job = world.add(make.job(world.cluster, 'pg-1', 'major-upgrade'), { active: 1 }, age);
    world.attempt(make.running('major-upgrade', ago(age)), age);
    expect((await world.look()).verdict).toBe(verdict);
  });

  test.each([
    [{ enabled: true }, true],
    [{ primary: 'far' }, true],
    [{ primary: 'here', self: 'here' }, false],
    [{ enabled: false, primary: 'far' }, false],
  ])('spec.replica %j serves through its designated primary', async (replica, isReplica) => {
    const { verdict, summary } = await serving({ replica }).look();
    expect([verdict, summary.includes('as a replica cluster')]).toEqual(['Healthy', isReplica]);
  });
});

describe('an old Backup', () => {
  const done = { phase: 'completed' };
  test.each(['running', 'walArchivingFailing', 'failed'])(
    'that is %s is history after a later success',
    async (phase) => {
      const world = schedule(backup(serving(), 'old', 20 * DAY, { phase }), 8 * HOUR);
      expect((await world.look()).health).toBe('Degraded');
      world.cluster.status.lastSuccessfulBackup = ago(8 * HOUR);
      expect((await world.look()).verdict).toBe('Healthy');
      delete world.cluster.status.lastSuccessfulBackup;
      expect((await backup(world, 'new', 8 * HOUR, done).look()).verdict).toBe('Healthy');
    },
  );

  test('that failed is history once the schedule has moved to another method, which works', async () => {
    const plugin = { method: 'plugin' };
    const world = backup(
      backup(serving(), 'old', 2 * DAY, { phase: 'failed' }),
      'new',
      8 * HOUR,
      done,
      plugin,
    );
    expect((await schedule(world, 8 * HOUR, plugin).look()).verdict).toBe('Healthy');
  });
});

test("a schedule that fires in vain shows in the Cluster's own record, though no Backup was read", async () => {
  const world = schedule(serving(), 8 * HOUR);
  world.cluster.status.lastSuccessfulBackup = ago(14 * DAY);
  expect((await world.look({ unread: { backups: 'not saved' } })).verdict).toBe('Degraded/BackupOverdue');
});

test.each([
  ['Mismatch', 'Degraded/TimelineDiverged'],
  ['NotFound', 'Healthy'],
])('system IDs that are reported as %s give %s', async (reason, verdict) => {
  expect((await withCondition(serving(), 'ConsistentSystemID', reason, 'IDs', HOUR).look()).verdict).toBe(
    verdict,
  );
});

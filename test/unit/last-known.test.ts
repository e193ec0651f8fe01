// A finding is upheld only for want of evidence that it rests on, and that is wanted now.
import { diagnose } from '../../shared/core/diagnose.ts';
import { lastKnownIn } from '../../shared/core/diagnosis/last-known.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import * as make from '../harness/support/objects.ts';
import { every } from '../harness/support/timed-logs.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const settings = configSchema.parse({});

async function causesAround(world, change, options = {}) {
  const before = diagnose(await world.observe(options), settings);
  change();
  const after = diagnose(await world.observe(options), settings, before.lastKnown());
  return [before, after].map(({ diagnosis }) => diagnosis.findings[0]?.cause ?? diagnosis.health);
}

test('a replica that is being copied afresh is not still called damaged', async () => {
  const world = World.serving({ instances: 2 });
  world.pods[1].status = make.crashLooping({ at: ago(30) });
  world.logs['pg-2'] = make.LOST_CONTROL_FILE;
  const causes = await causesAround(world, () => {
    world.remove(world.pods[1]);
    world.attempt(make.running('join', ago(1)), 1, world.add(make.job(world.cluster, 'pg-2', 'join'), {}, 1));
  });
  expect(causes).toEqual(['DataDirectoryDamaged', 'Progressing']);
});

test('a log that was never read upholds nothing', async () => {
  const world = World.serving();
  world.pods[0].status = make.running('postgres', ago(30), { ready: false });
  const causes = await causesAround(world, () => (world.pods[0].status = make.crashLooping({ at: ago(1) })));
  expect(causes).toEqual(['InstancesNotReady', 'CrashLoop']);
});

test('a finding that was made without Backups ends without them', async () => {
  const world = World.serving();
  const head = {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'ScheduledBackup',
    metadata: { namespace: 'db', name: 'nightly' },
  };
  const { status } = world.add(
    { ...head, spec: { cluster: { name: 'pg' } } },
    { nextScheduleTime: ago(600) },
  );
  const causes = await causesAround(world, () => (status.nextScheduleTime = ago(-600)), {
    unread: { backups: 'forbidden' },
  });
  expect(causes).toEqual(['BackupOverdue', 'Healthy']);
});

test('archiving recovers although a field of the status has never been readable', async () => {
  const world = World.serving();
  const archiving = {
    type: 'ContinuousArchiving',
    status: 'False',
    message: 'exit status 4',
    lastTransitionTime: ago(60),
  };
  world.cluster.status.conditions = [archiving, { status: 'True' }];
  expect(await causesAround(world, () => (archiving.status = 'True'))).toEqual([
    'ArchivingFailing',
    'Healthy',
  ]);
});

test('a later Backup ends a failed one although the schedules cannot be read', async () => {
  const world = World.serving();
  const backup = (name, status, age) =>
    world.add(
      {
        apiVersion: 'postgresql.cnpg.io/v1',
        kind: 'Backup',
        metadata: { namespace: 'db', name },
        spec: { cluster: { name: 'pg' } },
      },
      status,
      age,
    );
  backup('first', { phase: 'failed', error: 'exit status 1' }, 30);
  const before = await world.look();
  backup('second', { phase: 'completed' }, 5);
  const { diagnosis } = diagnose(
    await world.observe({ unread: { schedules: 'forbidden' } }),
    settings,
    before.lastKnown,
  );
  expect([before.verdict, diagnosis.health]).toEqual(['Degraded/BackupFailed', 'Healthy']);
});

test.each([
  ['pgwhy -n db rebuild pg-2', 'destructive'],
  [
    'pgwhy -n db rebuild pg-2 --dry-run && kubectl -n db annotate pod pg-2 alpha.cnpg.io/unrecoverable=true',
    'destructive',
  ],
  ['kubectl -n db delete job pg-2-join && kubectl -n db delete pvc pg-2', 'destructive'],
  ['kubectl -n list-service delete pod pg-2', 'change'],
  ['kubectl -n db logs pg-2 -c postgres', 'read'],
  ['kubectl -n db exec pg-0 -c postgres -- patronictl list', 'read'],
])('a step that the first release stored, "%s", is marked %s', async (command, risk) => {
  const world = World.serving({ instances: 2 });
  world.pods[1].status = make.crashLooping({ at: ago(30) });
  world.logs['pg-2'] = make.LOST_CONTROL_FILE;
  const { diagnosis } = diagnose(await world.observe(), settings);
  const findings = [{ ...diagnosis.findings[0], fix: [{ text: 'Do this.', command }] }];
  world.logs = {};
  const after = diagnose(await world.observe(), settings, lastKnownIn({ ...diagnosis, findings }, NOW));
  expect(after.diagnosis.findings[0].fix).toContainEqual({ text: 'Do this.', command, risk });
});

describe("a finding that rests on the operator's log alone", () => {
  function failingOperator() {
    const world = World.serving();
    const error = {
      level: 'error',
      msg: 'Reconciler error',
      namespace: 'db',
      name: 'pg',
      error: 'refusing to adopt',
    };
    world.operatorLog = every(60, 10, 0, JSON.stringify(error)).join('\n');
    return world;
  }

  test.each([
    ['1Gi', 'Degraded/ResizeStuck'],
    ['2Gi', 'Healthy'],
  ])('about a refused resize, with the claim at %s of 2Gi, is %s', async (storage, verdict) => {
    const world = World.serving({ instances: 1, storage: { size: '2Gi' } });
    const claim = world.objects.find(({ kind }) => kind === 'PersistentVolumeClaim');
    claim.spec.resources = { requests: { storage } };
    const error =
      'persistentvolumeclaims "pg-1" is forbidden: only dynamically provisioned pvc can be resized';
    const line = { level: 'error', msg: 'Reconciler error', namespace: 'db', name: 'pg', error };
    world.operatorLog = every(60, 10, 2, JSON.stringify(line)).join('\n');
    expect((await world.look({ isThorough: true })).verdict).toBe(verdict);
  });

  test('has that log read again', async () => {
    expect(await failingOperator().look({ isThorough: true })).toMatchObject({
      verdict: 'Degraded/InvalidConfiguration',
      restsOnReadyLogs: true,
    });
  });

  test.each([
    [1, 'Degraded'],
    [60, 'Healthy'],
  ])('is, %i minutes later and without that log, %s', async (minutes, health) => {
    const world = failingOperator();
    const { lastKnown } = await world.look({ isThorough: true });
    const snapshot = await world.observe({ at: NOW + minutes * 60_000 });
    expect(diagnose(snapshot, settings, lastKnown).diagnosis.health).toBe(health);
  });
});

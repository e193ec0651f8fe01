// Why a Backup failed, and when a schedule is due.
import { nextRun } from '../../shared/core/operators/cnpg/cron.ts';
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const HOUR = 60;
const DAY = 24 * HOUR;
const barman = (text) =>
  make.logLine.program('barman-cloud-backup', `2026-11-02 09:00:00,101 [41] ERROR: ${text}`);

function serving() {
  const world = World.serving({ instances: 2 });
  world.cluster.metadata.creationTimestamp = ago(60 * DAY);
  return world;
}

function add(world, kind, spec, status, age, labels?) {
  const metadata = { namespace: 'db', name: kind === 'Backup' ? 'b' : 'nightly', labels };
  world.add({ kind, metadata, spec: { cluster: { name: 'pg' }, ...spec } }, status, age);
  return world;
}

function withSidecars(world) {
  for (const { spec, status } of world.pods) {
    spec.initContainers = [{ name: 'plugin-barman-cloud', restartPolicy: 'Always' }];
    status.initContainerStatuses = [{ ...status.containerStatuses[0], name: 'plugin-barman-cloud' }];
  }
  return world;
}

const failed = (error, world = serving()) =>
  add(world, 'Backup', {}, { phase: 'failed', error, instanceID: { podName: 'pg-2' } }, HOUR);

describe('a failed Backup', () => {
  test.each([
    ['Barman cloud backup exception: Unable to locate credentials', 'ObjectStoreAccessFailed'],
    ['Backup failed uploading data (something new)', 'BackupFailed'],
    ['Backup failed uploading data ([Errno 28] No space left on device)', 'BackupFailed'],
    ['Barman cloud backup exception: Missing required python module: cramjam', 'ImageIncompatible'],
  ])("quotes the program's %s, and is %s", async (error, cause) => {
    const world = failed('rpc error: code = Unknown desc = exit status 4', withSidecars(serving()));
    world.logs['pg-2/postgres'] = make.logLine.manager('Error while taking backup', 'exit status 4');
    world.logs['pg-2/plugin-barman-cloud'] = barman(error);
    const { verdict, finding } = await world.look();
    expect(verdict).toBe(`Degraded/${cause}`);
    expect(finding.evidence[0]).toEqual({
      source: 'Log of pg-2/plugin-barman-cloud',
      text: `ERROR: ${error}`,
    });
  });

  test('quotes no error that is about something else', async () => {
    const world = failed('exit status 4');
    world.logs['pg-2'] = make.logLine.manager('Reconciler error', 'something else');
    expect((await world.look()).finding.evidence).toEqual([
      { source: 'Status of Backup/b', text: 'exit status 4' },
    ]);
  });

  test('reads no log when its status gives the reason', async () => {
    expect(await failed('no volumeSnapshot section defined').look()).toMatchObject({ logs: [] });
  });

  test('has its schedule moved to the plugin that the Cluster has moved to', async () => {
    const world = failed(
      'cannot proceed with the backup as the cluster has no backup section',
      withSidecars(serving()),
    );
    const { finding } = await add(world, 'ScheduledBackup', {}, {}, DAY).look();
    expect(finding.fix.map(({ command }) => command)).toEqual([
      expect.stringMatching(/patch scheduledbackups\S* nightly .*"method":"plugin"/),
      expect.stringMatching(/"method":"plugin".* \| kubectl -n db create -f -$/),
    ]);
  });
});

test.each([
  [5 * HOUR, 'Healthy'],
  [2 * HOUR, 'Degraded/BackupStuck'],
])(
  'a Backup that began three hours ago, in a pod that started %d minutes ago, leaves it %s',
  async (age, verdict) => {
    const status = { phase: 'running', startedAt: ago(3 * HOUR), instanceID: { podName: 'pg-2' } };
    const world = add(serving(), 'Backup', {}, status, 3 * HOUR);
    world.pods[1].status = make.running('postgres', ago(age));
    expect((await world.look()).verdict).toBe(verdict);
  },
);

describe('a schedule that has never fired', () => {
  test.each([
    ['0 0 2 * * *', 3 * DAY, 'Degraded/BackupOverdue'],
    ['0 0 2 * * *', 5 * HOUR, 'Healthy'],
    ['0 30 9 * * *', 5 * HOUR, 'Healthy'],
    ['0 0 2 15 * *', 10 * DAY, 'Healthy'],
    ['0 0 2 30 2 *', 2 * HOUR, 'Degraded/BackupOverdue'],
    ['something new', 30 * DAY, 'Healthy'],
  ])('with "%s", made %d minutes ago, leaves it %s', async (schedule, age, verdict) => {
    expect((await add(serving(), 'ScheduledBackup', { schedule }, {}, age).look()).verdict).toBe(verdict);
  });

  test('is not one whose Backup is there', async () => {
    const world = add(serving(), 'ScheduledBackup', { schedule: '@daily' }, {}, 3 * DAY);
    add(world, 'Backup', {}, { phase: 'completed' }, HOUR, { 'cnpg.io/scheduled-backup': 'nightly' });
    expect((await world.look()).verdict).toBe('Healthy');
  });
});

test('a schedule that was changed from daily to monthly is not due on the day that its status names', async () => {
  const status = {
    lastCheckTime: ago(5 * DAY),
    lastScheduleTime: ago(5 * DAY),
    nextScheduleTime: ago(4 * DAY),
  };
  const world = add(serving(), 'ScheduledBackup', { schedule: '0 0 0 15 * *' }, status, 30 * DAY);
  expect((await world.look()).verdict).toBe('Healthy');
});

test.each([
  ['0 0 0 * * *', '2026-11-03T00:00:00Z'],
  ['0 0 * * *', '2026-11-02T11:00:00Z'],
  ['*/20 * * * * ?', '2026-11-02T10:00:20Z'],
  ['0 5/30 8-9,22 * * *', '2026-11-02T22:05:00Z'],
  ['0 0 3 * JAN Sun', '2027-01-03T03:00:00Z'],
  ['0 0 3 20 * fri', '2026-11-06T03:00:00Z'],
  ['0 0 0 29 2 *', '2028-02-29T00:00:00Z'],
  ['@weekly', '2026-11-08T00:00:00Z'],
  ['@every 1h30m', '2026-11-02T11:30:00Z'],
])('after ten on Monday 2 November 2026, "%s" next runs at %s', (schedule, time) => {
  expect(nextRun(schedule, NOW)).toBe(Date.parse(time));
});

test.each(['', '0 0 24 * * *', '*/0 * * * * *', '0 0 0 * * 7', '0 0 0 * * * *'])(
  '"%s" is no schedule',
  (schedule) => {
    expect(nextRun(schedule, NOW)).toBeUndefined();
  },
);

test.each([
  [1, 5, 'Healthy/BackupFailed'],
  [4, 5, 'Degraded/BackupFailed'],
  [4, 2 * HOUR, 'Healthy'],
])(
  'a retention policy that has failed %d times, last %d minutes ago, leaves it %s',
  async (count, age, verdict) => {
    const world = serving();
    world.event(world.cluster, 'RetentionPolicyFailed', 'Retention policy failed', age).count = count;
    expect((await world.look()).verdict).toBe(verdict);
  },
);

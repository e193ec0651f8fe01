// Long work is told from a hang by what its log shows over time.
import * as make from '../harness/support/objects.ts';
import { at, every } from '../harness/support/timed-logs.ts';
import { ago, World } from '../harness/support/world.ts';

const { postgres, program } = make.logLine;
const info = (msg, error?) => JSON.stringify({ level: 'info', msg, error });
const restored = (index) =>
  postgres('LOG', `restored log file "${String(index).padStart(24, '0')}" from archive`);
const redo = (lsn) => (index) =>
  postgres('LOG', `redo in progress, elapsed time: ${index * 10}.00 s, current LSN: 0/${lsn ?? index}`);

describe('a running Job', () => {
  const RETRY = info('DB not available, will retry', 'dial tcp 10.0.0.1:5432: connection refused');
  const STARTING = info('DB not available, will retry', '/run/.s.PGSQL.5432: connect: no such file');
  const NEW = (index) => info('Waiting', `request ${index}f3 failed on something new`);
  const NO_STORE = program(
    'barman-cloud-restore',
    'ERROR: Could not connect to the endpoint URL: "https://s3"',
  );
  const TOO_LOW = postgres(
    'WARNING',
    'hot standby is not possible because of insufficient parameter settings',
    {
      detail: 'max_connections = 200 is a lower setting than on the primary server, where its value was 300.',
    },
  );
  const WAITING = info('Checking if the server is still in recovery');
  function look(role, minutes, lines) {
    const world = World.bootstrapping({ role, age: minutes });
    world.logs[world.attempt(make.running(role, ago(minutes))).metadata.name] = lines.flat().join('\n');
    return world.look();
  }

  test.each([
    ['retries for three minutes', 'pgbasebackup', 3, [every(5, 3, 0, RETRY)], 'Blocked/CloneFailed'],
    ['retries for a minute and a half', 'pgbasebackup', 1.5, [every(5, 1.5, 0, RETRY)], 'Progressing'],
    ['waits for its own server', 'full-recovery', 30, [every(5, 5, 0, STARTING)], 'Progressing'],
    ['repeats an unknown error', 'full-recovery', 5, [every(5, 5, 0, NEW)], 'Blocked/RestoreFailed'],
    ['failed once, and works in silence', 'full-recovery', 300, [at(290, NO_STORE)], 'Progressing'],
    [
      'got over its errors',
      'full-recovery',
      30,
      [every(5, 30, 20, NO_STORE), at(19, restored(1))],
      'Progressing',
    ],
    ['replays for hours', 'full-recovery', 600, [every(20, 20, 0, restored)], 'Progressing'],
    ['replays for over a week', 'full-recovery', 12_000, [every(20, 20, 0, restored)], 'Progressing'],
    [
      'has replayed nothing for an hour',
      'full-recovery',
      90,
      [at(60, restored(1)), every(60, 59, 0, WAITING)],
      'Blocked/RestoreFailed',
    ],
    [
      'paused long ago',
      'full-recovery',
      90,
      [
        at(81, restored(1)),
        at(80, TOO_LOW),
        at(80, postgres('LOG', 'recovery has paused')),
        every(5, 79, 0, WAITING),
      ],
      'Blocked/InvalidConfiguration',
    ],
  ])('that %s', async (_, role, minutes, lines, verdict) => {
    expect((await look(role, minutes, lines)).verdict).toBe(verdict);
  });

  test('that paused for a limit is told the value that it needs', async () => {
    const { finding } = await look('full-recovery', 90, [at(80, TOO_LOW)]);
    expect(finding.fix[0].command).toContain('"max_connections":"300"');
  });
});

describe('an instance that has been starting for an hour', () => {
  function starting(serial, lines, container = {}) {
    const world = World.serving({ instances: serial });
    world.pods[serial - 1].status = make.running('postgres', ago(60), { ready: false, ...container });
    world.logs[`pg-${serial}`] = lines.join('\n');
    return world;
  }

  test.each([
    ['a replica that replays', 2, every(10, 5, 0, restored), 'Progressing'],
    ['a primary in crash recovery', 1, every(10, 5, 0, redo()), 'Progressing'],
    ['a primary whose recovery stands still', 1, every(10, 5, 0, redo(7)), 'Down/InstancesNotReady'],
    ['a replica that stopped replaying', 2, every(10, 40, 30, restored), 'Degraded/InstancesNotReady'],
  ])('as %s', async (_, serial, lines, verdict) => {
    expect((await starting(serial, lines).look()).verdict).toBe(verdict);
  });

  test.each([
    [1, 0, 'Down/StartupTimeout'],
    [1, 2, 'Down/StartupTimeout'],
    [1, 1, 'Down/CrashLoop'],
    [360, 0, 'Down/CrashLoop'],
  ])(
    'and ended within seconds, with a probe that allows it %i, and code %i',
    async (failureThreshold, exitCode, verdict) => {
      const terminated = { exitCode, reason: 'Completed', startedAt: ago(0.05), finishedAt: ago(0) };
      const world = starting(1, [at(0, info('Waiting'))], {
        restartCount: 4,
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: { terminated },
      });
      world.cluster.spec.probes = { startup: { periodSeconds: 1, failureThreshold } };
      world.event(world.pods[0], 'Unhealthy', 'Startup probe failed: connection refused', 0);
      expect((await world.look()).verdict).toBe(verdict);
    },
  );

  test.each([
    ['while it replayed', every(10, 8, 0, redo()), 'Down/StartupTimeout'],
    ['while it did nothing', [at(50, info('Waiting'))], 'Down/CrashLoop'],
    [
      'after it had failed',
      [...every(10, 8, 4, redo()), make.LOST_CONTROL_FILE],
      'Down/DataDirectoryDamaged',
    ],
  ])('and was killed by its probe %s', async (_, lines, verdict) => {
    const world = starting(1, lines, {
      restartCount: 1,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { exitCode: 137, reason: 'Error', startedAt: ago(60), finishedAt: ago(0) } },
    });
    world.event(world.pods[0], 'Unhealthy', 'Startup probe failed: HTTP probe failed with statuscode: 500');
    expect((await world.look()).verdict).toBe(verdict);
  });
});

describe('the first failed exit', () => {
  function look(log, exitCode, config?) {
    const world = World.serving();
    world.pods[0].status = make.ended('postgres', exitCode, ago(0.02));
    world.pods[0].status.phase = 'Running';
    world.logs['pg-1'] = log;
    return world.look({ config });
  }

  test('is an outage at once when its log leaves no doubt', async () => {
    expect(await look(make.LOST_CONTROL_FILE, 1)).toMatchObject({
      verdict: 'Down/DataDirectoryDamaged',
      isConclusive: true,
    });
  });

  test('counts although its code is 0, when PostgreSQL has refused to start', async () => {
    const log = postgres('LOG', 'invalid value for parameter "work_mem": "64mb"');
    expect(await look(log, 0)).toMatchObject({ verdict: 'Down/InvalidConfiguration', isConclusive: true });
  });

  test.each([
    ['an unknown error', postgres('FATAL', 'something new'), 1, undefined],
    ['a kill', make.LOST_CONTROL_FILE, 137, undefined],
    [
      'a cause with a grace period of its own',
      make.LOST_CONTROL_FILE,
      1,
      { grace: { DataDirectoryDamaged: '1m' } },
    ],
  ])('waits after %s', async (_, log, exitCode, config) => {
    expect((await look(log, exitCode, config)).verdict).toBe('Progressing');
  });
});

// Trouble that leaves every pod Ready, and shows only in a log.
import { LogTriggers } from '../../forwarder/triggers.ts';
import { diagnose } from '../../shared/core/diagnose.ts';
import { readingOf } from '../../shared/core/logs/excerpt.ts';
import { cnpg } from '../../shared/core/operators/cnpg/operator.ts';
import { candidatesIn, contextOf } from '../../shared/core/rebuild/candidate.ts';
import { failing, GUARDS, runGuards } from '../../shared/core/rebuild/guards.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import * as make from '../harness/support/objects.ts';
import { at, every } from '../harness/support/timed-logs.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const { postgres, manager } = make.logLine;
const receiver = (message) => postgres('FATAL', message, { backend_type: 'walreceiver' });
const CUT = receiver(
  'could not connect to the primary server: connection to server at "pg-rw" failed: timeout',
);
const REMOVED = receiver(
  'could not receive data from WAL stream: ERROR:  requested WAL segment 000000010000000000000004 has already been removed',
);
const STREAMING = postgres('LOG', 'started streaming WAL from primary at 0/4000000 on timeline 1');
const restored = (index) =>
  postgres('LOG', `restored log file "${String(index).padStart(24, '0')}" from archive`);
const SIGHUP = postgres('LOG', 'received SIGHUP, reloading configuration files');
const client = (severity, message, more = {}) =>
  postgres(severity, message, { backend_type: 'client backend', user_name: 'app', ...more });
const REFUSED = client('FATAL', 'sorry, too many clients already', { sql_state_code: '53300' });
const NO_SLOT = manager(
  'Error collecting user query',
  'failed to connect to `user=exporter`: server error: FATAL: sorry, too many clients already (SQLSTATE 53300)',
);
const byTime = (...lines) =>
  lines.flat().toSorted((a, b) => JSON.parse(a).ts.localeCompare(JSON.parse(b).ts));

function worldWith(pod, ...lines) {
  const world = World.serving({ instances: 2 });
  world.logs = { 'pg-1': '', 'pg-2': '', [pod]: byTime(...lines).join('\n') };
  return world;
}
const look = (pod, ...lines) => worldWith(pod, ...lines).look({ isThorough: true });

describe('a ready replica', () => {
  test.each([
    ['cannot connect for minutes', [every(5, 4, 0, CUT)], 'Degraded/ReplicationBroken'],
    ['waits long for each timeout', [every(130, 14, 1, CUT)], 'Degraded/ReplicationBroken'],
    ['has only just lost its stream', [every(5, 1, 0, CUT)], 'Healthy'],
    ['streams again', [every(5, 9, 2, CUT), at(1.9, STREAMING)], 'Healthy'],
    ['has lost it twice, briefly', [at(9, CUT), at(8.9, STREAMING), at(0.2, CUT)], 'Healthy'],
    [
      'starts to stream, and each time lacks WAL',
      [every(5, 4.01, 0.01, STREAMING), every(5, 4, 0, REMOVED)],
      'Degraded/WALUnavailable',
    ],
    [
      'lacks WAL, and gets it from the archive',
      [every(5, 4, 0, REMOVED), every(30, 4, 0, restored)],
      'Healthy',
    ],
    [
      'lacks WAL, and restores the same segment again and again',
      [every(5, 4, 0, REMOVED), every(5, 4, 0, restored(7))],
      'Degraded/WALUnavailable',
    ],
    ['only fetches the same segment', [every(5, 4, 0, restored(7))], 'Degraded/ReplicationBroken'],
    ['catches up from the archive', [every(5, 4, 0, restored)], 'Healthy'],
    [
      'fetched the same segment, and now streams',
      [every(5, 9, 0.5, restored(7)), at(0.4, STREAMING)],
      'Healthy',
    ],
  ])('that %s', async (_, lines, verdict) => {
    expect((await look('pg-2', ...lines)).verdict).toBe(verdict);
  });

  test.each([
    ['may be rebuilt by a person when it lacks WAL', [], []],
    [
      'keeps its volume when it is also ahead of the primary',
      [at(9, receiver('could not start WAL streaming: ERROR:  0/9 is ahead of the WAL flush position'))],
      ['no-unique-data'],
    ],
    ['is left alone once it streams', [at(0, STREAMING)], ['mendable']],
  ])('%s', async (_, more, failed) => {
    const snapshot = await worldWith('pg-2', every(30, 20, 0.5, REMOVED), more).observe({ isThorough: true });
    const [, replica] = candidatesIn(contextOf(snapshot, configSchema.parse({})));
    const names = failing(runGuards(GUARDS, replica)).map(({ name }) => name);
    expect(names.filter((name) => name !== 'operator')).toEqual(failed);
  });

  test.each(['1.27.0', '1.30.0'])(
    'that holds another database gets no step that deletes it, under %s',
    async (version) => {
      const world = worldWith(
        'pg-2',
        every(5, 30, 0, receiver('database system identifier differs between the primary and standby')),
      );
      for (const { metadata } of world.pods) metadata.annotations = { 'cnpg.io/operatorVersion': version };
      const { verdict, finding } = await world.look({ isThorough: true });
      expect(verdict).toBe('Degraded/TimelineDiverged');
      expect(finding.fix.filter(({ risk }) => risk !== 'read')).toEqual([]);
    },
  );

  test('is not blamed for the time in which it had no primary', async () => {
    const world = worldWith('pg-2', every(5, 10, 0, CUT));
    world.pods[0].status = make.running('postgres', ago(0.5));
    expect((await world.look({ isThorough: true })).verdict).toBe('Healthy');
  });

  test("is judged by the log's own clock when that is ahead", async () => {
    expect((await look('pg-2', every(5, -56, -60, CUT))).verdict).toBe('Degraded/ReplicationBroken');
  });

  test('has its log read only for a thorough snapshot, which keeps none of its lines', async () => {
    const world = worldWith('pg-2', every(5, 4, 0, CUT), at(1, postgres('FATAL', 'something else')));
    expect((await world.observe()).logs).toEqual([]);
    expect(JSON.stringify((await world.observe({ isThorough: true })).logs)).not.toContain('something else');
  });
});

describe('a reload', () => {
  const BAD_RULE = [
    at(30, SIGHUP),
    at(29.99, postgres('LOG', 'invalid authentication method "scram"')),
    at(29.98, postgres('LOG', 'pg_hba.conf was not reloaded')),
  ];
  const reloaded = (message) => [
    at(30, SIGHUP),
    at(29.99, postgres('LOG', message)),
    at(29.98, postgres('LOG', 'configuration file "/x" contains errors; unaffected changes were applied')),
  ];

  test.each([
    ['of a bad rule', BAD_RULE, 'Degraded/InvalidConfiguration'],
    ['of a bad rule, which a later one corrects', [...BAD_RULE, at(3, SIGHUP)], 'Healthy'],
    [
      'of a bad value',
      reloaded('invalid value for parameter "work_mem": "64mb"'),
      'Degraded/InvalidConfiguration',
    ],
    [
      'that only needs a restart',
      reloaded('parameter "max_connections" cannot be changed without restarting the server'),
      'Healthy',
    ],
  ])('%s', async (_, lines, verdict) => {
    expect((await look('pg-1', lines)).verdict).toBe(verdict);
  });

  test('that was refused is quoted with its reason, and its steps restart nothing', async () => {
    const { finding } = await look('pg-1', BAD_RULE);
    expect(finding.evidence[0].text).toContain('invalid authentication method "scram"');
    expect(finding.fix.filter(({ command }) => command?.includes(' delete '))).toEqual([]);
  });

  test('is remembered from read to read when its line has scrolled away', () => {
    const query = { dialect: cnpg.conventions.logs, live: true, isReady: true };
    const spellsAfter = (earlier, line) => readingOf(line, { ...query, earlier }).activity.spells;
    const { activity } = readingOf(BAD_RULE.join('\n'), query);
    expect(spellsAfter(activity, at(1, postgres('LOG', 'checkpoint starting: time')))).toEqual(
      activity.spells,
    );
    expect(spellsAfter(activity, at(1, SIGHUP))).toEqual([]);
  });
});

describe("a client's record", () => {
  test.each([
    ['with the SQLSTATE, beside the manager', [REFUSED, NO_SLOT], 'Degraded/ConnectionsExhausted'],
    ['with the SQLSTATE alone', [REFUSED], 'Healthy'],
    ['that a statement raised', [client('ERROR', 'x', { sql_state_code: '53300' }), NO_SLOT], 'Healthy'],
  ])('%s', async (_, lines, verdict) => {
    expect((await look('pg-1', ...lines.map((line) => every(15, 4, 0, line)))).verdict).toBe(verdict);
  });

  test.each([
    'pg_hba.conf was not reloaded',
    'archive command failed with exit code 1',
    'could not extend file "base/1/2": No space left on device',
    'could not connect to the primary server',
    'new timeline 2 forked off current database system timeline 1 before current recovery point 0/1',
  ])('does not count by the words "%s", and is not kept', async (message) => {
    const lines = ['LOG', 'WARNING', 'ERROR', 'FATAL'].flatMap((severity) => [
      every(20, 10, 0, client(severity, message, { query: 'hunter2' })),
      every(20, 10, 0, postgres(severity, message, { backend_type: 'pg_cron', user_name: 'app' })),
    ]);
    for (const pod of ['pg-1', 'pg-2']) {
      const world = worldWith(pod, ...lines);
      expect((await world.look({ isThorough: true })).verdict).toBe('Healthy');
      const { logs } = await world.observe({ isThorough: true });
      expect(logs.flatMap(({ lines: kept, activity }) => [...kept, ...(activity?.spells ?? [])])).toEqual([]);
    }
  });

  const RAISED = 'invalid value for parameter hunter2';
  const context = 'PL/pgSQL function indexed(integer) line 1 at RAISE';
  test.each([
    ['JSON', at(30, postgres('LOG', RAISED, { backend_type: 'autovacuum worker', context }))],
    [
      'CSV',
      `2026-11-02 09:30:00.000 UTC,,,7,,a.7,1,,,4/2,0,LOG,00000,"${RAISED}",,,,,"${context}",,,,"","autovacuum worker",,0`,
    ],
  ])("does not count when autovacuum runs a user's function, in %s", async (_, line) => {
    const world = worldWith('pg-1');
    world.logs['pg-1'] = line;
    expect((await world.look({ isThorough: true })).verdict).toBe('Healthy');
  });
});

describe('a serving primary', () => {
  const FULL = postgres('LOG', 'could not write to file "pg_wal/xlogtemp.1": No space left on device');
  const NOT_ARCHIVED = postgres('LOG', 'archive command failed with exit code 1');
  const NOT_APPLIED = manager('Reconciler error', 'while writing the configuration: something new');
  const NO_API = manager('Reconciler error', 'dial tcp 10.96.0.1:443: connect: connection refused');
  const CONFLICT = manager('Reconciler error', 'the object has been modified; please apply your changes');

  test.each([
    ['whose disk is full', every(10, 3, 0, FULL), 'Degraded/DiskFull'],
    ['whose disk was full', every(10, 8, 4, FULL), 'Healthy'],
    ['whose archiver fails', every(60, 7, 0, NOT_ARCHIVED), 'Degraded/ArchivingFailing'],
    ['whose archiver fails now and then', every(280, 15, 0, NOT_ARCHIVED), 'Healthy'],
    ['whose archiver failed twice', every(60, 1, 0, NOT_ARCHIVED), 'Healthy'],
    [
      'that retries ever more slowly',
      [31, 30, 28, 24, 16].map((age) => at(age, NOT_APPLIED)),
      'Degraded/OperatorError',
    ],
    ['that met an error twice, far apart', [at(15, NOT_APPLIED), at(5, NOT_APPLIED)], 'Healthy'],
    ['whose API server was down', every(60, 10, 1, NO_API), 'Healthy'],
    ['that met conflicts', every(60, 30, 0, CONFLICT), 'Healthy'],
  ])('%s', async (_, lines, verdict) => {
    expect((await look('pg-1', lines)).verdict).toBe(verdict);
  });
});

describe('a ready pooler', () => {
  function lookAtPooler(lines) {
    const world = worldWith('pool-1', lines);
    const labels = { 'cnpg.io/cluster': 'pg', 'cnpg.io/poolerName': 'pool' };
    world.add(
      {
        kind: 'Pod',
        metadata: { namespace: 'db', name: 'pool-1', labels },
        spec: { containers: [{ name: 'pgbouncer' }] },
      },
      make.running('pgbouncer', ago(60)),
    );
    return world.look({ isThorough: true });
  }
  const record = (msg) => JSON.stringify({ msg: 'record', record: { msg } });

  test('that failed to connect twice, minutes apart, is healthy', async () => {
    const failed = record('S-0x1: app/app@10.0.0.1:5432 closing because: connect failed (age=0s)');
    expect((await lookAtPooler([at(7, failed), at(3, failed)])).verdict).toBe('Healthy');
  });

  test.each([
    ['server login failed: FATAL role "cnpg_pooler_pgbouncer" does not exist', 'Degraded/PoolerFailing'],
    ['S-0x1: app/app@10.0.0.1:5432 closing because: connect failed (age=0s)', 'Degraded/PoolerFailing'],
    [
      'C-0x1: (nodb)/(nouser)@10.0.0.1:1 closing because: no more connections allowed (max_client_conn) (age=0s)',
      'Degraded/PoolerFailing',
    ],
    ['server login failed: FATAL database "typo" does not exist', 'Healthy'],
    ['C-0x1: app/x closing because: query_wait_timeout@10.0.0.1:1 closing because: no such user', 'Healthy'],
  ])('that keeps logging "%s" gives %s', async (msg, verdict) => {
    expect((await lookAtPooler(every(20, 5, 0, record(msg)))).verdict).toBe(verdict);
  });
});

describe('a finding that rests on the log of a ready pod', () => {
  const causesAfter = async (change) => {
    const world = worldWith('pg-2', every(5, 4, 0, CUT));
    const { lastKnown } = await world.look({ isThorough: true });
    const snapshot = await world.observe(change(world));
    return diagnose(snapshot, configSchema.parse({}), lastKnown).diagnosis.findings.map(({ cause }) => cause);
  };

  test.each([
    ['stands while the log is not asked for', () => ({}), ['ReplicationBroken']],
    [
      'stands while the log is refused',
      (world) => ((world.logs = {}), { isThorough: true }),
      ['ReplicationBroken'],
    ],
    ['ends with the trouble', (world) => ((world.logs['pg-2'] = at(0, STREAMING)), { isThorough: true }), []],
    [
      'stands after a day of refused reads',
      (world) => ((world.logs = {}), { isThorough: true, at: NOW + 25 * 3_600_000 }),
      ['ReplicationBroken'],
    ],
    ['ends after a day without a read', () => ({ at: NOW + 25 * 3_600_000 }), []],
  ])('%s', async (_, change, causes) => {
    expect(await causesAfter(change)).toEqual(causes);
  });
});

test('commits still hang when later reads of the log of the synchronous replica fail', async () => {
  const world = World.serving({ instances: 2, postgresql: { synchronous: { number: 1 } } });
  world.logs = { 'pg-1': '', 'pg-2': every(5, 10, 0, CUT).join('\n') };
  const snapshot = await world.observe({ isThorough: true });
  const logs = snapshot.logs.map((log) => ({
    ...log,
    activity: log.activity && { ...log.activity, readAt: NOW },
  }));
  const later = { ...snapshot, logs, observedAt: ago(-5) };
  const healthOf = (each) => diagnose(each, configSchema.parse({})).diagnosis.health;
  expect([snapshot, later].map(healthOf)).toEqual(['Down', 'Down']);
});

describe('the forwarder', () => {
  function readsAfter(change, showsTrouble = () => false) {
    const world = World.serving({ instances: 2 });
    const triggers = new LogTriggers();
    triggers.noteObjects(world.snapshot(), NOW);
    change(world);
    triggers.noteObjects(world.snapshot(), NOW);
    const seconds = [];
    for (let now = triggers.nextAt; now < Infinity; now = triggers.nextAt) {
      seconds.push((now - NOW) / 1000);
      triggers.noteRead(world.snapshot({ at: now, isThorough: true }), showsTrouble(seconds.at(-1)), now);
    }
    return seconds;
  }
  const edit = (world) => (world.cluster.metadata.generation = 9);

  test.each([
    ['nothing', () => {}, []],
    ['a new label', (world) => (world.cluster.metadata.labels = { team: 'a' }), []],
    ['an edit', edit, [30, 300]],
    ['a restart', (world) => (world.pods[1].status = make.running('postgres', ago(0))), [30, 300]],
    ['a warning', (world) => world.event(world.pods[1], 'Unhealthy', 'Readiness probe failed'), [30, 300]],
  ])('reads the logs of ready pods after %s', (_, change, seconds) => {
    expect(readsAfter(change)).toEqual(seconds);
  });

  test('goes on reading for as long as one shows trouble', () => {
    expect(readsAfter(edit, (second) => second < 400)).toEqual([30, 90, 150, 210, 270, 300, 330, 390, 450]);
  });

  test('reads again while the statistics show a broken stream that no log has explained yet', () => {
    const triggers = new LogTriggers();
    const nextAfter = (now, symptoms) => {
      const snapshot = World.serving({ instances: 2 }).snapshot({ at: now, isThorough: true });
      triggers.noteRead({ ...snapshot, scrapes: { symptoms, checked: [], unread: [] } }, false, now);
      return triggers.nextAt;
    };
    const broken = {
      check: 'replica/pg-2',
      pod: 'pg-1',
      sign: { cause: 'ReplicationBroken', instance: 'pg-2' },
    };
    expect(nextAfter(NOW, [broken])).toBe(NOW + 60_000);
    expect(nextAfter(NOW + 60_000, [])).toBe(Infinity);
  });
});

test.each([
  ['between two timeouts', every(130, 15, 2, CUT), 'Down/SyncReplicasMissing'],
  ['when the next timeout is overdue', every(130, 17, 4, CUT), 'Degraded/ReplicationBroken'],
  ['when quick retries have ceased', every(5, 9, 2, CUT), 'Degraded/ReplicationBroken'],
])('the only synchronous replica is cut off: %s', async (_, lines, verdict) => {
  const world = worldWith('pg-2', lines);
  world.cluster.spec.postgresql = { synchronous: { method: 'any', number: 1 } };
  expect((await world.look({ isThorough: true })).verdict).toBe(verdict);
});

test.each([
  ['could not write init file: is not a valid data directory', 'CrashLoop'],
  ['could not write init file: is ahead of the WAL flush position', 'CrashLoop'],
  ['could not open file "global/pg_control": No such file or directory', 'CrashLoop'],
  ['could not extend file "base/5/16384": No space left on device', 'DiskFull'],
])("a statement's error gives a crashing replica no cause for a rebuild: %s", async (message, cause) => {
  const world = worldWith('pg-2', at(21, client('ERROR', message)));
  world.pods[1].status = make.crashLooping({ at: ago(20) });
  expect((await world.look()).verdict).toBe(`Degraded/${cause}`);
});

// Breaks a real PostgreSQL, and gives what it says to the diagnosis.
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { POSTGRES, Sandbox } from '../harness/lab/postgres.ts';
import * as make from '../harness/support/objects.ts';
import { lookFor, unless } from '../harness/support/skips.ts';
import { until } from '../harness/support/wait.ts';
import { ago, World } from '../harness/support/world.ts';
import { excerpt } from '../harness/support/logs.ts';

const { PGWHY_POSTGRES_BIN } = process.env;
const { path, missing } = PGWHY_POSTGRES_BIN ? { path: PGWHY_POSTGRES_BIN } : await lookFor(POSTGRES);

const COLUMNS =
  `log_time user_name database_name process_id connection_from session_id session_line_num command_tag
  session_start_time virtual_transaction_id transaction_id error_severity sql_state_code message detail hint
  internal_query internal_query_pos context query query_pos location application_name backend_type`.split(
    /\s+/,
  );

function csvRecords(csv) {
  const rows = [[]];
  for (const [, quoted, bare, end] of csv.matchAll(/(?:"((?:[^"]|"")*)"|([^",\n]*))(,|\n)/g)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === '\n') rows.push([]);
  }
  return rows
    .slice(0, -1)
    .map((row) => Object.fromEntries(COLUMNS.map((name, index) => [name, row[index] || undefined])));
}

const FORMATS = {
  plain: ({ stderr, plain = '' }) => stderr + plain,
  csv: ({ stderr, csv = '' }) => stderr + csv,
  cnpg: ({ program, stderr, csv = '' }) =>
    [
      ...stderr.split('\n').map((line) => make.logLine.program(program, line)),
      ...csvRecords(csv).map((record) =>
        make.logLine.postgres(record.error_severity, record.message, record),
      ),
    ].join('\n'),
};

const EXITED = make.logLine.manager('PostgreSQL process exited with errors', 'exit status 1');

function onPod(index, status, log) {
  const world = World.serving({ instances: index + 1 });
  world.pods[index].status = status;
  world.logs[`pg-${index + 1}`] = log;
  return world;
}
const crashingPrimary = (log) => onPod(0, make.crashLooping({ at: ago(0) }), log);
const crashingReplica = (log) => onPod(1, make.crashLooping({ at: ago(0) }), log);
const unreadyReplica = (log) =>
  onPod(1, make.running('postgres', ago(30), { ready: false, started: true }), log);
const failedJob = (role) => (log) => World.bootstrapping({ role }).failJob(log);

async function expectDiagnosis(output, place, verdict, quote) {
  for (const [format, write] of Object.entries(FORMATS)) {
    const log = write(output) + (format === 'cnpg' && place !== unreadyReplica ? `\n${EXITED}` : '');
    const result = await place(log).look();
    // The log is part of the comparison so that a failure shows it.
    expect({ format, log, verdict: result.verdict, quote: result.finding.evidence[0].text }).toEqual({
      format,
      log,
      verdict,
      quote: expect.stringMatching(quote),
    });
    expect(JSON.stringify(excerpt(log))).not.toContain('hunter2');
  }
}

unless(missing, describe)('a real PostgreSQL', () => {
  let box;
  beforeAll(() => void (box = new Sandbox(path)));
  afterEach(() => box.clear());
  afterAll(() => box?.remove());

  const said = (program, ...args) => ({ program, stderr: box.run(program, ...args).stderr });
  const walFiles = (server) => {
    const folder = fs.existsSync(server.path('pg_wal')) ? 'pg_wal' : 'pg_xlog';
    const names = fs.readdirSync(server.path(folder)).filter((name) => /^[0-9A-F]{24}$/.test(name));
    return names.map((name) => server.path(folder, name));
  };
  const overwrite = (file, offset, bytes) =>
    fs.writeFileSync(file, fs.readFileSync(file).fill(0xaa, offset, offset + bytes));
  const control = (server) => server.path('global', 'pg_control');
  const logged = (server, words) =>
    until(`"${words}" in both logs`, () => {
      const { plain, csv } = server.output();
      return plain.includes(words) && csv.includes(words);
    });

  test.each([
    ['a lost pg_control', (s) => fs.rmSync(control(s)), 'DataDirectoryDamaged', /pg_control.*No such file/],
    [
      'an empty pg_control',
      (s) => fs.truncateSync(control(s)),
      'DataDirectoryDamaged',
      /pg_control|control file/,
    ],
    [
      'a damaged pg_control',
      (s) => overwrite(control(s), 40, 8),
      'DataDirectoryDamaged',
      /checksum in control/,
    ],
    [
      'damaged WAL',
      (s) => walFiles(s).forEach((file) => overwrite(file, 0, 2 ** 24 - 1)),
      'DataDirectoryDamaged',
      /valid checkpoint record/,
    ],
    ['no PG_VERSION', (s) => fs.rmSync(s.path('PG_VERSION')), 'DataDirectoryDamaged', /not a valid data dir/],
    [
      'a lost directory',
      (s) => fs.rmSync(s.path('pg_notify'), { recursive: true }),
      'DataDirectoryDamaged',
      /pg_notify/,
    ],
    ['an unknown parameter', (s) => s.set('shared_bufers = 1GB'), 'InvalidConfiguration', /shared_bufers/],
    ['a bad value', (s) => s.set("work_mem = 'lots'"), 'InvalidConfiguration', /work_mem/],
    ['a bad Boolean', (s) => s.set('autovacuum = maybe'), 'InvalidConfiguration', /autovacuum/],
    ['a value out of range', (s) => s.set('max_connections = 0'), 'InvalidConfiguration', /valid range/],
    ['settings that conflict', (s) => s.set('wal_level = minimal'), 'InvalidConfiguration', /wal_level/],
    [
      'a bad pg_hba rule',
      (s) => fs.appendFileSync(s.path('pg_hba.conf'), 'local all all scram ldapbindpasswd=hunter2\n'),
      'InvalidConfiguration',
      /pg_hba.conf.*"scram"/,
    ],
    [
      'an open data directory',
      (s) => fs.chmodSync(s.data, 0o777),
      'VolumePermissionDenied',
      /data directory/,
    ],
    [
      'an unreadable pg_control',
      (s) => fs.chmodSync(control(s), 0),
      'VolumePermissionDenied',
      /Permission denied/,
    ],
    [
      'unreadable WAL',
      (s) => walFiles(s).forEach((file) => fs.chmodSync(file, 0)),
      'VolumePermissionDenied',
      /Permission denied/,
    ],
    [
      'data of another version',
      (s) => fs.writeFileSync(s.path('PG_VERSION'), '8.4\n'),
      'ImageIncompatible',
      /initialized by PostgreSQL version 8.4/,
    ],
    ['a missing library', (s) => s.set("shared_preload_libraries = 'absent'"), 'ImageIncompatible', /absent/],
  ])('with %s', async (_, damage, cause, quote) => {
    const server = box.server();
    damage(server);
    await expectDiagnosis(await server.fail(), crashingPrimary, `Down/${cause}`, quote);
  });

  const linuxOnly = process.platform === 'linux' ? undefined : 'this is not Linux';
  unless(linuxOnly, test).each([
    ['off', 'OutOfMemory'],
    ['on', 'HugePagesUnavailable'],
  ])('with more shared_buffers than it may map, and huge_pages %s', async (hugePages, known) => {
    // Before version 14, nothing in the log tells the two apart.
    const cause = box.version < 14 ? 'OutOfMemory' : known;
    const server = box.server().set('shared_buffers = 4GB', `huge_pages = ${hugePages}`);
    await expectDiagnosis(
      await server.fail('-v 1000000'),
      crashingPrimary,
      `Down/${cause}`,
      /anonymous shared memory/,
    );
  });

  test('whose backend is killed in the middle of a statement', async () => {
    const server = await box.server().start();
    spawn('psql', ['-X', '-h', server.home, '-c', "SELECT pg_sleep(60),\n'failed: hunter2'"], {
      ...box.options,
      stdio: 'ignore',
    });
    let pid;
    await until(
      'the statement',
      () => (pid = server.sql("SELECT pid FROM pg_stat_activity WHERE query ~ '^SELECT pg_sleep'")),
    );
    process.kill(Number(pid), 'SIGKILL');
    const output = await server.death();
    expect(output.plain).toContain('hunter2');
    await expectDiagnosis(output, crashingPrimary, 'Down/OutOfMemory', /signal 9/);
  });

  test('on a diverged timeline, which pg_rewind cannot mend either', async () => {
    const old = await box.server().start();
    const promoted = await box.server(old).start();
    const follower = await box.server(old).start();
    box.must('pg_ctl', 'promote', '-D', promoted.data);
    await until('the promotion', () => promoted.sql('SELECT pg_is_in_recovery()') === 'f');
    old.sql('CREATE TABLE lost AS SELECT generate_series(1, 1000)', 'CHECKPOINT');
    await until('the follower', () => follower.ask('TABLE lost').status === 0);
    await follower.stop();
    await old.stop();

    // The history file arrives as it would from a shared archive.
    const history = (server) => walFiles(server)[0].replace(/\w+$/, '00000002.history');
    box.must('cp', history(promoted), history(follower));
    const forked = /not a child of this server's history|does not contain minimum recovery point/;
    await expectDiagnosis(await follower.fail(), crashingReplica, 'Degraded/TimelineDiverged', forked);

    const rewind = said(
      'pg_rewind',
      '-D',
      old.data,
      `--source-server=host=${promoted.home} password=hunter2`,
    );
    await expectDiagnosis(rewind, unreadyReplica, 'Degraded/TimelineDiverged', /pg_rewind: (error|fatal)/);
  });

  test('whose primary has removed the WAL that it needs', async () => {
    const primary = await box.server().start();
    const replica = box.server(primary);
    const next = fs.existsSync(primary.path('pg_wal')) ? 'pg_switch_wal' : 'pg_switch_xlog';
    for (const table of ['a', 'b', 'c'])
      primary.sql(`CREATE TABLE ${table} ()`, `SELECT ${next}()`, 'CHECKPOINT');
    await logged(replica.launch(), 'has already been removed');
    await expectDiagnosis(
      replica.output(),
      unreadyReplica,
      'Degraded/WALUnavailable',
      /segment \w{24} has already/,
    );

    // The primary logs the same words, and nothing is wrong with it.
    await logged(primary, 'has already been removed');
    for (const write of Object.values(FORMATS)) expect(excerpt(write(primary.output()))).toEqual([]);
  });

  test('with a lower limit than its primary', async () => {
    const replica = box.server(await box.server().start()).set('max_connections = 10');
    await expectDiagnosis(
      await replica.fail(),
      crashingReplica,
      'Degraded/InvalidConfiguration',
      /max_connections = 10/,
    );
  });

  test('restored to a target that its WAL does not reach', async () => {
    const restored = box.server(await box.server().start());
    fs.renameSync(restored.path('standby.signal'), restored.path('recovery.signal'));
    restored.set("restore_command = 'false'", "recovery_target_name = 'never'");
    await expectDiagnosis(
      await restored.fail(),
      failedJob('full-recovery'),
      'Blocked/RestoreFailed',
      /recovery ended before/,
    );
  });

  test('whose tools fail', async () => {
    const locale = said('initdb', '-D', 'new', '--locale=xx_YY');
    await expectDiagnosis(locale, failedJob('initdb'), 'Blocked/InvalidConfiguration', /xx_YY/);
    box.must('mkdir', '-m', '500', 'closed');
    const closed = said('initdb', '-D', 'closed/pgdata', '--no-locale');
    await expectDiagnosis(closed, failedJob('initdb'), 'Blocked/VolumePermissionDenied', /Permission denied/);
    const copy = said('pg_basebackup', '-h', box.root, '-D', 'copy');
    await expectDiagnosis(copy, failedJob('pgbasebackup'), 'Blocked/CloneFailed', /pg_basebackup: .*connect/);
    await expectDiagnosis(
      said('pg_controldata', 'closed'),
      crashingPrimary,
      'Down/DataDirectoryDamaged',
      /pg_control"/,
    );
  });

  test('that is well gives nothing away, whatever its clients do and whichever reload it refuses', async () => {
    const server = await box.server().set("log_statement = 'all'").start();
    server.sql(
      "CREATE TABLE t (v text PRIMARY KEY CHECK (v <> 'hunter2!'))",
      "INSERT INTO t VALUES ('hunter2')",
    );
    for (const sql of [
      "INSERT INTO t VALUES ('hunter2')",
      "INSERT INTO t VALUES ('hunter2!')",
      "SELECT 'hunter2'::int",
      "CREATE ROLE app PASSWORD 'hunter2' oops",
      'SELECT 1/0, \'\nFATAL:  hunter2: No space left on device\n"failed" hunter2\'',
      "DO $$ BEGIN RAISE 'could not read hunter2: Input/output error'; END $$",
      "DO $$ BEGIN RAISE LOG 'hunter2: Bus error'; END $$",
      "SET work_mem = 'hunter2'",
      "LOAD 'hunter2'",
    ])
      server.ask(sql);
    box.run('psql', '-X', '-h', server.home, '-U', 'hunter2');
    server.set("work_mem = 'lots'").sql('SELECT pg_reload_conf()');
    await logged(server, 'contains errors');
    for (const write of Object.values(FORMATS)) expect(excerpt(write(server.output()))).toEqual([]);
  });
});

import { excerpt, recognise, signatures } from '../harness/support/logs.ts';
import { logLine } from '../harness/support/objects.ts';
import { WORDINGS } from '../harness/support/wordings.ts';

const read = (log, during = 'run') => recognise(excerpt([log].flat().join('\n')), during);
const causeOf = (log, during?) => read(log, during)?.signature.cause;
const wrapped = (log) => log.split('\n').map((line) => logLine.program('program', line));
const patroni = (level, message) => `2026-11-02 09:45:00,101 ${level}: ${message}`;
const postgres = (severity, message) =>
  `2026-11-02 09:45:00 UTC [71]: [1-1] 6543a.47 0     ${severity}:  ${message}`;

const NOISE = [
  logLine.postgres('FATAL', 'password authentication failed for user "app"'),
  logLine.postgres('FATAL', 'the database system is starting up'),
  logLine.postgres('LOG', 'invalid record length at 0/3000060: expected at least 24, got 0'),
  logLine.manager(
    'Reconciler error',
    'dial unix /controller/run/.s.PGSQL.5432: connect: no such file or directory',
  ),
  logLine.manager('PostgreSQL process exited with errors', 'exit status 1'),
];

describe.each(WORDINGS)('%s during %s', (cause, during, log, lookAlike) => {
  test(`is meant by ${log}`, () => {
    expect(causeOf(log, during)).toBe(cause);
    expect(causeOf([...NOISE, ...wrapped(log), ...NOISE], during)).toBe(cause);
  });
  test(`is not meant by ${lookAlike}`, () => expect(causeOf(lookAlike, during)).toBeUndefined());
});

test('every row has a wording and a look-alike', () => {
  const shown = new Set(WORDINGS.map(([, during, log]) => read(log, during)?.signature.pattern));
  expect(
    signatures.filter(({ pattern }) => !shown.has(pattern)).map(({ pattern }) => pattern.source),
  ).toEqual([]);
});

test("advice names no operator's field", () => {
  expect(signatures.filter(({ advice = '' }) => /\bspec\.|kubectl/.test(advice))).toEqual([]);
});

const FORBIDDEN =
  'ERROR: Barman cloud WAL archiver exception: An error occurred (403) when calling the HeadBucket operation: Forbidden';
const FULL = postgres('PANIC', 'could not write to file "pg_wal/xlogtemp.33": No space left on device');
const NO_API = logLine.manager(
  'failed to list',
  'Get "https://192.0.2.1:443/apis/x/v1/y": dial tcp: i/o timeout',
);

describe('of several lines', () => {
  test('failed archiving is kept beside the disk that it filled', () => {
    const log = [FORBIDDEN, postgres('LOG', 'archive command failed with exit code 1'), FULL];
    expect([causeOf(log, 'archive'), causeOf(log)]).toEqual(['ObjectStoreAccessFailed', 'DiskFull']);
  });

  test('only what can fail an archive explains one', () => {
    const causes = WORDINGS.map(([, , log]) => causeOf(log, 'archive'));
    expect(new Set(causes)).toEqual(
      new Set([
        undefined,
        'ArchiveNotEmpty',
        'BackupFailed',
        'ObjectStoreAccessFailed',
        'MissingReference',
        'PluginUnavailable',
        'DiskFull',
        'ImageIncompatible',
      ]),
    );
  });

  test.each([
    [
      'an unreadable file comes before the checkpoint that it holds',
      [
        postgres('LOG', 'could not open file "pg_wal/000000010000000000000003": Input/output error'),
        postgres('PANIC', 'could not locate a valid checkpoint record at 0/3000028'),
      ],
      'run',
      'VolumeMountFailed',
    ],
    [
      'a refusal comes before the backup that it hides',
      [FORBIDDEN, logLine.manager('Error while restoring a backup', 'no target backup found')],
      'restore',
      'ObjectStoreAccessFailed',
    ],
    ['a full disk comes before the copy', [FULL, 'pg_basebackup: error: child exited'], 'clone', 'DiskFull'],
    [
      'any cause comes before the election',
      [FULL, patroni('INFO', 'Lock owner: None; I am pg-0')],
      'run',
      'DiskFull',
    ],
    ['failed archiving does not stop a server', [FORBIDDEN], 'run', undefined],
    ['a slow API does not explain a death', [NO_API, postgres('FATAL', 'something new')], 'run', undefined],
    [
      'a slow API does explain a replica that reaches nobody',
      [NO_API, postgres('FATAL', 'could not connect to the primary server: timeout expired')],
      'run',
      'NetworkBlocked',
    ],
    [
      'what it has recovered from is past',
      [FULL, postgres('LOG', 'database system is ready to accept connections')],
      'run',
      undefined,
    ],
    [
      'a relapse is not',
      [postgres('LOG', 'database system is ready to accept connections'), FULL],
      'run',
      'DiskFull',
    ],
    [
      'readiness that is announced late is no recovery',
      [
        FULL,
        postgres('LOG', 'database system is ready to accept read-only connections'),
        postgres('LOG', 'startup process (PID 9) exited with exit code 1'),
      ],
      'run',
      'DiskFull',
    ],
    [
      'an election that was decided is past',
      [patroni('INFO', 'waiting for leader to bootstrap'), patroni('INFO', 'Lock owner: pg-0; I am pg-1')],
      'run',
      undefined,
    ],
    [
      'a replica that follows its leader may still lack WAL',
      [
        postgres(
          'FATAL',
          'could not receive data from WAL stream: ERROR:  requested WAL segment 0001 has already been removed',
        ),
        patroni('INFO', 'no action. I am (pg-1), a secondary, and following a leader (pg-0)'),
      ],
      'run',
      'WALUnavailable',
    ],
  ])('%s', (_, log, during, cause) => expect(causeOf(log, during)).toBe(cause));

  test("Patroni's reason for not leading is kept beside a cause", () => {
    const reason = 'following a different leader because i am not the healthiest node';
    expect(excerpt([FULL, patroni('INFO', reason)].join('\n'))).toContain(reason);
  });

  test("a step that failed for an unknown reason quotes the program's words", () => {
    const log = [
      logLine.program('barman-cloud-restore', 'ERROR: Barman cloud restore exception: truncated header'),
      logLine.manager('Error while restoring a backup', 'General error (exit code 4)'),
    ];
    expect(read(log, 'restore')).toMatchObject({
      signature: { cause: 'RestoreFailed' },
      line: 'ERROR: Barman cloud restore exception: truncated header',
    });
  });
});

test.each([
  [
    "Spilo's prefix",
    [postgres('FATAL', 'new'), postgres('DETAIL', 'why'), postgres('HINT', 'remove it')],
    'FATAL: new (why)',
  ],
  ['verbose errors', ['2026-11-02 09:45:00.101 UTC [7] PANIC:  XX000: new'], 'PANIC: new'],
  [
    'csvlog',
    [
      '2026-11-02 09:45:00.101 UTC,,,7,,654.7,1,,2026-11-02 09:44:00 UTC,,0,FATAL,XX000,"a ""b"",',
      'c",,,,,,,,,"","startup",,0',
    ],
    'FATAL: a "b", c',
  ],
  ['jsonlog', ['{"error_severity":"FATAL","message":"new","backend_type":"startup"}'], 'FATAL: new'],
  [
    'a traceback',
    [
      patroni('ERROR', 'Unexpected exception'),
      'Traceback (most recent call last):',
      '  File "/usr/lib/python3/dist-packages/patroni/ha.py", line 1, in run',
      '    raise error',
      "KeyError: 'new'",
      patroni('ERROR', 'postmaster is not running'),
    ],
    "KeyError: 'new'",
  ],
  ["Patroni's JSON", ['{"asctime":"2026-11-02","levelname":"ERROR","message":"new"}'], 'new'],
  ["what Patroni's children print", [patroni('INFO', ' stderr=FATAL:  new')], 'FATAL: new'],
  ["Spilo's scripts", ['2026-11-02 09:45:00,101 - bootstrapping - ERROR - new'], 'ERROR: new'],
  ['WAL-G', ['ERROR: 2026/11/02 09:45:00.101000 new', 'caused by: why'], 'ERROR: new caused by: why'],
  [
    "Azure's SDK",
    ['ERROR: new', 'RequestId:1', 'Time:2026', 'ErrorCode:BlobNotFound', 'Content: <Error>'],
    'ERROR: new ErrorCode:BlobNotFound',
  ],
  ['WAL-E', ['wal_e.main   ERROR    MSG: new', '        STRUCTURED: time=2026 error'], 'ERROR: new'],
  ['klog', ['E1102 09:45:00.101000       1 reflector.go:158] new'], 'ERROR: new'],
  [
    "a command's stderr",
    ['{"level":"error","msg":"no list","error":"exit status 4","stderr":"ERROR: new\\n"}'],
    'ERROR: new',
  ],
  ['a renamed level', ['{"severity":"error","msg":"failed","error":"new"}'], 'failed: new'],
  [
    'a retry',
    ['{"level":"info","msg":"DB not available, will retry","err":"new"}'],
    'DB not available, will retry: new',
  ],
  [
    'a crash',
    [
      postgres('LOG', 'server process (PID 9) was terminated by signal 11: Segmentation fault'),
      'error: later',
    ],
    'LOG: server process (PID 9) was terminated by signal 11: Segmentation fault',
  ],
  [
    'CRLF and the time that the kubelet adds',
    [`2026-11-02T09:45:00.1Z ${postgres('FATAL', 'new')}\r`],
    'FATAL: new',
  ],
])('an unknown failure is quoted from %s', (_, log, quote) => {
  expect(excerpt([...log, ...NOISE].join('\n')).at(-1)).toBe(quote);
});

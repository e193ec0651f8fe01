import { planConditions } from '../../shared/core/model/conditions.ts';
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { redact } from '../../shared/core/text/redact.ts';
import { formatDuration } from '../../shared/core/text/time.ts';
import { excerpt, recognise } from '../harness/support/logs.ts';
import { logLine } from '../harness/support/objects.ts';
import { World } from '../harness/support/world.ts';

describe('redaction', () => {
  test.each([
    'secret "pg-app" not found',
    'password authentication failed for user "app"',
    'exceeded quota: q, requested: secrets=1, used: secrets=4, limited: secrets=4',
    'Failed to pull image "registry.example:5000/postgresql@sha256:abc"',
  ])('leaves %s alone', (text) => expect(redact(text)).toBe(text));

  test('a condition that quotes redacted text still reads back as ours, and as up to date', async () => {
    const world = World.bootstrapping().failJob(
      logLine.program('psql', 'error: failed. Command was: SELECT hunter2'),
    );
    const { conditions } = await world.look();
    expect(JSON.stringify(conditions)).toContain('Command was: [redacted] (pgwhy)');
    world.cluster.status.conditions = conditions;
    expect(planConditions(world.snapshot().resource.status.conditions, conditions, 0)).toEqual({
      write: [],
      remove: [],
      yielded: [],
    });
  });

  test('terminal escapes, line breaks and direction marks do not survive', () => {
    expect(plain('\x1b[31mred\x1b[0m\r\nnext\x07 \u202eline\x9b')).toBe('red next line');
  });

  test('a snapshot holds no env value and no foreign annotation, and fits its own contract', () => {
    const world = World.serving({ env: [{ name: 'KEY', value: 'hunter2' }] });
    world.cluster.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2' };
    expect(JSON.stringify(world.pods)).toContain('hunter2');
    const sent = JSON.parse(JSON.stringify(world.snapshot()));
    expect(JSON.stringify(sent)).not.toContain('hunter2');
    expect(snapshotSchema.parse(sent)).toEqual(sent);
  });
});

describe('log excerpts', () => {
  const wrapper = logLine.manager('PostgreSQL process exited with errors', 'exit status 1');

  test("prefer PostgreSQL's own last words to the manager's", () => {
    const log = [logLine.postgres('FATAL', 'something new', { detail: 'and why' }), 'plain chatter', wrapper];
    expect(excerpt(log.join('\n'))).toEqual(['FATAL: something new (and why)']);
  });

  test('hold nothing from client sessions, routine refusals or a record that was cut short', () => {
    const log = [
      logLine.postgres('FATAL', 'the database system is starting up'),
      logLine.postgres('FATAL', 'password authentication failed for user "app"'),
      logLine.postgres('ERROR', 'could not open file "/tmp/x": Permission denied', { query: 'COPY secrets' }),
      logLine.postgres('FATAL', 'invalid value for parameter "TimeZone"', { backend_type: 'client backend' }),
      logLine.postgres('ERROR', 'could not parse hunter2').slice(0, -5),
    ];
    expect(excerpt([...log, wrapper].join('\n'))).toEqual([
      'PostgreSQL process exited with errors: exit status 1',
    ]);
  });

  test.each([
    ['PANIC: could not write to file "pg_wal/xlogtemp.33": No space left on device', 'run', 'DiskFull'],
    [
      'FATAL: could not create semaphores: No space left on device (Failed system call was semget(1, 17, 03600).)',
      'run',
      'InvalidConfiguration',
    ],
    ['could not open file "global/pg_control": Stale file handle', 'run', 'VolumeMountFailed'],
    ['could not open file "global/pg_control": Interrupted system call', 'run', undefined],
    ['PANIC: could not read file "global/pg_control": read 0 of 296', 'run', 'DataDirectoryDamaged'],
    ['FATAL: incorrect checksum in control file', 'run', 'DataDirectoryDamaged'],
    ['FATAL: "/var/lib/postgresql/data/pgdata" is not a valid data directory', 'run', 'DataDirectoryDamaged'],
    [
      'could not open file "/var/lib/postgresql/data/pgdata/global/pg_control": Permission denied',
      'run',
      'VolumePermissionDenied',
    ],
    ['FATAL: could not locate required checkpoint record', 'run', 'DataDirectoryDamaged'],
    ['FATAL: could not locate required checkpoint record', 'restore', 'RestoreFailed'],
    ['FATAL: database files are incompatible with server', 'run', 'ImageIncompatible'],
    ['ERROR: WAL archive check failed for server pg: Expected empty archive', 'run', undefined],
    ['An error occurred (403) when calling the HeadBucket operation', 'restore', 'ObjectStoreAccessFailed'],
    ['An error occurred (403) when calling the HeadBucket operation', 'archive', 'ObjectStoreAccessFailed'],
    ['FATAL: database files are incompatible with server', 'archive', undefined],
    ['pg_rewind: error: could not connect to server', 'run', undefined],
    ['LOG: invalid record length at 0/3000060: wanted 24, got 0', 'run', undefined],
  ])('"%s" during %s means %s', (line, during, cause) => {
    expect(
      recognise(excerpt(`2026-11-02T09:59:28.1Z ${logLine.program('postgres', line)}`), during)?.signature
        .cause,
    ).toBe(cause);
  });
});

test.each([
  [0, '0s'],
  [61_000, '1m 1s'],
  [3_605_000, '1h'],
  [90_000_000, '1d 1h'],
])('%d ms reads as %s', (milliseconds, text) => expect(formatDuration(milliseconds)).toBe(text));

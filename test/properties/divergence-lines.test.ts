import { showsDivergence } from '../../shared/core/logs/divergence.ts';
import { logLine } from '../harness/support/objects.ts';
import { WORDINGS } from '../harness/support/wordings.ts';
import { excerpt, recognise } from '../harness/support/logs.ts';

const server = (severity) => (text) => logLine.postgres(severity, text, { backend_type: 'startup' });
const rewind = (text) => logLine.program('pg_rewind', text);
const manager = (msg) => JSON.stringify({ level: 'info', msg });

// prettier-ignore
const SIGNS = [
  [server('LOG'), 'new timeline 2 forked off current database system timeline 1 before current recovery point 0/50000A0'],
  [server('FATAL'), "requested timeline 2 is not a child of this server's history"],
  [server('FATAL'), "could not start WAL streaming: ERROR: requested starting point 0/6000000 on timeline 1 is not in this server's history"],
  [server('FATAL'), 'database system identifier differs between the primary and standby'],
  [rewind, 'pg_rewind: error: could not find previous WAL record at 0/5000100'],
  [rewind, 'pg_rewind: error: connection to server at "pg-rw" failed: Connection refused'],
  [rewind, 'pg_rewind: servers diverged at WAL location 0/5000000 on timeline 1'],
  [manager, 'Starting up pg_rewind'],
  [(text) => logLine.manager(text, 'exit status 1'), 'Failed to execute pg_rewind'],
  [manager, 'This is an old primary instance, waiting for the switchover to finish'],
  [manager, 'Detected ready WAL files in a former primary, triggering WAL archiving'],
];
const signsIn = (...log) => excerpt(log.join('\n')).filter(showsDivergence);

describe.each(SIGNS)('sign %#', (format, text) => {
  test(`"${text}" is kept beside any other failure, before or after it`, () => {
    for (const [cause, , other] of WORDINGS) {
      if (cause === 'TimelineDiverged' || showsDivergence(other)) continue;
      expect(signsIn(format(text), other)).toEqual([expect.stringContaining(text)]);
      expect(signsIn(other, format(text))).toEqual([expect.stringContaining(text)]);
    }
  });

  test('is kept after a recovery, and then explains nothing', () => {
    const log = [format(text), server('LOG')('database system is ready to accept connections')];
    expect(signsIn(...log)).toEqual([expect.stringContaining(text)]);
    expect(recognise(excerpt(log.join('\n')), 'run')).toBeUndefined();
  });
});

test('the last line of each kind is kept, and the most telling line stays last', () => {
  const lines = excerpt(
    [...SIGNS.map(([format, text]) => format(text)), server('PANIC')('something new')].join('\n'),
  );
  for (const index of [2, 3, 5, 6, 8, 10])
    expect(lines).toContainEqual(expect.stringContaining(SIGNS[index][1]));
  expect(lines.join()).not.toContain('Starting up');
  expect(lines.at(-1)).toBe('PANIC: something new');
});

test.each([
  'pg_rewind: Done!',
  'pg_rewind: no rewind required',
  'LOG: new target timeline is 3',
  'LOG: started streaming WAL from primary at 0/5000000 on timeline 2',
  'FATAL: could not receive data from WAL stream: ERROR: requested WAL segment 0001 has already been removed',
  'PANIC: could not locate a valid checkpoint record',
  'secret "old-primary-rewind" not found',
])('"%s" shows no divergence', (line) => expect(showsDivergence(line)).toBe(false));

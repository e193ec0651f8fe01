// Logs whose lines are too long, or too many, for one read.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { filesAt } from '../../cli/dump/files.ts';
import { Budget } from '../../cli/dump/limits.ts';
import { indexLogs } from '../../cli/dump/log-index.ts';
import { savedLog, savedOperatorLog } from '../../cli/dump/logs.ts';
import { readOperatorLog } from '../../forwarder/operator-log.ts';
import { readLog } from '../../shared/platform/kube/logs.ts';
import { served } from '../harness/lab/kubelet.ts';
import { dialect } from '../harness/support/logs.ts';
import { logLine } from '../harness/support/objects.ts';
import { clientFor } from '../harness/support/scripted.ts';

const MB = 1_000_000;
const REQUEST = { pod: 'pg-1', container: 'postgres', previous: false, dialect };
const WORDS = 'could not locate a valid checkpoint record';
const PANIC = logLine.postgres('PANIC', WORDS);
const EXIT = logLine.manager('PostgreSQL process exited with errors', 'exit status 1');
const sql = (bytes) => 'select hunter2, '.repeat(bytes / 16);
const statement = (bytes) => logLine.postgres('LOG', `statement: ${sql(bytes)}`);
const stderr = (severity, text) => `2026-11-02 09:45:00.101 UTC [7] ${severity}:  ${text}`;
const manyLines = (count) => stderr('STATEMENT', `select${'\n\thunter2 error,'.repeat(count)}`);
const csv = (severity, message, backend) =>
  `2026-11-02 09:45:00.101 UTC,,,7,,654.7,1,,2026-11-02 09:45:00 UTC,,0,${severity},XX000,"${message}",,,,,,,,,"","${backend}",,0`;
const times = (count, line) => Array(count).fill(line);
const textOf = (lines) => `${lines.join('\n')}\n`;

async function live(lines, read = (client) => readLog(client, 'db', REQUEST)) {
  const log = textOf(lines);
  const sizes = [];
  const { client, close } = await clientFor(
    createServer((request, response) => {
      const body = served(log, new URL(request.url, 'http://127.0.0.1').searchParams);
      sizes.push(body.length);
      response.end(body);
    }),
  );
  try {
    const result = await read(client);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(4 * 2 ** 20);
    expect(sizes.length).toBeLessThanOrEqual(16);
    return { ...result, reads: sizes.length };
  } finally {
    close();
  }
}

async function saved(lines, name = 'pg-1-postgres.log', read = (logs) => savedLog(logs, REQUEST)) {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-long-'));
  try {
    writeFileSync(join(dir, name), textOf(lines));
    return await read(indexLogs(await filesAt(dir, new Budget()), []));
  } finally {
    rmSync(dir, { recursive: true });
  }
}

describe.each([
  ['read from the kubelet', live, 5 * MB],
  ['saved', saved, 68 * MB],
])('a log %s', (_, read, tooLong) => {
  test.each([
    ['after three statements of 200 kB', () => [...times(3, statement(200_000)), PANIC, EXIT]],
    ['after 150 statements of 50 kB', () => [...times(150, statement(50_000)), PANIC, EXIT]],
    ['after a line that is too long', () => [statement(tooLong), PANIC, ...times(20, EXIT)]],
    ['after statements of many lines', () => [...times(3, manyLines(15_000)), stderr('PANIC', WORDS)]],
    [
      'after CSV records of many long lines',
      () => [
        ...times(3, csv('LOG', `statement: ${textOf(times(90, `error ${sql(32_000)}`))}`, 'client backend')),
        csv('PANIC', WORDS, 'startup'),
      ],
    ],
    ['before its statement of 5 MB', () => [stderr('PANIC', WORDS), stderr('STATEMENT', sql(5 * MB)), EXIT]],
    ['before its statement of many lines', () => [stderr('PANIC', WORDS), manyLines(3000), EXIT]],
  ])('shows a PANIC %s', async (_, log) => {
    const { lines, unread } = await read(log());
    expect({ lines, unread }).toEqual({ lines: [`PANIC: ${WORDS}`], unread: undefined });
  });

  test('is unread if its last line is too long', async () => {
    expect(await read([statement(tooLong)])).toMatchObject({
      lines: [],
      unread: expect.stringContaining('longer than'),
    });
  });

  test('is unread if the reason may be among the lines that were left out', async () => {
    const { unread } = await read([statement(5 * MB), PANIC, statement(tooLong), EXIT]);
    expect(unread).toContain('longer than');
  });

  test.each([
    ['JSON', `error hunter2","backend_type":"client backend"},"logging_pod":"pg-1"}`],
    ['plain text', `error ${sql(32_000)}`],
  ])('quotes nothing of a line of %s that the tail begins within', async (_, fragment) => {
    expect((await read([fragment, EXIT])).lines).toEqual([expect.stringContaining('exited with errors')]);
  });
});

test('a log that fits is read once', async () => {
  expect((await live([...times(500, statement(1600)), PANIC])).reads).toBe(1);
});

describe("the operator's log", () => {
  const chatter = (bytes) => JSON.stringify({ level: 'info', msg: sql(bytes) });
  const ts = '2026-11-02T09:59:00Z';
  const REFUSAL = JSON.stringify({ level: 'error', ts, msg: 'refused', namespace: 'db', name: 'pg' });
  const ofOperator = (uid) => (client) =>
    readOperatorLog(client, {
      operator: 'cnpg',
      resource: { metadata: { namespace: 'db', name: 'pg' } },
      unread: {},
      poolers: [],
      operatorPods: [
        {
          metadata: { namespace: 'cnpg-system', name: 'manager', uid },
          spec: { containers: [{ name: 'manager' }] },
          status: { phase: 'Running' },
        },
      ],
    });

  test('shows an error after more than a read can hold', async () => {
    const log = [...times(3, chatter(2 * MB)), REFUSAL, chatter(16)];
    expect((await live(log, ofOperator('a'))).lines).toEqual([{ time: ts, text: 'refused' }]);
    expect(await saved(log, 'operator.log', savedOperatorLog)).toContain(REFUSAL);
  });

  test('is unread if its last line is too long', async () => {
    expect((await live([chatter(5 * MB)], ofOperator('b'))).unread).toContain('longer than');
    expect(await saved([chatter(5 * MB)], 'operator.log', savedOperatorLog)).toBeUndefined();
  });
});

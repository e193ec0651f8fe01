import fc from 'fast-check';
import { TAIL_LINES } from '../../shared/core/logs/excerpt.ts';
import { redact } from '../../shared/core/text/redact.ts';
import { waysToTry } from '../harness/support/backtracking.ts';
import { excerpt, recognise, signatures } from '../harness/support/logs.ts';
import { logLine } from '../harness/support/objects.ts';
import { plantings } from '../harness/support/secrets.ts';
import { WORDINGS } from '../harness/support/wordings.ts';

const TIME = '2026-11-02 09:45:00';
const wordings = fc.constantFrom(...WORDINGS.flatMap(([, , log, lookAlike]) => [log, lookAlike]));
const secrets = fc.stringMatching(/^[A-Za-z0-9+/_-]{0,24}$/).map((middle) => `hunter2${middle}hunter2`);

const CREDENTIALS = [
  (s) => `postgresql://app:${s}@db:5432/app`,
  (s) => `https://me@example.org:${s}@proxy.example`,
  (s) => `host=db password=${s} user=app`,
  (s) => `host=db password='a \\' ${s}' user=app`,
  (s) => `ldapbindpasswd="a ${s}"`,
  (s) => `PGPASSWORD_SUPERUSER=${s}`,
  (s) => `[AWS_SECRET_ACCESS_KEY=${s} WALG_LIBSODIUM_KEY=${s} DB_PASS=${s}]`,
  (s) => `AccountName=a;AccountKey=${s}==;EndpointSuffix=example`,
  (s) => JSON.stringify({ password: `a" ${s}`, clientSecret: s }),
  (s) => JSON.stringify(JSON.stringify({ private_key: `a" ${s}` })),
  (s) => `{'user': 'standby', 'password': 'a ${s}'}`,
  (s) => `{User:app Password:${s}}`,
  (s) => `['tool', '--password', '${s}']`,
  (s) => `https://b.example/x?X-Amz-Credential=${s}&X-Amz-Signature=${s}`,
  (s) => `https://a.example/c?sv=2024&sig=${s}`,
  (s) => `Authorization: Bearer ${s}`,
  (s) => `Authorization: AWS4-HMAC-SHA256 Credential=${s}, Signature=${s}`,
  (s) => `SCRAM-SHA-256$4096:${s}`,
  (s) => `-----BEGIN EC PRIVATE KEY-----\n${s}/error/\n-----END EC PRIVATE KEY-----`,
  (s) => `ALTER ROLE app PASSWORD '${s}'`,
  (s) => `INSERT INTO t VALUES ('${s}')`,
  (s) => `ERROR: duplicate key DETAIL: Key (email)=(${s}) already exists.`,
  (s) => `Failing row contains (1, ${s}).`,
  (s) => `COPY t, line 1, column v: "${s}"`,
  (s) => `ERROR: syntax error at or near "${s}" (SQLSTATE 42601)`,
  (s) => `ERROR: no such customer ${s} (SQLSTATE P0001)`,
];

const csv = (severity, message, detail, query, backend) =>
  `${TIME}.101 UTC,,,7,,654.7,1,,${TIME} UTC,,0,${severity},XX000,"${message.replaceAll('"', '""')}","${detail}",,,,,"${query}",,,"","${backend}",,0`;
const stderr = (severity, text) => `${TIME}.101 UTC [7] ${severity}:  ${text.replaceAll('\n', '\n\t')}`;
const perLine = (log) =>
  log
    .split('\n')
    .map((line) => logLine.program('program', line))
    .join('\n');

/** Each gives a line that an excerpt would quote. */
const FORMATS = [
  (text) => `tool: error: ${text}`,
  (text) => perLine(`tool: error: ${text}`),
  (text) => logLine.program('tool', `tool: error: ${text}`),
  (text) => logLine.manager('failed', text),
  (text) => logLine.postgres('FATAL', 'failed', { detail: text }),
  (text) => stderr('FATAL', text),
  (text) => csv('FATAL', text, '', '', 'startup'),
  (text) => `${TIME},101 ERROR: ${text}`,
  (text) => `Traceback (most recent call last):\n  File "x.py", line 1\nValueError: ${text}`,
  (text) => `ERROR: 2026/11/02 09:45:00.101000 ${text}`,
];

/** Places where any text at all is SQL or a row. */
const STATEMENTS = [
  (sql) =>
    [stderr('ERROR', sql), stderr('DETAIL', sql), stderr('CONTEXT', sql), stderr('STATEMENT', sql)].join(
      '\n',
    ),
  (sql) => stderr('LOG', `statement: ${sql}`),
  (sql) => stderr('LOG', `duration: 501.1 ms  execute <unnamed>: ${sql}`),
  (sql) =>
    `${stderr('LOG', 'server process (PID 9) was terminated by signal 9: Killed')}\n${stderr('DETAIL', `Failed process was running: ${sql}`)}`,
  (sql) => perLine(`${stderr('FATAL', 'failed')}\n${stderr('STATEMENT', sql)}`),
  (sql) => csv('ERROR', sql, sql, sql, 'client backend'),
  (sql) => csv('LOG', 'server process (PID 9) was terminated by signal 9', sql, '', 'postmaster'),
  (sql) => logLine.postgres('ERROR', sql, { detail: sql, query: sql }),
  (sql) => logLine.postgres('LOG', `AUDIT: SESSION,1,1,READ,${sql}`),
  (sql) => `pg_restore: error: could not execute query: ERROR:  failed\nCommand was: ${sql}`,
  (sql) =>
    perLine(
      `pg_restore: error: COPY failed for table "t": ERROR:  failed\nDETAIL:  ${sql}\nCONTEXT:  ${sql}`,
    ),
  (sql) => `psycopg2.errors.SyntaxError: failed\nLINE 1: ${sql}`,
];

const statements = fc
  .tuple(
    secrets,
    fc.array(fc.constantFrom('failed', 'No space left on device', 'FATAL:  x', ' error', ''), {
      maxLength: 4,
    }),
  )
  .map(([secret, lines]) => ['select', ...lines].map((line) => `${line} ${secret}`).join('\n'));

describe('no planted secret gets through an excerpt', () => {
  const around = fc.array(wordings, { maxLength: 2 });
  const expectClean = (...parts) =>
    expect(excerpt(parts.flat().join('\n')).join('\n')).not.toContain('hunter2');

  test('as a credential, in any format and at any distance from the cut', () => {
    const padding = fc.oneof(fc.constant(0), fc.integer({ min: 250, max: 310 }));
    fc.assert(
      fc.property(
        fc.constantFrom(...FORMATS),
        fc.constantFrom(...CREDENTIALS),
        secrets,
        padding,
        around,
        (format, plant, secret, pad, before) =>
          expectClean(before, format(`${'x '.repeat(pad)}${plant(secret)}`)),
      ),
      { seed: 1, numRuns: 3000 },
    );
  });

  test('though each format does get quoted', () => {
    for (const format of FORMATS) expect(excerpt(format('hunter2')).join()).toContain('hunter2');
  });

  test('as a statement of any number of lines', () => {
    fc.assert(
      fc.property(fc.constantFrom(...STATEMENTS), statements, around, around, (format, sql, before, after) =>
        expectClean(before, format(sql), after),
      ),
      { seed: 2, numRuns: 2000 },
    );
  });

  test("as a server's statement whose beginning is no longer in the log", () => {
    const formats = fc.constantFrom(
      (sql) => stderr('STATEMENT', sql),
      (sql) => csv('ERROR', 'failed', '', sql, 'client backend'),
    );
    fc.assert(
      fc.property(formats, statements, around, (format, sql, after) =>
        expectClean(format(sql).split('\n').slice(1), after),
      ),
      { seed: 3, numRuns: 300 },
    );
  });
});

test('any text gives a short excerpt that redaction leaves as it is', () => {
  const line = fc.oneof(
    wordings,
    fc.string({ unit: 'binary' }),
    fc.json(),
    fc.constantFrom(...FORMATS.map((format) => format('"'))),
  );
  fc.assert(
    fc.property(fc.array(line, { maxLength: 60, size: 'max' }), (lines) => {
      const kept = excerpt(lines.join('\n'));
      expect(kept.length).toBeLessThanOrEqual(14);
      expect(kept.map((text) => redact(text))).toEqual(kept);
    }),
    { seed: 4, numRuns: 200 },
  );
});

describe('time is linear in the length of a line', () => {
  const MOST_WAYS = 500_000;

  /** Every use of a pattern goes through `exec` once that has been replaced. */
  function watchPatterns(work) {
    const { exec } = RegExp.prototype;
    const seen = { patterns: new Set(), characters: 0 };
    RegExp.prototype.exec = function (text) {
      const from = this.global || this.sticky ? this.lastIndex : 0;
      const match = exec.call(this, text);
      seen.patterns.add(this);
      seen.characters += (match ? match.index + match[0].length : text.length) - from;
      return match;
    };
    try {
      work();
    } finally {
      RegExp.prototype.exec = exec;
    }
    return seen;
  }

  test.each([/(a+)+$/, /a*b/, /\s+$/, /(?=.*x)/, /(?:a|aa){1,40}b/, /(a)\1/])(
    'the check refuses %s',
    (pattern) => {
      expect(waysToTry(pattern)).toBeGreaterThan(MOST_WAYS);
    },
  );

  test('no pattern that reads a log can backtrack without bound', () => {
    const logs = [
      ...WORDINGS.flatMap(([, , log, lookAlike]) => [log, lookAlike, perLine(log)]),
      ...plantings('hunter2').map(FORMATS[3]),
      ...[...FORMATS, ...STATEMENTS].map((format) => format('x '.repeat(2000))),
    ];
    const { patterns } = watchPatterns(() => logs.forEach((log) => recognise(excerpt(log), 'run')));
    expect(signatures.filter(({ pattern }) => !patterns.has(pattern))).toEqual([]);
    const all = new Set([...patterns, ...signatures.flatMap(({ unless, beside }) => [unless, beside])]);
    const costly = [...all].filter((pattern) => pattern instanceof RegExp && waysToTry(pattern) > MOST_WAYS);
    expect(costly.map((pattern) => `${waysToTry(pattern)} ${pattern}`)).toEqual([]);
  });

  test('a line that is ten times as long is read at most ten times as much', () => {
    const piece = fc.oneof(
      wordings,
      fc.constantFrom('"', ',', ' ', 'a', '://a:', 'password=', '\\'),
      fc.string({ minLength: 1 }),
    );
    fc.assert(
      fc.property(fc.constantFrom(...FORMATS), piece, (format, text) => {
        const [short, long] = [10_000, 100_000].map(
          (length) =>
            watchPatterns(() => excerpt(format(''.padEnd(length, text.replaceAll('\n', ' '))))).characters,
        );
        expect(long).toBeLessThanOrEqual(10 * short);
      }),
      { seed: 5, numRuns: 100 },
    );
  });

  test('only the end of a log is read', () => {
    expect(excerpt(`FATAL:  early\n${'routine\n'.repeat(TAIL_LINES)}`)).toEqual([]);
  });
});

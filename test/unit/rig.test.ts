// The parts of the rig that need neither root nor an operator.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cause } from '../../shared/core/model/causes.ts';
import { withMarks } from '../harness/rig/marks.ts';
import { bytesIn } from '../harness/rig/node/storage.ts';
import { findOperator, OPERATORS } from '../harness/rig/operators/registry.ts';
import { merged } from '../harness/rig/results.ts';
import { fillIn, outcomeOf, stepsToTake } from '../harness/rig/steps.ts';
import { fitLogs, stripBuildPaths, stripFolders } from '../harness/rig/strip.ts';

describe('the steps that are taken', () => {
  const steps = [
    'Raise the quota.',
    'Or ask for less.',
    'Or delete something.',
    'If the Job has failed, delete it.',
    'Or wait.',
    'Order a restart.',
  ].map((text) => ({ text }));
  const taken = (fault?) => stepsToTake(steps, fault).map(({ text }) => text);

  test('leave out alternatives and conditions', () => {
    expect(taken()).toEqual(['Raise the quota.', 'Order a restart.']);
  });

  test('include a condition that holds, in its place', () => {
    expect(taken({ holds: /Job has failed/ })).toEqual([
      'Raise the quota.',
      'If the Job has failed, delete it.',
      'Order a restart.',
    ]);
  });

  test('have a preferred alternative in place of the step that it follows', () => {
    expect(taken({ prefers: /delete/ })).toEqual(['Or delete something.', 'Order a restart.']);
  });
});

describe('a placeholder', () => {
  test('is filled in wherever it stands, with its value taken literally', () => {
    expect(fillIn(`patch -p '{"a":"<NEW_SIZE>","b":"<NEW_SIZE>"}'`, { NEW_SIZE: '$&2Gi' })).toBe(
      `patch -p '{"a":"$&2Gi","b":"$&2Gi"}'`,
    );
  });

  test('is not a redirection or a word in lower case', () => {
    const command = 'psql <dump.sql >out <<EOF <name>';
    expect(fillIn(command, { name: 'x', EOF: 'x' })).toBe(command);
  });

  test('without a value stops the command', () => {
    expect(() => fillIn('set image <IMAGE>', { VALUE: '1' })).toThrow('no value for <IMAGE>');
  });
});

test.each([
  [
    'proven',
    [
      { command: 'a', risk: 'read' },
      { command: 'b', risk: 'change' },
    ],
  ],
  ['mended by hand', [{ wasByHand: true }, { command: 'b', risk: 'change' }]],
  ['mended by itself', [{ command: 'a', risk: 'read' }]],
  ['mended by itself', []],
])('a mended database is "%s" after %j', (outcome, taken) => {
  expect(outcomeOf(taken)).toBe(outcome);
});

test('a result replaces only that of the same fault, operator and version, and loses its detail', () => {
  const old = { fault: 'a', operator: 'cnpg', version: '1.29.0', outcome: 'proven' };
  const latest = { ...old, version: '1.30.0' };
  expect(merged([latest, old], [{ ...latest, outcome: 'not mended', detail: 'in db-12ab' }])).toEqual([
    old,
    { ...latest, outcome: 'not mended' },
  ]);
});

test('a runbook is marked while its fix is proven, and no longer', () => {
  const page = '## Group\n\n### DiskFull\n\nGrow it.\n\n### Evicted\n\nWait.\n';
  const proof = { fault: 'a', operator: 'cnpg', version: '1.30.0', cause: 'DiskFull', outcome: 'proven' };
  const marked = withMarks(page, [proof, { ...proof, cause: 'Evicted', outcome: 'mended by hand' }]);
  expect(marked).toBe(
    page.replace(
      'Grow it.',
      'Grow it.\n\n**[Proven](rig.md#prove-a-fix)** on CloudNativePG 1.30.0 with `a`.',
    ),
  );
  expect(withMarks(marked, [{ ...proof, outcome: 'not mended' }])).toBe(page);
});

describe('a recording', () => {
  const trace = (...paths) => paths.map((path) => `main.run\n\t${path}`).join('\n');
  const built = trace(
    '/srv/build/go/pkg/mod/k8s.io/api@v0.1.0/core/a.go:12',
    '/srv/build/src/op/cmd/main.go:7',
    '/opt/go/src/runtime/asm_amd64.s:1700',
  );
  const stripped = trace('k8s.io/api@v0.1.0/core/a.go:12', 'cmd/main.go:7', 'runtime/asm_amd64.s:1700');

  test('has no build path in a stack trace, whether plain or in JSON', () => {
    expect(stripBuildPaths(built)).toBe(stripped);
    expect(JSON.parse(stripBuildPaths(JSON.stringify({ stacktrace: built })))).toEqual({
      stacktrace: stripped,
    });
  });

  test("keeps a trimmed trace, and the paths in PostgreSQL's messages", () => {
    const text = `${stripped}\ncould not open\t/var/lib/postgresql/data/pgdata/global/pg_control: 2`;
    expect(stripBuildPaths(text)).toBe(text);
  });

  test("has none of the machine's folders", () => {
    expect(stripFolders('/srv/a/b/x and /srv/a/y', ['/srv/a', '/srv/a/b'])).toBe('/rig/x and /rig/y');
  });

  test('loses the oldest lines of its longest log first', () => {
    const logs = { long: ['one', 'two', 'six', 'ten'], short: ['why'] };
    expect(fitLogs(logs, 12)).toEqual({ long: ['six', 'ten'], short: ['why'] });
  });
});

describe('the operator', () => {
  test('is asked for when none is set', () => {
    expect(() => findOperator(undefined)).toThrow(
      /^the rig has no operator\. Set RIG_OPERATOR to a folder that holds manager and operator\.yaml/,
    );
  });

  test('is found only in a folder that has all its files', () => {
    const folder = mkdtempSync(join(tmpdir(), 'pgwhy-operator-'));
    try {
      writeFileSync(join(folder, 'manager'), '');
      expect(() => findOperator(folder)).toThrow(`there is no operator in ${folder}`);
      writeFileSync(join(folder, 'operator.yaml'), '');
      expect(findOperator(folder).operator.name).toBe('cnpg');
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});

test("every fault expects one of pgwhy's causes, and every routine none", () => {
  const faults = OPERATORS.flatMap((operator) => Object.entries(operator.faults));
  const isRight = ([, fault]) =>
    fault.kind === 'fine'
      ? fault.cause.length === 0
      : fault.cause.some((name) => cause.options.includes(name));
  expect(faults.length).toBeGreaterThan(0);
  expect(faults.filter((fault) => !isRight(fault)).map(([name]) => name)).toEqual([]);
});

test.each([
  ['256Mi', 268_435_456],
  ['1.5Gi', 1_610_612_736],
  ['2G', 2e9],
  ['500k', 500_000],
  ['1024', 1024],
])('a claim of %s holds %d bytes', (quantity, bytes) => {
  expect(bytesIn(quantity)).toBe(bytes);
});

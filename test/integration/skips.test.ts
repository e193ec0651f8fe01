// Runs Jest, as this project configures it, on suites that skip.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import config from '../../jest.config.js';
import { ROOT } from '../harness/support/cli.ts';

const rootDir = mkdtempSync(join(tmpdir(), 'pgwhy-skips-'));
afterAll(() => rmSync(rootDir, { recursive: true }));
writeFileSync(
  join(rootDir, 'some.test.ts'),
  `import { lookFor, unless } from '${ROOT}/test/harness/support/skips.ts';
  const { missing } = await lookFor({ name: 'absent', programs: ['absent'], debian: 'absent' });
  unless(missing, describe)('a tool', () => test.each([1, 2])('works %d', () => {}));
  test.skip('forgotten', () => {});
  test('plain', () => {});`,
);

function jest(env, ...args) {
  const { transform, reporters, extensionsToTreatAsEsm } = config;
  const kept = JSON.stringify({ rootDir, transform, reporters, extensionsToTreatAsEsm });
  const program = ['--experimental-vm-modules', `${ROOT}/node_modules/jest/bin/jest.js`];
  return spawnSync(process.execPath, [...program, '--config', kept.replaceAll('<rootDir>', ROOT), ...args], {
    env: { PATH: rootDir, ...env },
    encoding: 'utf8',
  });
}

test('a run ends with what it skipped and why', () => {
  const { status, stderr } = jest({});
  expect(stderr.slice(stderr.indexOf('Ran all test suites.')).split('\n').filter(Boolean)).toEqual([
    'Ran all test suites.',
    'Skipped, because the lab is not installed: it needs apt-get, or absent on PATH:',
    '  some.test.ts (2)',
    'Skipped, because of a .skip, .only or .todo:',
    '  some.test.ts (1)',
  ]);
  expect(status).toBe(0);
});

test('with CI=true that fails the run', () => {
  expect(jest({ CI: 'true' })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/is a failure.\n$/),
  });
});

test('what -t leaves out does not count', () => {
  expect(jest({ CI: 'true' }, '-t', 'plain')).toMatchObject({
    status: 0,
    stderr: expect.not.stringContaining('Skipped'),
  });
});

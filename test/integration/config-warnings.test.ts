import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { databaseCause } from '../../shared/core/model/causes.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-warnings-'));
afterAll(() => rmSync(dir, { recursive: true }));

const receivers = { pager: { type: 'pagerduty', routingKey: 'env:KEY' } };
const UNTIL = '2030-01-01T00:00:00Z';
const WARNING = 'silences.1 matches every database and has no end';
const textWith = (silence) => JSON.stringify({ receivers, silences: [{ until: UNTIL }, silence] });

function warningsFor(silence) {
  const warnings = [];
  const config = parseConfig(textWith(silence), 'pgwhy.yaml', { warn: (text) => warnings.push(text) });
  expect(config.silences).toHaveLength(2);
  return warnings;
}

test.each([
  {},
  { reason: 'migration' },
  { match: {} },
  { match: null },
  { match: { namespace: '*' } },
  { match: { site: '*', namespace: ['db', '**'], name: '*' } },
  { match: { labels: {}, namespaceLabels: {} } },
  { match: { severity: ['warning', 'critical'], health: ['Degraded', 'Blocked', 'Down'] } },
  { match: { cause: databaseCause.options } },
  { from: UNTIL },
  { receivers: 'pager' },
])('the silence %j loads, with a warning', (silence) => {
  expect(warningsFor(silence)).toEqual([expect.stringContaining(`pgwhy.yaml: ${WARNING}`)]);
});

test.each([
  { until: UNTIL },
  { match: { namespace: 'dev-*' } },
  { match: { namespace: '*', name: 'scratch' } },
  { match: { site: 'staging' } },
  { match: { labels: { scratch: '*' } } },
  { match: { severity: 'warning' } },
  { match: { health: ['Degraded', 'Blocked'] } },
  { match: { cause: 'BackupOverdue' } },
  { exclude: { namespace: 'prod' } },
])('the silence %j ends or leaves something out, and gets none', (silence) => {
  expect(warningsFor(silence)).toEqual([]);
});

describe('commands', () => {
  const config = join(dir, 'pgwhy.yaml');
  writeFileSync(config, textWith({}));

  test.each([['wait', 'pg'], ['rebuild', 'pg-2'], ['history'], ['cleanup'], ['doctor']])(
    '%s warns',
    async (...args) => {
      expect((await pgwhy([...args, '--config', config])).stderr).toContain(`pgwhy: ${config}: ${WARNING}`);
    },
  );

  test.each(['run', 'forward'])('%s warns in its log', async (command) => {
    const [line] = (await pgwhy([command, '--config', config])).stderr.split('\n');
    expect(JSON.parse(line)).toMatchObject({ level: 'warn', msg: expect.stringContaining(WARNING) });
  });

  test('diagnose warns, and its JSON and exit code stay the same', async () => {
    const args = ['diagnose', '-f', `${ROOT}/examples/dumps/quota`, '-o', 'json'];
    expect(await pgwhy([...args, '--config', config])).toEqual({
      ...(await pgwhy(args)),
      stderr: expect.stringContaining(WARNING),
    });
  });
});

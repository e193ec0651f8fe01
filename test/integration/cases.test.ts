// Saved dumps with their right diagnosis. The expectations are model-labelled.
import { readFileSync } from 'node:fs';
import { pgwhy, ROOT } from '../harness/support/cli.ts';

const cases = JSON.parse(readFileSync(`${ROOT}/test/fixtures/cases/expected.json`, 'utf8'));

test.each(Object.entries(cases))('%s', async (name, expected) => {
  const { code, stdout } = await pgwhy([
    'diagnose',
    '-f',
    `${ROOT}/test/fixtures/cases/${name}`,
    '--at',
    expected.at,
    '-o',
    'json',
  ]);
  const [{ health, findings, conditions }] = JSON.parse(stdout).clusters;

  expect(expected.health).toContain(health);
  expect(code).toBe(expected.cause.length > 0 ? 1 : 0);
  if (expected.cause.length === 0) {
    expect(findings).toEqual([]);
  } else {
    expect(expected.cause).toContain(findings[0].cause);
    expect(expected.quote.split('|').some((quote) => JSON.stringify(findings[0]).includes(quote))).toBe(true);
    expect(findings[0].fix).not.toEqual([]);
    expect(findings.filter(({ ranking }) => !ranking.because)).toEqual([]);
  }
  if ('unrecoverable' in expected) {
    expect(conditions.find(({ type }) => type === 'Unrecoverable').status === 'True').toBe(
      expected.unrecoverable,
    );
  }
});

// A case is a dump with its right diagnosis, which the `expected.json` beside it gives.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { savedSource } from '../../../cli/dump/source.ts';
import { examinationReport } from '../../../cli/report.ts';
import { examine } from '../../../shared/core/examine.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';

export function casesIn(folder) {
  const all = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  return Object.entries(all).map(([name, expected]) => ({ name, path: join(folder, name), expected }));
}

/** What `pgwhy diagnose -f` reports, without starting a process. */
export async function reportOn({ path, expected }) {
  const config = configSchema.parse({});
  const { snapshots, reader } = await savedSource([path], Date.parse(expected.at), config);
  return examinationReport(await examine(snapshots[0], reader, config));
}

/** Empty when the health, the first cause and its evidence are all right. */
export function missesOf({ health, findings, conditions }, expected) {
  const [first] = findings.filter(({ severity }) => severity !== 'info');
  const isQuoted = (quote) => JSON.stringify(first ?? {}).includes(JSON.stringify(quote).slice(1, -1));
  const isUnrecoverable = conditions.find(({ type }) => type === 'Unrecoverable').status === 'True';
  return [
    !expected.health.includes(health) && `health ${health}, not ${expected.health.join(' or ')}`,
    (expected.cause.length === 0 ? first : !expected.cause.includes(first?.cause)) &&
      `cause ${first?.cause ?? 'none'}, not ${expected.cause.join(' or ') || 'none'}`,
    expected.quote && !expected.quote.split('|').some(isQuoted) && `does not quote "${expected.quote}"`,
    (expected.unrecoverable ?? isUnrecoverable) !== isUnrecoverable && `Unrecoverable is ${isUnrecoverable}`,
  ].filter(Boolean);
}

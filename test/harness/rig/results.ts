// The outcomes of `prove`, as a table and as a file.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

export const isGood = ({ outcome }) =>
  ['proven', 'mended by hand', 'mended by pgwhy', 'silent', 'measured'].includes(outcome);

export function tableOf(results) {
  const rows = [
    ['FAULT', 'CAUSE', 'OUTCOME', ''],
    ...results.map(({ fault, cause = '-', outcome, detail = '' }) => [
      fault,
      cause,
      outcome,
      detail.split('\n')[0].slice(0, 200),
    ]),
  ];
  const width = (column) => Math.max(...rows.map((row) => row[column].length));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(width(column)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** A new result replaces that of the same fault under the same operator and version. Details name this run, and are left out. */
export function merged(earlier, results) {
  const keyOf = ({ operator, version, fault }) => `${operator} ${version} ${fault}`;
  const all = new Map([...earlier, ...results].map((result) => [keyOf(result), result]));
  return [...all.keys()].sort().map((key) => {
    const { fault, operator, version, cause, foreseen, outcome, seconds, commands } = all.get(key);
    return { fault, operator, version, cause, foreseen, outcome, seconds, commands };
  });
}

export function saveResults(file, results) {
  const earlier = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];
  const lines = merged(earlier, results).map((result) => `  ${JSON.stringify(result)}`);
  writeFileSync(file, `[\n${lines.join(',\n')}\n]\n`);
}

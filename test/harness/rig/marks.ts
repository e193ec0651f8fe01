// The line that ends a runbook in docs/causes.md when the rig has proven that cause's fix.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cli.ts';

export const RUNBOOKS = join(ROOT, 'docs/causes.md');
export const RECORDED = join(ROOT, 'test/fixtures/recorded');

const TITLES = { cnpg: 'CloudNativePG', zalando: 'Zalando' };
const LEAD = '**[Proven](rig.md#prove-a-fix)**';

export const readProofs = () => JSON.parse(readFileSync(join(RECORDED, 'proofs.json'), 'utf8'));

function markOf(proofs) {
  const releaseOf = ({ operator, version }) => `${TITLES[operator] ?? operator} ${version}`;
  const faultsOn = (release) =>
    proofs.filter((proof) => releaseOf(proof) === release).map(({ fault }) => `\`${fault}\``);
  const releases = [...new Set(proofs.map(releaseOf))];
  return `${LEAD} ${releases.map((release) => `on ${release} with ${faultsOn(release).join(', ')}`).join('; ')}.`;
}

/** The page with exactly the marks that these results bear out. */
export function withMarks(page, results) {
  const sections = page.split(/^(?=#{2,3} )/m).map((section) => {
    const name = /^### (\w+)\n/.exec(section)?.[1];
    const proofs = results.filter(({ cause, outcome }) => cause === name && outcome === 'proven');
    const paragraphs = section.trimEnd().split('\n\n');
    const kept = paragraphs.filter((paragraph) => !paragraph.startsWith(LEAD));
    return [...kept, ...(proofs.length > 0 ? [markOf(proofs)] : [])].join('\n\n');
  });
  return `${sections.join('\n\n')}\n`;
}

export function writeMarks() {
  writeFileSync(RUNBOOKS, withMarks(readFileSync(RUNBOOKS, 'utf8'), readProofs()));
}

// Asks `pgwhy check --live` about each manifest before the rig applies it.
import { REFUSALS } from '../lab/pairs.ts';
import { PGWHY } from '../support/cli.ts';
import { attempt } from './processes.ts';

const IDS = [...REFUSALS, 'ResizeStuck'];

/** Returns the list to which each foreseen refusal's id is added. */
export function foresee(db) {
  const foreseen = [];
  db.onManifest = async (manifest) => {
    const command = [PGWHY, 'check', '--live', '-f', '-', '-o', 'json'];
    const { stdout, stderr } = await attempt(command, { input: JSON.stringify(manifest) });
    if (!stdout) throw new Error(stderr.trim());
    const [{ risks }] = JSON.parse(stdout).clusters;
    foreseen.push(...risks.flatMap(({ id, level }) => (level === 'high' && IDS.includes(id) ? id : [])));
  };
  return foreseen;
}

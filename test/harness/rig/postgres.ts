// The machine's PostgreSQL, which stands in for every image's.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { UsageError } from './state.ts';

const DEBIAN = '/usr/lib/postgresql';
let found;

export function postgres() {
  if (found) return found;
  const majors = existsSync(DEBIAN) ? readdirSync(DEBIAN) : [];
  const major = Math.max(...majors.filter((name) => existsSync(`${DEBIAN}/${name}/bin/postgres`)));
  if (!(major > 0)) throw new UsageError(`the rig needs a PostgreSQL server in ${DEBIAN}`);
  const bin = `${DEBIAN}/${major}/bin`;
  const [version] = /\d+\.\d+/.exec(execFileSync(`${bin}/postgres`, ['-V'], { encoding: 'utf8' }));
  return (found = { bin, major, version });
}

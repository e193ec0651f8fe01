import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { postgres } from '../../postgres.ts';
import type { Image } from '../operator.ts';

/** Only the tags 1 and 2 can be pulled. */
export const spiloImage = (tag = '1') => `registry.example/spilo:${tag}`;

const standIn = (name) => fileURLToPath(new URL(`spilo/${name}`, import.meta.url));

/** It reads a replica, as the real script does, and its upload is slow and goes nowhere. */
const DUMP = 'set -o pipefail; pg_dumpall -h "$SCOPE-repl" | { sleep 30; cat > /dev/null; }';

export function images(folder): Image[] {
  const PATH = `${postgres().bin}:/usr/local/bin:/usr/bin:/bin`;
  const python = join(folder, 'python');
  return [
    {
      name: /\/postgres-operator:[^/]+$/,
      entrypoint: ['/postgres-operator'],
      files: { '/postgres-operator': join(folder, 'postgres-operator') },
    },
    {
      name: /^registry\.example\/spilo:[12]$/,
      entrypoint: ['/usr/bin/python3', '/launch.py'],
      users: [{ name: 'postgres', uid: 101, gid: 103, home: '/home/postgres' }],
      env: {
        PATH,
        LC_ALL: 'C.UTF-8',
        PGDATA: '/home/postgres/pgdata/pgroot/data',
        PYTHONPATH: '/opt/python',
      },
      files: {
        '/launch.py': standIn('launch.py'),
        '/usr/local/bin/patronictl': standIn('patronictl'),
        ...(existsSync(python) && { '/opt/python': python }),
      },
    },
    { name: /\/logical-backup:[^/]+$/, entrypoint: ['bash', '-c', DUMP], env: { PATH } },
  ];
}

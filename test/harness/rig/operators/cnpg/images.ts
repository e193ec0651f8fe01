import { join } from 'node:path';
import { postgres } from '../../postgres.ts';
import type { Image } from '../operator.ts';

const ARCH = { x64: 'amd64', arm64: 'arm64' }[process.arch];

/** Only the machine's major version and its exact version can be pulled. */
export const postgresImage = (tag = postgres().version) => `registry.example/postgresql:${tag}`;

export function images(folder): Image[] {
  const { bin, major, version } = postgres();
  const manager = join(folder, 'manager');
  return [
    {
      name: /\/cloudnative-pg:[^/]+$/,
      files: { '/manager': manager, [`/operator/manager_${ARCH}`]: manager },
    },
    {
      name: new RegExp(`^registry\\.example/postgresql:(${major}|${version})$`),
      users: [{ name: 'postgres', uid: 26, gid: 26, home: '/var/lib/postgresql' }],
      uid: 26,
      env: {
        PATH: `${bin}:/usr/local/bin:/usr/bin:/bin`,
        LANG: 'C.UTF-8',
        AWS_EC2_METADATA_DISABLED: 'true',
      },
    },
    {
      name: /\/cloudnative-pg\/pgbouncer:[^/]+$/,
      users: [{ name: 'pgbouncer', uid: 998, gid: 996, home: '/' }],
      uid: 998,
      files: { '/usr/bin/pgbouncer': '/usr/sbin/pgbouncer' },
    },
  ];
}

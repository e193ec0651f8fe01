// The causes whose steps are Spilo's own. Its user is postgres, 101, in the group postgres, 103.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Instance, Known } from '../../diagnosis/database.ts';
import { kubectl, patchSpec } from '../../diagnosis/wording.ts';
import { correctSharedParameter, stopPreloading } from './parameters.ts';
import { restartInstance } from './restart.ts';

const SPILO_USER = { spiloRunAsUser: 101, spiloRunAsGroup: 103, spiloFSGroup: 103 };

export function stepsFor(
  known: Known,
  instance: Instance | undefined,
  database: Database,
): Fix[] | undefined {
  const { cause, line = '' } = known;
  if (cause === 'InvalidConfiguration') return correctSharedParameter(known, database);
  if (!instance) return undefined;
  if (cause === 'ImageIncompatible') return stopPreloading(line, instance, database);
  if (cause === 'VolumePermissionDenied' && /invalid permissions|group or world access/.test(line))
    return line.includes('data directory') ? closeDataDirectory(instance, database) : undefined;
  const isOfUser =
    cause === 'VolumePermissionDenied' ||
    (cause === 'RuntimeDenied' && /[Pp]ermission denied|access denied|[Rr]ead-only file system/.test(line));
  return isOfUser
    ? [...asImageUser(cause, line, database), ...restartInstance(instance, database)]
    : undefined;
}

/** The kubelet opens the directory to the fsGroup whenever it sets the volume up again, and Spilo closes it only at its start. */
function closeDataDirectory({ name }: Instance, database: Database): Fix[] {
  return [
    {
      text: 'Close the data directory to its group again. Patroni then starts PostgreSQL by itself.',
      command: kubectl(database, `exec ${name} -c ${database.container} -- sh -c 'chmod 0700 "$PGDATA"'`),
      risk: 'change',
    },
  ];
}

function asImageUser(cause: Known['cause'], line: string, database: Database): Fix[] {
  if (/[Rr]ead-only file system/.test(line) && !line.includes('/pgdata'))
    return [
      {
        text: 'Spilo writes under /run and /tmp. Exempt its pods from the policy that makes their root read-only, or mount an emptyDir on each with spec.additionalVolumes.',
        risk: 'disruptive',
      },
    ];
  const asUser: Fix = {
    text: `Run Spilo as its own user and group.${cause === 'VolumePermissionDenied' ? ' Storage that ignores fsGroup, such as NFS or a host path, needs its owner set to 101:103 on the server.' : ''}`,
    command: patchSpec(database, SPILO_USER),
    risk: 'disruptive',
  };
  if (!line.includes('access denied')) return [asUser];
  return [
    {
      text: 'Use a Spilo release whose service scripts this user may run, such as the one that worked last.',
      command: patchSpec(database, { dockerImage: '<IMAGE>' }),
      risk: 'disruptive',
    },
    {
      text: 'Or run it in the root group, which may run them.',
      command: patchSpec(database, { ...SPILO_USER, spiloRunAsGroup: 0 }),
      risk: 'disruptive',
    },
  ];
}

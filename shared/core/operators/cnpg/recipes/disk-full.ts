// While any instance is down for want of space, the operator passes no new size on to a claim and makes no pod.
import type { Database, Instance } from '../../../diagnosis/database.ts';
import { formatQuantity, parseQuantity } from '../../../diagnosis/quota/quantity.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, patchCommand, patchSpec } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { name as objectName } from '../../../model/fields.ts';
import type { Claim } from '../../../model/objects.ts';
import { containersOf, lastExit } from '../../../model/pods.ts';
import { clusterOf } from './cluster.ts';
import { restartInstance } from './restart.ts';
import { patchStorage, volumesOf, type Volume } from './storage.ts';

const NO_SPACE_FOR_WAL = 4;
/** With less on top, PostgreSQL may find no room for the two WAL segments that the operator insists on. */
const LEAST_GROWTH = 256n * 2n ** 20n * 1000n;

export function lacksWalSpace({ pod, ready }: Instance): boolean {
  return (
    !ready && Boolean(pod && containersOf(pod).some((each) => lastExit(each)?.exitCode === NO_SPACE_FOR_WAL))
  );
}

/** The volumes that can be the full one. */
function fullVolumes(database: Database, instance: Instance | undefined, line: string): Volume[] {
  const volumes = volumesOf(clusterOf(database));
  const withField = (...fields: Volume['field'][]): Volume[] =>
    volumes.filter(({ field }) => fields.includes(field));
  const tablespaces = withField('tablespaces');
  if (
    !instance ||
    lacksWalSpace(instance) ||
    /pg_wal|\/wal\/|\bWALs?\b|xlogtemp|log file|low[- ]disk/.test(line)
  )
    return withField('storage', 'walStorage').slice(-1);
  if (/pg_tblspc|\/tablespaces\//.test(line) && tablespaces.length > 0) {
    // PostgreSQL names a tablespace by its OID, which the objects do not have.
    const named = tablespaces.filter(({ tablespace }) =>
      line.includes(`/tablespaces/${tablespace?.name ?? ''}/`),
    );
    return named.length > 0 ? named : tablespaces;
  }
  return /\b(?:base|global|pg_\w{1,20}|pgdata)\/|postmaster\.pid/.test(line)
    ? withField('storage')
    : withField('storage', 'walStorage');
}

const requestOf = ({ spec }: Claim): bigint => parseQuantity(spec.resources?.requests?.storage) ?? 0n;
const capacityOf = (claim: Claim): bigint =>
  parseQuantity(claim.status.capacity?.storage) ?? requestOf(claim);
const largest = (sizes: bigint[]): bigint => sizes.reduce((a, b) => (a > b ? a : b), 0n);
const namesOf = (claims: Claim[]): string[] => claims.map(({ metadata }) => metadata.name);

function claimsOf(instances: Instance[], { suffix }: Volume): Claim[] {
  return instances.flatMap(({ name, claims }) =>
    claims.filter(({ metadata }) => metadata.name === name + suffix),
  );
}

interface Growth {
  /** The claims that do not ask for the new size yet. */
  claims: Claim[];
  steps: Fix[];
}

function grow(volume: Volume, full: Instance[], database: Database): Growth {
  const { storage, tablespace } = volume;
  const specified = parseQuantity(storage?.size || storage?.pvcTemplate?.resources?.requests?.storage) ?? 0n;
  const present = largest(claimsOf(full, volume).map(capacityOf)) || specified;
  const asked = largest([specified, ...claimsOf(database.instances, volume).map(requestOf)]);
  const target = asked > present ? asked : present + largest([present, LEAST_GROWTH]);
  const size = present ? formatQuantity('storage', target) : '<SIZE>';
  // The others hold the same data, and one that fills up next would stop the operator again.
  const claims = claimsOf(database.instances, volume).filter(
    (claim) => claim.status.phase !== 'Pending' && requestOf(claim) < target,
  );
  const unread =
    claimsOf(database.instances, volume).length === 0 ? full.map(({ name }) => name + volume.suffix) : [];
  const names = [...namesOf(claims), ...unread].filter((name) => objectName.safeParse(name).success);

  const isAnyDown = database.instances.some(({ ready }) => !ready);
  const inSpec = patchStorage(volume, { size });
  const path = `/spec/tablespaces/${tablespace?.index ?? 0}/storage/size`;
  // The claims come first: a size in the spec cannot be taken back if the storage class refuses it.
  const steps = [
    names.length > 0 &&
      step(
        'change',
        `Enlarge ${names.join(', ')} to ${size}.${isAnyDown ? ' The operator does not do so while an instance is down.' : ''}`,
        patchCommand(database, 'pvc', names.join(' '), {
          spec: { resources: { requests: { storage: size } } },
        }),
      ),
    (target > specified || !present) &&
      step(
        'change',
        `Put ${size} in the Cluster's spec.${volume.field} too, for the instances to come.`,
        inSpec
          ? patchSpec(database, inSpec)
          : patchCommand(database, database.resourceType, database.name, [{ op: 'add', path, value: size }]),
      ),
  ].filter((each) => each !== false);
  return { claims, steps };
}

export function growVolume(database: Database, instance?: Instance, line = ''): Fix[] {
  const stopped = database.instances.filter((each) => each === instance || lacksWalSpace(each));
  const full = stopped.length > 0 ? stopped : database.instances;
  const growths = fullVolumes(database, instance, line).map((volume) => grow(volume, full, database));
  const [refusable] = growths.flatMap(({ claims }) => claims);
  const storageClass = objectName.safeParse(refusable?.spec.storageClassName).data ?? "'<STORAGE_CLASS>'";
  const waiting = stopped.filter(({ pod, ready }) => pod && !ready).map(({ name }) => name);

  return [
    ...growths.flatMap(({ steps }) => steps),
    ...(refusable
      ? [
          step(
            'change',
            'If a claim is refused because its storage class does not allow expansion, allow it and start again. Where the driver cannot expand at all, restore a backup or a volume snapshot into a larger Cluster, and keep these volumes.',
            `kubectl patch storageclass ${storageClass} --type=merge -p '{"allowVolumeExpansion":true}'`,
          ),
        ]
      : []),
    // Deleted any sooner, a pod may not come back: older operators make none for a claim that is being resized.
    ...(waiting.length > 0
      ? [
          step(
            'disruptive',
            `If the claims show the new size or FileSystemResizePending and PostgreSQL is still down, delete the ${waiting.length > 1 ? 'pods' : 'pod'}. The volumes stay.`,
            kubectl(database, `delete pod ${waiting.join(' ')}`),
          ),
        ]
      : instance && !instance.pod
        ? restartInstance(instance, database)
        : []),
    ...(database.hasServed && !instance?.ready
      ? [
          step(
            'read',
            'If it fills again, see whether a replication slot or failing archiving holds WAL back. Never delete WAL files by hand.',
            kubectl(
              database,
              `exec ${database.instances.find(({ isPrimary }) => isPrimary)?.name ?? "'<PRIMARY>'"} -c postgres -- psql -c 'select slot_name, active, restart_lsn from pg_replication_slots' -c 'select last_archived_time, last_failed_time from pg_stat_archiver'`,
            ),
          ),
        ]
      : []),
  ];
}

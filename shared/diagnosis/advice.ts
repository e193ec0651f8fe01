// What to do about a cause that was found in a log or an exit status. Advice must be safe in its context.
import type { Cause, Fix } from '../contracts/diagnosis.ts';
import type { Database, Instance, Setup, Vocabulary } from '../operators/model.ts';
import { editDatabase, kubectl, listBackups } from './wording.ts';

const specChanges = ({ volumeSize, user }: Vocabulary['fields']): Partial<Record<Cause, string>> => ({
  OutOfMemory: 'Raise spec.resources.limits.memory, or lower shared_buffers, work_mem or max_connections.',
  DiskFull: `Enlarge the volume (${volumeSize}), and check whether archiving or a replication slot holds WAL back. Never delete WAL files by hand.`,
  HugePagesUnavailable:
    'Give the pod huge pages (hugepages-2Mi in spec.resources.limits), or keep it off nodes that have them.',
  ImageIncompatible: `Use an image with the data's major version, the node's architecture and every preloaded library, whose user matches ${user}.`,
  VolumePermissionDenied: `Make the volume writable by ${user}. Storage that ignores the pod's fsGroup, such as NFS or a host path, needs its owner set on the server.`,
  InvalidConfiguration: 'Correct or remove the setting under spec.postgresql.',
  ArchiveNotEmpty:
    "Archive to another serverName or destinationPath. Leave the existing archive alone: it may be another database's only backup.",
  RestoreFailed:
    "Check the recovery source's serverName and destinationPath, and that a backup older than the recovery target exists there.",
  ObjectStoreAccessFailed: "Check the object store's endpoint, bucket and credentials.",
  PluginUnavailable:
    'Check that the plugin is installed and running, and that spec.plugins names it rightly.',
});

export function adviceFor(
  known: { cause: Cause; advice?: string } | undefined,
  instance: Instance | undefined,
  database: Database,
): Fix[] {
  if (!known) return [];
  const particular = known.advice ? [{ text: known.advice }] : [];
  const general = generalAdvice(known.cause, instance, database);
  // Where data is at stake, what to do depends on the other copies, and that must be read first.
  return /^(?:DataDirectoryDamaged|TimelineDiverged|WALUnavailable)$/.test(known.cause)
    ? [...general, ...particular]
    : [...particular, ...general];
}

function generalAdvice(cause: Cause, instance: Instance | undefined, database: Database): Fix[] {
  const change = specChanges(database.vocabulary.fields)[cause];
  if (change) return [editDatabase(database, change)];
  switch (cause) {
    case 'NetworkBlocked':
      return [
        {
          text: "Let the database's pods reach the Kubernetes API.",
          command: kubectl(database, 'get networkpolicies'),
        },
      ];
    case 'VolumeMountFailed':
      return [
        { text: "Check the storage system and the node's mount. The data may be intact: delete no volume." },
      ];
    case 'CloneFailed':
      return [
        {
          text: 'Check that the source is reachable, accepts replication connections and stays up for the whole copy.',
        },
      ];
    case 'DataDirectoryDamaged':
    case 'TimelineDiverged':
    case 'WALUnavailable':
      return instance ? [lostCopy(instance, database)] : [];
    default:
      return [];
  }
}

export function lostCopy(instance: Instance, database: Database): Fix {
  const { reclone } = database.vocabulary;
  if (database.isStandby && instance.isPrimary) {
    return {
      text: `${database.name} follows another database. If that one is well, bootstrap a new replica cluster from it, and keep these volumes until that has worked.`,
    };
  }
  if (database.serving && !instance.isPrimary) {
    return {
      text: `${instance.name} needs a fresh copy from the primary. If it was ever the primary, save its volume first: it may hold commits that exist nowhere else.`,
      ...(reclone && { command: kubectl(database, reclone(instance.name)) }),
    };
  }
  const others = database.instances.filter((other) => other !== instance);
  const ready = others.find((other) => other.ready);
  if (ready)
    return {
      text: `Delete no volume. ${ready.name} is ready and can take over; if it does not, read the operator's log.`,
    };
  return {
    text:
      others.length > 0
        ? 'Delete no volume: no instance is ready, and any of them may hold the last good copy. If none starts, restore from a backup into a new cluster.'
        : 'There is no replica; restore from a backup into a new cluster. Keep this volume until that has worked.',
    command: listBackups(database),
  };
}

/** What it takes to get the operator going again after it was refused one of this instance's objects. */
export function resumeCreation(instance: Instance, database: Database): Fix[] {
  const { awaited, claims, setup } = instance;
  // A StatefulSet keeps trying by itself, and an annotation would set off an update by its operator.
  if (database.statefulSet || awaited.some(({ kind }) => kind === 'StatefulSet')) return [];
  const lacksClaim = awaited.some(({ kind }) => kind === 'PersistentVolumeClaim');
  if (setup?.state === 'unfinished') {
    const lead = 'The operator does not ask for a refused claim again. Once there is room for it';
    return lacksClaim ? [replaceJob(instance, setup, database, lead)] : [];
  }
  if (lacksClaim && claims.length > 0 && !database.hasServed) {
    return [
      {
        text: 'The operator does not complete a partial set of claims. Once there is room for all of them, delete this Cluster, which has never served, and create it again.',
      },
    ];
  }
  return [
    {
      text: 'The operator backs off for minutes after a refusal. Once the obstacle is gone, any new annotation wakes it.',
      command: kubectl(
        database,
        `annotate --overwrite ${database.resourceType} ${database.name} retried-at="$(date +%s)"`,
      ),
    },
  ];
}

/** A Job keeps the spec that it was made from, so editing the database is not enough. */
export function afterEditing(instance: Instance, database: Database): Fix[] {
  const { setup, pod } = instance;
  if (database.statefulSet && pod?.status.phase === 'Pending') {
    return [
      {
        text: 'A pod that has not started may keep the old settings. Once the StatefulSet has the new ones, delete the pod; its volume stays.',
        command: kubectl(database, `delete pod ${instance.name}`),
      },
    ];
  }
  if (setup?.state !== 'unfinished' || setup.purpose === 'upgrade') return [];
  return [
    replaceJob(instance, setup, database, 'This Job keeps the old settings. If you change the Cluster'),
  ];
}

/** A claim is named only if it is a new replica's unfinished copy and the primary serves. */
export function replaceJob(instance: Instance, { job }: Setup, database: Database, lead: string): Fix {
  const isSpareCopy = database.serving && !instance.isPrimary && !instance.pod;
  const claims = isSpareCopy ? instance.unfinishedClaims.map(({ metadata }) => metadata.name) : [];
  const then = isSpareCopy
    ? `delete the Job with its unfinished copy, and ${instance.name} is set up afresh.`
    : database.hasServed
      ? 'delete the Job, but no volume.'
      : 'delete the Job to get a new one. Before operator 1.30, create the Cluster again instead.';
  // Chained, so that it deletes no claim when pasted a second time, or into the wrong cluster.
  const steps = [
    `delete job ${job.metadata.name}`,
    ...(claims.length > 0 ? [`delete pvc ${claims.join(' ')}`] : []),
  ];
  return { text: `${lead}, ${then}`, command: steps.map((step) => kubectl(database, step)).join(' && ') };
}

// Every cause, and what holds for it whichever rule or signature finds it. docs/causes.md has a runbook for each.
import * as z from 'zod';
import { HOUR, MINUTE } from '../text/time.ts';

/** What an operator calls the settings that advice points to. */
export type FieldNames = Record<
  'user' | 'placement' | 'pullSecrets' | 'podMetadata' | 'plugins' | 'archiveLocation' | 'restoreSource',
  string
>;

/** The headings of docs/causes.md. */
const WAITING = 'Refused or waiting';
const STARTING = 'Cannot start';
const DAMAGE = 'Killed or damaged';
const OPERATIONS = 'Operations';
const READY = 'Ready, but not well';
const GENERIC = 'Nothing more specific is known';
const SITE = 'A whole site';

export interface CauseRow {
  group: string;
  /** In place of the default grace period. Zero means at once, whatever the configuration. */
  grace?: number;
  /** No retry brings the data back. */
  terminal?: 'data';
  /** For when a log or an exit status shows it, and neither diagnosis/advice.ts nor the operator computes its steps. */
  fix?:
    | { edit: (fields: FieldNames) => string }
    | { check: string; kubectl?: string }
    | { recipe: 'growVolume' | 'replaceReplica' };
  /** A rule falls back on it when it lacks the evidence to say more. */
  isFallback?: true;
  /** It says only that something is late. */
  isSymptom?: true;
  /** It is over once the pod that it held up has a node. Any other cause may return until the database is whole. */
  endsOnceScheduled?: true;
  /** A fresh copy of the data mends a replica that has it. */
  mendedByRebuild?: true;
  /** A start that failed on it fails again. */
  stopsEveryStart?: true;
  /** A restore or a copy retries it for ever, where anything else would end the Job. */
  isRetried?: true;
  /** PostgreSQL comes up and stays up in spite of it. */
  outlastsStart?: true;
  /** It can be why WAL or a backup cannot be written to the archive. */
  stopsArchiving?: true;
  /** The parts of a snapshot that it is worked out from, besides those that it quotes. */
  restsOn?: string[];
}

const rows = {
  QuotaExceeded: { group: WAITING, endsOnceScheduled: true },
  AdmissionDenied: { group: WAITING, endsOnceScheduled: true },
  MissingReference: { group: WAITING, endsOnceScheduled: true, outlastsStart: true },
  Unschedulable: { group: WAITING, endsOnceScheduled: true },
  PVCProvisioningFailed: { group: WAITING, endsOnceScheduled: true },
  VolumeMountFailed: {
    group: WAITING,
    fix: {
      check: "Check the storage system and the node's mount. The data may be intact: delete no volume.",
    },
  },
  ImagePullFailed: { group: WAITING },
  SidecarBlocksJob: { group: WAITING },
  PluginUnavailable: {
    group: WAITING,
    fix: {
      edit: ({ plugins }) =>
        `Check that the plugin is installed and running, and that ${plugins} names it rightly.`,
    },
    isRetried: true,
    outlastsStart: true,
    stopsArchiving: true,
  },
  VolumePermissionDenied: {
    group: STARTING,
    fix: {
      edit: ({ user }) =>
        `Make the volume writable by ${user}. Storage that ignores the pod's fsGroup, such as NFS or a host path, needs its owner set on the server.`,
    },
  },
  ImageIncompatible: { group: STARTING, stopsEveryStart: true, stopsArchiving: true },
  HugePagesUnavailable: { group: STARTING },
  InvalidConfiguration: { group: STARTING, stopsEveryStart: true },
  NetworkBlocked: {
    group: STARTING,
    fix: { check: "Let the database's pods reach the Kubernetes API.", kubectl: 'get networkpolicies' },
    isRetried: true,
  },
  RestoreFailed: {
    group: STARTING,
    fix: {
      edit: ({ restoreSource }) =>
        `Check the recovery source's ${restoreSource}, and that a backup older than the recovery target exists there.`,
    },
  },
  ArchiveNotEmpty: {
    group: STARTING,
    fix: {
      edit: ({ archiveLocation }) =>
        `Archive to another ${archiveLocation}. Leave the existing archive alone: it may be another database's only backup.`,
    },
    outlastsStart: true,
    stopsArchiving: true,
  },
  CloneFailed: {
    group: STARTING,
    fix: {
      check:
        'Check that the source is reachable, accepts replication connections and stays up for the whole copy.',
    },
    isRetried: true,
  },
  RuntimeDenied: { group: STARTING },
  ImportFailed: {
    group: STARTING,
    isFallback: true,
    fix: { edit: () => 'Correct what the import failed on.' },
  },
  UpgradeFailed: { group: STARTING, isFallback: true },
  StartupTimeout: {
    group: STARTING,
    fix: { edit: () => 'Let the startup and liveness probes fail for longer than a recovery takes.' },
  },
  OutOfMemory: { group: DAMAGE },
  Evicted: { group: DAMAGE },
  NodeLost: { group: DAMAGE, mendedByRebuild: true, restsOn: ['nodes'] },
  DiskFull: { group: DAMAGE, fix: { recipe: 'growVolume' } },
  DataDirectoryDamaged: {
    stopsEveryStart: true,
    group: DAMAGE,
    terminal: 'data',
    fix: { recipe: 'replaceReplica' },
    mendedByRebuild: true,
  },
  TimelineDiverged: { group: DAMAGE, fix: { recipe: 'replaceReplica' }, mendedByRebuild: true },
  WALUnavailable: { group: DAMAGE, fix: { recipe: 'replaceReplica' }, mendedByRebuild: true },
  StorageLost: { group: DAMAGE, terminal: 'data' },
  FailoverStuck: { group: OPERATIONS },
  NoLeader: { group: OPERATIONS },
  SplitBrain: { group: OPERATIONS },
  ObjectStoreAccessFailed: {
    group: OPERATIONS,
    fix: { edit: () => "Check the object store's endpoint, bucket and credentials." },
    isRetried: true,
    outlastsStart: true,
    stopsArchiving: true,
  },
  // An attempt fails now and then, and in every switchover.
  ArchivingFailing: { group: OPERATIONS, grace: 5 * MINUTE, isFallback: true },
  BackupFailed: { group: OPERATIONS, grace: 0, isFallback: true, restsOn: ['schedules'] },
  BackupStuck: { group: OPERATIONS, grace: HOUR },
  BackupOverdue: { group: OPERATIONS, grace: HOUR, restsOn: ['backups'] },
  CertificateExpiring: { group: OPERATIONS },
  NeedlessRollout: { group: OPERATIONS, grace: 0, restsOn: ['revisions'] },
  // An upgrade of the operator, or its move to another node, should not alarm the owner of every database.
  OperatorUnavailable: {
    group: OPERATIONS,
    grace: 10 * MINUTE,
    restsOn: ['operatorPods', 'operatorDeployments'],
  },
  ReplicationBroken: { group: READY },
  // A bulk load or an index build puts a sound replica behind, and WAL on the volume, for a few minutes.
  ReplicationLagging: { group: READY, grace: 5 * MINUTE },
  SyncReplicasMissing: { group: READY },
  SlotRetainsWAL: { group: READY, grace: 5 * MINUTE },
  DiskFilling: { group: READY, grace: 5 * MINUTE },
  ConnectionsExhausted: { group: READY },
  WraparoundRisk: { group: READY },
  ResizeStuck: { group: READY, grace: 5 * MINUTE, restsOn: ['claims'] },
  PoolerFailing: { group: READY, restsOn: ['poolerPods', 'poolerDeployments'] },
  RoleNotReconciled: { group: READY },
  DatabaseNotReconciled: { group: READY },
  DrainBlocked: { group: READY, grace: 5 * MINUTE },
  JobFailed: { group: GENERIC, isFallback: true },
  CrashLoop: { group: GENERIC, isFallback: true },
  InstancesNotReady: { group: GENERIC, isFallback: true, isSymptom: true },
  ProvisioningStalled: { group: GENERIC, isFallback: true, isSymptom: true },
  OperatorError: { group: GENERIC, isFallback: true },
  SiteSilent: { group: SITE },
  APIServerUnreachable: { group: SITE },
} satisfies Record<string, CauseRow>;

export type Cause = keyof typeof rows;
export const CAUSES: Record<Cause, CauseRow> = rows;

export const cause = z.enum(Object.keys(rows) as Cause[]);
export const databaseCause = z.enum(cause.options.filter((name) => CAUSES[name].group !== SITE));

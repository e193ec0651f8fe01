// The one model that rules see, whichever operator runs the database.
import type { Cause, Evidence, ObjectRef } from '../contracts/diagnosis.ts';
import type { Claim, ClaimSpec, Job, Pod, PodSpec, StatefulSet } from '../contracts/objects.ts';
import type { Part, Picture, Snapshot } from '../contracts/snapshot.ts';
import type { ApiResource } from '../snapshot/parts.ts';

export type Purpose = 'create' | 'restore' | 'clone' | 'upgrade';

/** A Job that prepares an instance's data. */
export interface Setup {
  job: Job;
  purpose: Purpose;
  state: 'unfinished' | 'failed' | 'complete';
  /** The container that does the work. */
  container: string;
  /** One pod per attempt, oldest first. */
  attempts: Pod[];
}

export interface Instance {
  name: string;
  /** The primary, or the one that is to be the first primary. */
  isPrimary: boolean;
  /** PostgreSQL is up in its pod, as far as the objects tell. */
  ready: boolean;
  /** Its pod passes for ready, and Patroni has given it no role since then. */
  rolelessSince?: number;
  /** Its own running pod is preparing its data. */
  preparing?: boolean;
  /** Stopped on purpose. */
  fenced: boolean;
  /** Its data is still to be prepared. */
  isNew: boolean;
  pod?: Pod;
  setup?: Setup;
  claims: Claim[];
  /** Those that the operator has never marked as holding a whole copy. */
  unfinishedClaims: Claim[];
  /** What should be created next for this instance and does not exist. */
  awaited: Awaited[];
}

export type Awaited =
  | { kind: 'Pod'; name: string; spec: PodSpec }
  | { kind: 'PersistentVolumeClaim'; name: string; spec: ClaimSpec }
  | { kind: 'Job' | 'StatefulSet'; name: string };

/** An expected change, named as the `Available` condition names it. */
export type Activity = 'Bootstrapping' | 'Switchover' | 'Restarting' | 'Upgrading';

/** Something that the operator says, and since when. */
export interface Report extends Evidence {
  since: number;
}

/** Whose trouble would account for an error of the operator's. */
export type Follows = 'primary' | 'any instance';

/** Trouble that the operator mentions while it calls the database healthy. */
export interface Complaint extends Report {
  cause: Cause;
  what: string;
  advice?: string;
  /** When it ages out. */
  until?: number;
}

/** What this operator calls things. */
export interface Vocabulary {
  /** What the exit codes of its main container mean. */
  exitCodes?: Partial<Record<number, { cause: Cause; meaning: string }>>;
  fields: Record<'volumeSize' | 'user' | 'placement' | 'pullSecrets' | 'podMetadata', string>;
  /** Arguments to kubectl that list the backups. */
  listBackups?: string;
  /** Arguments to kubectl that replace a replica's data, where the operator has a command for that. */
  reclone?: (instance: string) => string;
  /** Shows the operator's log where it is usually installed. */
  operatorLog: string;
}

export interface Database {
  snapshot: Snapshot;
  now: number;
  namespace: string;
  name: string;
  ref: ObjectRef;
  /** The resource type as kubectl takes it. */
  resourceType: string;
  /** The container that runs PostgreSQL. */
  container: string;
  vocabulary: Vocabulary;
  /** What creates the pods and claims, where the operator does not do so itself. */
  statefulSet?: StatefulSet;
  /** Its primary follows another database, and takes no writes. */
  isStandby: boolean;
  /** How the first instance gets its data. */
  origin: Purpose;
  wanted: number;
  instances: Instance[];
  hasServed: boolean;
  serving: boolean;
  deleting: boolean;
  pause?: 'Hibernated' | 'Fenced';
  activity?: Activity;
  /** A switchover or failover that has begun and not ended. */
  handover?: { isPlanned: boolean; from: string; to?: string; since: number };
  /** No pod has been elected primary since then. */
  leaderlessSince?: number;
  /** A change that someone asked for, which should end by itself within `limit`. */
  transition?: { what: string; cause: Cause; evidence: Evidence; since: number; limit: number };
  complaints: Complaint[];
  archivingFailure?: Report;
  /** The database's own record of its backups, which outlives their objects. */
  lastBackup?: { failure?: Report; succeededAt?: number };
  certificates: { secret: string; expiresAt: number }[];
  /** When the spec last changed, if that is known. */
  edited?: { at?: number; variables: string[] };
  /** How long a clean shutdown may wait for clients, in milliseconds. */
  shutdownAllowance: number;
  nodeMaintenance: boolean;
  /** When anything last moved forward. */
  progressedAt: number;
  operator: {
    phase?: string;
    claimsHealthy: boolean;
    /** Told to leave this database alone. */
    suspended: boolean;
    /** A failure that the operator itself reports. */
    error?: Report & { cause: Cause; follows?: Follows };
    /** Nothing else promotes a replica. */
    doesFailover: boolean;
  };
}

export type Labels = Record<string, string>;

interface CommonSettings {
  enabled: boolean;
  operatorLabels?: Labels;
}

export interface OperatorSettings {
  cnpg: CommonSettings;
  zalando: CommonSettings & { clusterLabels: Labels; clusterNameLabel: string; podRoleLabel: string };
}

/** How an operator's objects are told from all others. */
export interface Labelling {
  /** The label that names an object's database. */
  name: string;
  required: Labels;
  /** Objects with this label carry the database's name, and are no part of it. */
  excluded?: string;
  /** Each usual name of a label, with the name that this site gives it. */
  renamed?: Labels;
  /** The operator's own pods and Deployment have one of these sets. */
  operator: Labels[];
}

/** All that differs between operators. Each method is given only its own operator's objects. */
export interface Adapter {
  title: string;
  resource: ApiResource;
  /** What its databases have besides the parts that all have. */
  parts: Part[];
  holdsConditions: boolean;
  /** It tells of trouble in Normal Events on the resource too. */
  hasNormalNews: boolean;
  labelling(settings: OperatorSettings): Labelling;
  /** Changes when someone scales, stops or resumes the database. */
  instructions(picture: Picture): string;
  phaseOf(picture: Picture): string;
  /** A quick guess, by which to choose what to look at first. */
  seemsDown(picture: Picture): boolean;
  /** Whether the objects show that a part which was not collected is empty. */
  showsNone(part: Part, picture: Picture): boolean;
  model(snapshot: Snapshot): Database;
}

// The one model that rules see, whichever operator runs the database.
import type { Cause, FieldNames } from '../model/causes.ts';
import type { Evidence, Fix, ObjectRef } from '../model/diagnosis.ts';
import type { PartKind } from '../model/kinds.ts';
import type { Claim, ClaimSpec, Job, Pod, PodSpec, StatefulSet } from '../model/objects.ts';
import type { Part, Snapshot } from '../model/snapshot.ts';
import type { LogDialect } from '../logs/dialect.ts';
import type { Purpose } from '../logs/signatures/signature.ts';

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
  /** Its pod passes for ready, and has been given no role in the database. */
  roleless?: { since: number; status: string };
  /** PostgreSQL is replaying WAL at its start, where the pod's own status does not show that. */
  replaying?: boolean;
  /** Its own running pod is preparing its data. */
  preparing?: boolean;
  /** When the primary took a timeline that this one was not last seen on. The sighting may be stale. */
  behindSince?: number;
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
  awaited: MissingObject[];
}

export type MissingObject =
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

export interface OperatorFailure extends Report {
  cause: Cause;
  follows?: Follows;
  /** Where the operator's own meaning of the cause is more specific than the general one. */
  explain?: (database: Database) => { what: string; fix: Fix[] };
  /** Where the operator's log tells more than its status: what it was found to say. */
  logged?: Evidence[];
}

/** Trouble that the operator mentions while it calls the database healthy. */
export interface OperatorWarning extends Report {
  cause: Cause;
  what: string;
  advice?: string;
  /** When it ages out. */
  until?: number;
}

/** A cause, with what else is known of it. */
export interface Known {
  cause: Cause;
  /** A signature's own advice. */
  advice?: string;
  /** The quoted evidence. It is free text: only validated names and numbers may go from it into a command. */
  line?: string;
}

/** What advice may change in a database's spec. Null removes a value, and a string may be a placeholder. */
export interface SpecChange {
  resources?: Partial<Record<'requests' | 'limits', Record<string, string | null>>>;
  parameters?: Record<string, string | null>;
  image?: string;
  pullSecret?: string;
  priorityClass?: string | null;
  nodeSelector?: Record<string, string> | null;
  podAnnotations?: Record<string, string>;
  /** The key of a taint. */
  tolerate?: string;
  /** Lets instances share a node. */
  antiAffinity?: 'preferred';
  /** Of the claim that is named, and of its like on other instances. */
  storageClass?: { claim: string; name: string };
  /** The containers' security context, in Kubernetes' own form. */
  securityContext?: object;
}

/** How things are done under one operator. Advice goes through these, so that it names no other operator's settings. */
export interface Recipes {
  fields: FieldNames;
  /** Without an instance, only the operator has said that a disk is full. */
  growVolume(database: Database, instance?: Instance, line?: string): Fix | Fix[];
  /** The merge patch of `spec` that makes a change. Undefined if the operator has no field for it. */
  patchFor?(change: SpecChange, database: Database): object | undefined;
  /** What the spec asks for now, which a pod that cannot start may not have been given. */
  specified?(database: Database): {
    resources?: PodSpec['resources'];
    image?: string;
    sharedBuffers?: string;
    /** How long the startup probe lets a start take, in milliseconds. */
    startAllowance?: number;
  };
  /** All the steps for a cause, in place of the general ones. Undefined leaves it to those. */
  stepsFor?(known: Known, instance: Instance | undefined, database: Database): Fix[] | undefined;
  /** Has an instance's claims made anew from the spec. Empty unless they are known to hold no data. */
  replaceClaims?(instance: Instance, database: Database): Fix[];
  /** Where the spec tells which keys a missing Secret must have. */
  createSecret?(name: string, database: Database): Fix | undefined;
  /** What it takes for an instance that cannot start to get an edited spec. */
  restartInstance(instance: Instance, database: Database): Fix[];
  /** The command that replaces a replica's data, where the operator has one. */
  replaceReplica?(instance: Instance, database: Database): string;
  /** Has a Job that prepares an instance made anew. `why` is a clause that ends the sentence. */
  retryJob?(instance: Instance, setup: Setup, database: Database, why: string): Fix;
  /** Gets the pod of an instance that has none made again. Undefined if nothing is known to hold it back. */
  recreatePod?(instance: Instance, database: Database): Fix[] | undefined;
  /** Has the operator look at the database now. */
  wakeOperator?(database: Database): Fix[];
  /** Gets the operator going again after it was refused one of this instance's objects. */
  resumeCreation?(instance: Instance, database: Database): Fix[];
  /** The command that makes a replica the primary. */
  switchOver?(replica: Instance, database: Database): string;
  /** The command that lets fenced instances start. */
  unfence?(instances: Instance[], database: Database): string;
  /** Gets commits to return that wait for these replicas. */
  releaseCommits?(missing: Instance[], database: Database): Fix[];
  /** The merge patch of `spec` for this many instances. */
  scaleTo?(count: number): object;
  renewCertificate?(secret: string, database: Database): Fix;
  /** Makes a new database from a backup of this one. Empty if it has none. */
  restoreBackup?(database: Database): Fix[];
  listBackups?(database: Database): string;
  /** Shows the operator's log where it is usually installed. */
  operatorLog: string;
}

/** The same for all of an operator's databases. */
export interface Conventions {
  /** The container that runs PostgreSQL. */
  container: string;
  /** What that container's exit codes mean. */
  exitCodes?: Partial<Record<number, { cause: Cause; meaning: string }>>;
  /** Begins the names of sidecars that archive and restore. */
  pluginPrefix?: string;
  /** The reasons of the Events in which the operator says that something is missing, and the cause of each. */
  missingEvents?: Record<string, Cause>;
  recipes: Recipes;
  logs: LogDialect;
}

export interface Database<Own extends Snapshot = Snapshot> extends DatabaseFacts, Conventions {
  snapshot: Own;
  now: number;
  namespace: string;
  name: string;
  ref: ObjectRef;
  /** The resource type as kubectl takes it. */
  resourceType: string;
  /** The kinds that its snapshot can hold. */
  kinds: Record<Part, PartKind>;
  deleting: boolean;
}

/** What an operator's objects say of one database. */
export interface DatabaseFacts {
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
  pause?: 'Hibernated' | 'Fenced';
  activity?: Activity;
  /** A switchover or failover that has begun and not ended. */
  switchover?: { isPlanned: boolean; from: string; to?: string; since: number };
  /** No pod has been elected primary since then. */
  leaderlessSince?: number;
  /** A change that someone asked for, which should end by itself within `limit`. */
  transition?: { what: string; cause: Cause; evidence: Evidence; since: number; limit: number };
  warnings: OperatorWarning[];
  archivingFailure?: Report;
  /** The database's own record of its backups, which outlives their objects. */
  lastBackup?: { failure?: Report; succeededAt?: number };
  certificates: { secret: string; expiresAt: number }[];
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
    error?: OperatorFailure;
    /** Nothing else promotes a replica. */
    doesFailover: boolean;
  };
}

// The one model that rules see, whichever operator runs the database.
import type { Cause, ObjectRef } from '../contracts/diagnosis.ts';
import type { Claim, ClaimSpec, Job, Pod, PodSpec } from '../contracts/objects.ts';
import type { Part, Picture, Resource, Snapshot } from '../contracts/snapshot.ts';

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
  | { kind: 'Job'; name: string };

/** An expected change, named as the `Available` condition names it. */
export type Activity = 'Bootstrapping' | 'Switchover' | 'Restarting' | 'Upgrading';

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
  handover?: { from: string; to?: string; since: number };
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
    error?: { cause: Cause; text: string; since: number };
    /** A command that shows the operator's log. */
    logCommand: string;
  };
}

export interface ApiResource {
  group: string;
  version: string;
  plural: string;
}

/** All that differs between operators. */
export interface Adapter {
  resource: ApiResource;
  /** The label that names an object's database. */
  label: string;
  /** Selects the objects of every database. */
  selector: string;
  /** Changes when someone scales, stops or resumes the database. */
  instructions(resource: Resource): string;
  phaseOf(resource: Resource): string;
  /** Whether the resource itself shows that a part which was not collected is empty. */
  showsNone(part: Part, picture: Picture): boolean;
  model(snapshot: Snapshot): Database;
}

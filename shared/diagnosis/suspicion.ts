import type { Cause, Evidence, Fix, LastKnown, ObjectRef } from '../contracts/diagnosis.ts';
import type { Database, Follows, Instance } from '../operators/model.ts';

/** What a rule returns. It becomes a finding once its grace period is over. */
export interface Suspicion {
  cause: Cause;
  object: ObjectRef;
  /** A clause that completes "pg is down: …". It goes into conditions, so it holds no age and no counter. */
  what: string;
  /** The first piece goes into conditions too. */
  evidence: Evidence[];
  fix: Fix[];
  /** When the trouble began. */
  since: number;
  /** Replaces the default grace period; zero for what is definite. */
  grace?: number;
  /** Time that an expected change may take before the grace period starts. */
  allowance?: number;
  /** Time for a step in progress, such as a restore. A configured grace period may outlast it, but not cut it short. */
  stepLimit?: number;
  /** It keeps an instance from being created, rather than from running. */
  provisioning?: boolean;
  /** No retry will mend this instance. */
  terminal?: 'job' | 'data';
  /** Rests on absence or arithmetic, which a lagging watch can fake. */
  inferred?: boolean;
  /** Until its grace is over, this is a normal step and no ground for doubt. */
  routine?: boolean;
  /** It does not keep the database from serving, and within its grace period it is nothing at all. */
  background?: boolean;
  /** Worth knowing, and no reason to alert anyone. */
  advisory?: boolean;
  /** When it ages out, though no object changes. */
  until?: number;
  /** Symptoms on the same instance that are folded into this. */
  explains?: Cause[];
  /** It is only a symptom while that instance has trouble of its own. */
  follows?: Follows;
  /** The logs that could say more. */
  logs?: LogRequest[];
  /** From when the operator's log could say more. */
  operatorLogAt?: number;
}

export interface Charge extends Suspicion {
  /** Absent when it concerns the database as a whole. */
  instance?: Instance;
  dueAt: number;
  /** The earlier finding that it upholds, whose evidence cannot be read now. */
  recalled?: LastKnown;
  /** The database had no other copy of its data when its claims could last be read. */
  wasLastCopy?: boolean;
}

export interface LogRequest {
  pod: string;
  container: string;
  /** The run before the current one. */
  previous: boolean;
  /** Tells one run of the container from the next. */
  run: string;
  /** The run has not ended, so its log still grows. */
  live: boolean;
  /** Lines from before this are about an earlier trouble. */
  from?: number;
}

export type InstanceRule = (instance: Instance, database: Database) => Suspicion | undefined;
export type DatabaseRule = (database: Database) => Suspicion | undefined;

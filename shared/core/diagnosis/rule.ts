import type { Cause } from '../model/causes.ts';
import type { Evidence, Fix, LastKnown, ObjectRef, Ranking } from '../model/diagnosis.ts';
import type { LogActivity } from '../model/log-activity.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { LogDialect } from '../logs/dialect.ts';
import type { Database, Follows, Instance } from './database.ts';
import type { Stage } from './rank/stages.ts';

/** What a rule sees. Which of these are findings, and in what order, is for `rank` to say. */
export interface RuleResult {
  cause: Cause;
  object: ObjectRef;
  /** A clause that completes "pg is down: …". It goes into conditions, so it holds no age and no counter. */
  what: string;
  /** The first piece goes into conditions too. */
  evidence: Evidence[];
  fix: Fix[];
  /** When the trouble began. */
  since: number;
  /** No object says when, so `since` is an estimate. A watcher replaces it with the time at which it first saw this. */
  undated?: boolean;
  /** Replaces the cause's grace period; zero for what is definite. */
  grace?: number;
  /** Time that an expected change may take before the grace period starts. */
  allowance?: number;
  /** Time for a step in progress, such as a restore. A configured grace period may outlast it, but not cut it short. */
  stepLimit?: number;
  /** For trouble that a log repeats: its last sign. The grace period must have ended by then, not merely by now. */
  seenUntil?: number;
  /** Work was seen to advance, so it is no finding before this. */
  notBefore?: number;
  /** The database is down although its primary is ready, as when commits hang. */
  outage?: boolean;
  /** The evidence leaves no doubt and no retry can change it, so nobody gains by waiting. */
  conclusive?: boolean;
  /** It keeps an instance from being created, rather than from running. */
  provisioning?: boolean;
  /** No retry will mend this instance. */
  terminal?: 'job' | 'data';
  /** Rests on absence or arithmetic, which a lagging watch can fake. */
  inferred?: boolean;
  /** Normal while it is recent, such as a pod being scheduled: it does not hold an incident open. */
  routine?: boolean;
  /** It does not keep the database from serving. Until its grace period is over, the database still counts as healthy. */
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
  /** It rests on this log alone, which is read only in a thorough snapshot. */
  readyLog?: Pick<LogRequest, 'pod' | 'container'>;
  /** It rests on this check of the instances' statistics. */
  check?: string;
  /** It is a consequence of the trouble at that stage, if any is found. */
  resultsFrom?: Stage;
  /** When to look again, although nothing falls due. */
  recheckAt?: number;
  /** From when the operator's log could say more. */
  operatorLogAt?: number;
}

/** It becomes a finding at `dueAt`, when its grace period is over. */
export interface Candidate extends RuleResult {
  stage: Stage;
  /** Absent when it concerns the database as a whole. */
  instance?: Instance;
  dueAt: number;
  /** What `rank` left out in its favour. */
  folded?: Ranking['folded'];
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
  /** When to begin reading it, where that is sooner than usual. */
  wantedAt?: number;
  /** Its pod is ready, so only its activity is kept. */
  isReady?: boolean;
}

/** A request with all that it takes to read the answer. */
export interface LogQuery extends LogRequest {
  dialect: LogDialect;
  /** What the last read of the same run showed. */
  earlier?: LogActivity;
}

export type InstanceRule = (instance: Instance, database: Database) => RuleResult | undefined;
export type DatabaseRule<Own extends Snapshot = Snapshot> = (
  database: Database<Own>,
) => RuleResult | undefined;

export interface Rule<Own extends Snapshot = Snapshot> {
  stage: Stage;
  /** It applies to a hibernated or fenced database too. */
  whilePaused?: boolean;
  run(database: Database<Own>): (RuleResult & Pick<Candidate, 'instance'>)[];
}

export function forDatabase<Own extends Snapshot>(stage: Stage, rule: DatabaseRule<Own>): Rule<Own> {
  return { stage, run: (database) => [rule(database) ?? []].flat() };
}

/** A fenced instance is stopped on purpose. */
export function forEachInstance(stage: Stage, rule: InstanceRule): Rule {
  return {
    stage,
    run: (database) =>
      database.instances.flatMap((instance) => {
        const result = instance.fenced ? undefined : rule(instance, database);
        return result ? { ...result, instance } : [];
      }),
  };
}

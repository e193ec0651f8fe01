// Runs the rules, and decides which of their suspicions are due.
import type { Cause } from '../contracts/diagnosis.ts';
import type { Database, Instance } from '../operators/model.ts';
import { instant, MINUTE } from '../text/time.ts';
import { crashing, evicted, killedAgainAndAgain } from './rules/crashes.ts';
import { jobFailed, jobKeepsFailing, sidecarHoldsJob } from './rules/jobs.ts';
import { handoverStuck, operatorError, storageLost } from './rules/operator.ts';
import {
  claimUnbound,
  containerNotCreated,
  imageNotPulled,
  unschedulable,
  volumeNotMounted,
} from './rules/pending.ts';
import { podRefused, quotaTooSmall } from './rules/refused.ts';
import { unexplained } from './rules/unexplained.ts';
import type { DatabaseRule, InstanceRule, Suspicion } from './suspicion.ts';

/** In causal order. Each instance gets one finding: the first that is due. */
const instanceRules: InstanceRule[] = [
  jobFailed,
  podRefused,
  quotaTooSmall,
  claimUnbound,
  unschedulable,
  containerNotCreated,
  imageNotPulled,
  volumeNotMounted,
  jobKeepsFailing,
  sidecarHoldsJob,
  evicted,
  crashing,
  killedAgainAndAgain,
];

const databaseRules: DatabaseRule[] = [storageLost, operatorError, handoverStuck];

/** Milliseconds, by cause. */
export type Grace = Partial<Record<Cause | 'default', number>>;
export const DEFAULT_GRACE = 2 * MINUTE;

/** Each new pod starts a new grace period, but only this far into an outage: one that keeps being replaced is down. */
const RENEWAL_LIMIT = 5 * MINUTE;

export interface Charge extends Suspicion {
  /** Absent when it concerns the database as a whole. */
  instance?: Instance;
  dueAt: number;
}

/** Root cause first: the primary's own trouble, then the database's, then the replicas'. */
export function suspect(database: Database, grace: Grace): Charge[] {
  if (database.deleting || database.pause) return [];
  const { unservedSince } = database.snapshot.witnessed;
  const latestStart =
    unservedSince && database.hasServed && !database.serving
      ? instant(unservedSince) + RENEWAL_LIMIT
      : Infinity;
  const charge = (suspicion: Suspicion | undefined, instance?: Instance): Charge[] => {
    if (!suspicion) return [];
    const since = instance?.isPrimary === false ? suspicion.since : Math.min(suspicion.since, latestStart);
    return [{ ...suspicion, since, instance, dueAt: dueAt({ ...suspicion, since }, grace) }];
  };
  const general = databaseRules.flatMap((rule) => charge(rule(database)));

  const particular = database.instances.flatMap((instance) => {
    if (instance.fenced) return [];
    const all = instanceRules.flatMap((rule) => charge(rule(instance, database), instance));
    const roots = all.filter(({ cause }) => !all.some(({ explains }) => explains?.includes(cause)));
    const chosen = roots.find((root) => root.dueAt <= database.now) ?? roots[0];
    if (chosen) return [{ ...chosen, dueAt: Math.min(...roots.map((root) => root.dueAt)) }];
    const isExplained = general.length > 0 && (!instance.pod || (instance.isPrimary && database.handover));
    return isExplained ? [] : charge(unexplained(instance, database), instance);
  });

  const isVague = ({ cause }: Charge): boolean =>
    cause === 'InstancesNotReady' || cause === 'ProvisioningStalled';
  const rank = (of: Charge): number =>
    !of.instance ? 1 : (of.instance.isPrimary ? 0 : 3) + (isVague(of) ? 2 : 0);
  return [...general, ...particular].sort((a, b) => rank(a) - rank(b));
}

/** What is definite is due at once, whatever the configuration and however the clocks differ. */
function dueAt({ cause, since, grace, allowance = 0 }: Suspicion, configured: Grace): number {
  if (grace === 0) return 0;
  return since + allowance + (configured[cause] ?? grace ?? configured.default ?? DEFAULT_GRACE);
}

// Runs the rules, and decides which of their suspicions are due.
import type { Cause } from '../contracts/diagnosis.ts';
import type { Database, Instance } from '../operators/model.ts';
import { instant, MINUTE } from '../text/time.ts';
import { inCausalOrder } from './causality.ts';
import { archivingFailing } from './rules/archiving.ts';
import { backupFailed, backupOverdue, backupStuck, fencedByBackup } from './rules/backups.ts';
import { certificateExpiring } from './rules/certificates.ts';
import { crashing, killedAgainAndAgain } from './rules/crashes.ts';
import { jobFailed, jobKeepsFailing, sidecarHoldsJob } from './rules/jobs.ts';
import { handoverStuck, noLeader, transitionStuck } from './rules/leadership.ts';
import { evicted, nodeLost } from './rules/nodes.ts';
import { operatorComplains, operatorError, operatorUnavailable, storageLost } from './rules/operator.ts';
import {
  claimUnbound,
  containerNotCreated,
  imageNotPulled,
  unschedulable,
  volumeNotMounted,
} from './rules/pending.ts';
import { operatorRefused, podRefused, quotaTooSmall } from './rules/refused.ts';
import { needlessRollout } from './rules/rollouts.ts';
import { unexplained } from './rules/unexplained.ts';
import type { Charge, DatabaseRule, InstanceRule, Suspicion } from './suspicion.ts';

/** In causal order. Each instance gets one finding: the first that is due. */
const instanceRules: InstanceRule[] = [
  jobFailed,
  podRefused,
  quotaTooSmall,
  operatorRefused,
  nodeLost,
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

const databaseRules: DatabaseRule[] = [storageLost, operatorError, handoverStuck, noLeader, transitionStuck];

/** For trouble that a serving database does not show. The most harmful comes first. */
const backgroundRules: DatabaseRule[] = [
  operatorUnavailable,
  operatorComplains,
  archivingFailing,
  backupStuck,
  backupFailed,
  backupOverdue,
  certificateExpiring,
  needlessRollout,
];

/** Milliseconds, by cause. */
export type Grace = Partial<Record<Cause | 'default', number>>;
export const DEFAULT_GRACE = 2 * MINUTE;

/** Each new pod starts a new grace period, but only this far into an outage: one that keeps being replaced is down. */
const RENEWAL_LIMIT = 5 * MINUTE;

/** Root cause first. */
export function suspect(database: Database, grace: Grace): Charge[] {
  if (database.deleting) return [];
  const { unservedSince } = database.snapshot.witnessed;
  const latestStart =
    unservedSince && database.hasServed && !database.serving && !database.pause
      ? instant(unservedSince) + RENEWAL_LIMIT
      : Infinity;
  const charge = (suspicion: Suspicion | undefined, instance?: Instance): Charge[] => {
    if (!suspicion) return [];
    const isAside = instance?.isPrimary === false || suspicion.background;
    const since = isAside ? suspicion.since : Math.min(suspicion.since, latestStart);
    return [{ ...suspicion, since, instance, dueAt: dueAt({ ...suspicion, since }, grace) }];
  };
  const chargeAll = (rules: DatabaseRule[]): Charge[] => rules.flatMap((rule) => charge(rule(database)));
  if (database.pause) return chargeAll([transitionStuck, fencedByBackup]);
  const general = chargeAll(databaseRules);

  const particular = database.instances.flatMap((instance) => {
    if (instance.fenced) return [];
    const all = instanceRules.flatMap((rule) => charge(rule(instance, database), instance));
    const roots = all.filter(({ cause }) => !all.some(({ explains }) => explains?.includes(cause)));
    const chosen = roots.find((root) => root.dueAt <= database.now) ?? roots[0];
    if (chosen) return [{ ...chosen, dueAt: Math.min(...roots.map((root) => root.dueAt)) }];
    const isExplained = general.length > 0 && (!instance.pod || (instance.isPrimary && database.handover));
    return isExplained ? [] : charge(unexplained(instance, database), instance);
  });

  return inCausalOrder([...general, ...particular, ...chargeAll(backgroundRules)], database);
}

/** What is definite is due at once, whatever the configuration and however the clocks differ. */
function dueAt({ cause, since, grace, allowance = 0, stepLimit = 0 }: Suspicion, configured: Grace): number {
  if (grace === 0) return 0;
  return (
    since + allowance + Math.max(stepLimit, configured[cause] ?? grace ?? configured.default ?? DEFAULT_GRACE)
  );
}

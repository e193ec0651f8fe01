// Runs the rules, and works out when each result is due.
import { CAUSES, type Cause } from '../model/causes.ts';
import { instant, MINUTE } from '../text/time.ts';
import type { Database } from './database.ts';
import type { Candidate, LogRequest, Rule, RuleResult } from './rule.ts';

/** Milliseconds, by cause. */
export type Grace = Partial<Record<Cause | 'default', number>>;

export const DEFAULT_GRACE = 2 * MINUTE;

/** Each new pod starts a new grace period, but only this far into an outage: one that keeps being replaced is down. */
const RENEWAL_LIMIT = 5 * MINUTE;

/** Unlike zero, this gives way to a grace period that is configured for the cause. */
const NO_WAIT = 1;

/** How long to wait for a log to repeat itself. */
const NEXT_SIGN = MINUTE;

export function runRules(rules: Rule[], database: Database, grace: Grace): Candidate[] {
  if (database.deleting) return [];
  const { unservedSince, firstSeen } = database.snapshot.witnessed;
  const latestStart =
    unservedSince && database.hasServed && !database.serving && !database.pause
      ? instant(unservedSince) + RENEWAL_LIMIT
      : Infinity;
  return rules
    .filter(({ whilePaused }) => whilePaused ?? !database.pause)
    .flatMap((rule) =>
      rule.run(database).map((result) => {
        const isAside = result.instance?.isPrimary === false || result.background;
        const began = (result.undated && instant(firstSeen?.[rule.stage])) || result.since;
        const since = isAside ? began : Math.min(began, latestStart);
        return {
          ...result,
          stage: rule.stage,
          since,
          dueAt: dueAt({ ...result, since }, grace, database.now),
        };
      }),
    );
}

export function graceOf(cause: Cause, configured: Grace, usual = CAUSES[cause].grace): number {
  return configured[cause] ?? usual ?? configured.default ?? DEFAULT_GRACE;
}

/** What is definite is due at once, whatever the configuration and however the clocks differ. */
function dueAt(result: RuleResult, configured: Grace, now: number): number {
  const { cause, since, allowance = 0, stepLimit = 0, notBefore = 0, seenUntil = Infinity } = result;
  const { grace = result.conclusive ? NO_WAIT : CAUSES[cause].grace } = result;
  if (grace === 0) return 0;
  const period = Math.max(stepLimit, graceOf(cause, configured, grace));
  const end = Math.max(since + allowance + period, notBefore);
  return end > seenUntil ? Math.max(end, now + NEXT_SIGN) : end;
}

/** A log can change the cause, and with it the grace period, so it is read before a long one ends. */
export function logWantedAt({ since, dueAt, background }: Candidate, { live, wantedAt }: LogRequest): number {
  if (wantedAt !== undefined) return wantedAt;
  if (background) return dueAt;
  return live ? Math.min(dueAt, since + DEFAULT_GRACE) : 0;
}

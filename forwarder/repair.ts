// Decides when to resend a snapshot because the database's conditions do not match its diagnosis.
import { changesAnything, ownCondition, planConditions } from '../shared/core/model/conditions.ts';
import type { Diagnosis } from '../shared/core/model/diagnosis.ts';
import type { ObservedCondition } from '../shared/core/model/fields.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import { STATISTICS } from '../shared/core/diagnosis/symptoms.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';

/** Another controller may keep wiping the conditions, or our writer may only be behind. Neither calls for haste. */
const RETRY = { first: SECOND, max: MINUTE };

export class Repair {
  at = Infinity;
  #attempt = 1;

  /** `sentAt` is when the last snapshot was sent. */
  isDue(doMatch: boolean, sentAt: number, now: number): boolean {
    if (doMatch) this.#attempt = 1;
    this.at = doMatch ? Infinity : sentAt + backoff(this.#attempt, RETRY);
    if (now < this.at) return false;
    this.at = now + backoff(++this.#attempt, RETRY);
    return true;
  }
}

export function reportsTrouble(conditions: ObservedCondition[]): boolean {
  const says = (type: string): string | undefined => ownCondition(conditions, type)?.status;
  return says('Provisioning') === 'False' || says('Degraded') === 'True';
}

export function lacksEvidence({ unread, logs, operatorLog, resource, scrapes }: Snapshot): boolean {
  const reported = ownCondition(resource.status.conditions, 'Degraded')?.message ?? '';
  const isUnsure =
    scrapes && (!scrapes.readAt || scrapes.unread.length > 0 || scrapes.symptoms.some((it) => it.isUndated));
  return (
    (Boolean(isUnsure) && reported.includes(STATISTICS)) ||
    Object.keys(unread).length > 0 ||
    [...logs, operatorLog].some((log) => log?.unread !== undefined) ||
    Boolean(resource.unreadFields?.length)
  );
}

/**
 * When evidence is missing, classify may keep an earlier, more specific diagnosis than the forwarder's. Conditions that
 * report a failure then only have to exist and be of the current generation.
 */
export function conditionsMatch(
  current: ObservedCondition[],
  generation: number | null | undefined,
  sent: { diagnosis: Diagnosis; lacksEvidence: boolean },
): boolean {
  const plan = planConditions(current, sent.diagnosis.conditions, generation);
  if (!sent.lacksEvidence || !reportsTrouble(current)) return !changesAnything(plan);
  return plan.write.every(
    ({ index }) => index !== undefined && (current[index]?.observedGeneration ?? 0) === (generation ?? 0),
  );
}

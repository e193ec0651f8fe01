// When to ask again for conditions that do not match what was sent.
import { changesAnything, ownCondition, planConditions } from '../shared/core/model/conditions.ts';
import type { Diagnosis } from '../shared/core/model/diagnosis.ts';
import type { ObservedCondition } from '../shared/core/model/fields.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';

/** Another controller may keep wiping the conditions, or our writer may only be behind. Neither calls for haste. */
const RETRY = { first: SECOND, max: MINUTE };

export class Repair {
  at = Infinity;
  #attempt = 1;

  /** `sentAt` is when they were last asked for. */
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

export function lacksEvidence({ unread, logs, operatorLog, resource }: Snapshot): boolean {
  return (
    Object.keys(unread).length > 0 ||
    [...logs, operatorLog].some((log) => log?.unread !== undefined) ||
    Boolean(resource.unreadFields?.length)
  );
}

/**
 * Where evidence is lacking, classify may keep an earlier and more specific diagnosis. Conditions that report trouble
 * may then rightly say something else than the forwarder would, and need only be there and up to date.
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

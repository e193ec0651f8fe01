// When to ask again for conditions that do not match what was sent.
import { changesAnything, ownCondition, planConditions } from '../shared/core/model/conditions.ts';
import type { Diagnosis } from '../shared/core/model/diagnosis.ts';
import type { ObservedCondition } from '../shared/core/model/fields.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';

/** Bounds a tug of war with something that keeps wiping them. */
const FIRST_WAIT = SECOND;
/** A writer that is only behind, as in a storm, is not helped by being asked every second. */
const MAX_WAIT = MINUTE;

export class Repair {
  at = Infinity;
  #wait = FIRST_WAIT;

  /** `sentAt` is when they were last asked for. */
  isDue(doMatch: boolean, sentAt: number, now: number): boolean {
    if (doMatch) this.#wait = FIRST_WAIT;
    this.at = doMatch ? Infinity : sentAt + this.#wait;
    if (now < this.at) return false;
    this.#wait = Math.min(2 * this.#wait, MAX_WAIT);
    this.at = now + this.#wait;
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

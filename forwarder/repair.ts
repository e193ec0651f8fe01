// When to ask again for conditions that do not match what was sent.
import { MINUTE, SECOND } from '../shared/text/time.ts';

/** Bounds a tug of war with something that keeps wiping them. */
const FIRST_WAIT = SECOND;
/** A writer that is only behind, as in a storm, is not helped by being asked every second. */
const LONGEST_WAIT = MINUTE;

export class Repair {
  at = Infinity;
  #wait = FIRST_WAIT;

  /** `sentAt` is when they were last asked for. */
  isDue(doMatch: boolean, sentAt: number, now: number): boolean {
    if (doMatch) this.#wait = FIRST_WAIT;
    this.at = doMatch ? Infinity : sentAt + this.#wait;
    if (now < this.at) return false;
    this.#wait = Math.min(2 * this.#wait, LONGEST_WAIT);
    this.at = now + this.#wait;
    return true;
  }
}

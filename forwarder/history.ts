// Records when changes happened that leave no timestamp on any object. Snapshots carry these times as `witnessed`.
import { isFailing, type Diagnosis } from '../shared/core/model/diagnosis.ts';
import type { DatabaseObjects, Snapshot, Unread } from '../shared/core/model/snapshot.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import { timestamp } from '../shared/core/text/time.ts';

export class History {
  readonly #times: Snapshot['witnessed'] = {};
  #lastVerdict?: string;
  #lastGaps?: string;
  #last?: { instructions: string; phase: string };

  get times(): Snapshot['witnessed'] {
    return { ...this.#times };
  }

  noteMovement(now: number): void {
    this.#times.movedAt = timestamp(now);
  }

  noteResource(objects: DatabaseObjects, now: number): void {
    const current = {
      instructions: operatorNamed(objects.operator).instructions(objects),
      phase: operatorNamed(objects.operator).phaseOf(objects),
    };
    const last = this.#last ?? current;
    if (current.instructions !== last.instructions) this.#times.instructedAt = timestamp(now);
    if (current.phase !== last.phase) this.#times.phaseChangedAt = timestamp(now);
    this.#last = current;
  }

  /**
   * Trouble that was there at the first look, or that comes into view with a part that was unread, keeps the rule's
   * estimate. Returns whether any has begun now.
   */
  noteUndated(undated: Record<string, number>, unread: Unread, now: number): boolean {
    const gaps = Object.keys(unread).sort().join();
    const wasWatching = gaps === this.#lastGaps;
    this.#lastGaps = gaps;
    const known = this.#times.firstSeen;
    const times = Object.entries(undated).map(([stage, estimate]): [string, string] => [
      stage,
      known?.[stage] ?? timestamp(wasWatching ? now : estimate),
    ]);
    if (times.length > 0) this.#times.firstSeen = Object.fromEntries(times);
    else if (known) delete this.#times.firstSeen;
    return wasWatching && times.some(([stage]) => !known?.[stage]);
  }

  noteDiagnosis({ health, pending, conditions }: Diagnosis, unread: Unread, now: number): void {
    const verdict = isFailing(health) ? 'failing' : JSON.stringify([health, pending, Object.keys(unread)]);
    if (verdict !== this.#lastVerdict) this.#times.steadySince = timestamp(now);
    this.#lastVerdict = verdict;

    const isOut =
      health !== 'Blocked' &&
      !conditions.some(({ reason }) => reason === 'PrimaryReady' || reason === 'Bootstrapping');
    if (isOut && (health === 'Down' || pending.length > 0)) this.#times.unservedSince ??= timestamp(now);
    else delete this.#times.unservedSince;
  }
}

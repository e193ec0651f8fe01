// Records when changes happened that leave no timestamp on any object. Snapshots carry these times as `witnessed`.
import { isFailing, type Diagnosis, type Edit } from '../shared/core/model/diagnosis.ts';
import type { DatabaseObjects, Resource, Snapshot, Unread } from '../shared/core/model/snapshot.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import type { Settings } from '../shared/core/snapshot/settings.ts';
import { DAY, instant, timestamp } from '../shared/core/text/time.ts';
import { editsBetween } from './edits.ts';

const EDITS_KEPT = 16;

export class History {
  readonly #times: Snapshot['witnessed'] = {};
  #lastVerdict?: string;
  #lastGaps?: string;
  #last?: { instructions: string; phase: string };
  /** As JSON, which needs less memory. */
  #settings?: string;
  #lastWriteAt?: string;
  /** The time of the newest edit that came before the present trouble. Attempts at a fix must not crowd it out. */
  #suspectAt?: string;

  get times(): Snapshot['witnessed'] {
    return { ...this.#times };
  }

  noteMovement(now: number): void {
    this.#times.movedAt = timestamp(now);
    this.#times.watchedSince ??= this.#times.movedAt;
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
    this.#times.watchedSince ??= timestamp(now);
    this.#noteEdits(objects.resource, now);
  }

  #noteEdits(resource: Resource, now: number): void {
    const settings = JSON.stringify(resource.settings ?? {});
    if (settings !== this.#settings) {
      if (this.#settings) {
        const fresh = editsBetween(JSON.parse(this.#settings) as Settings, resource, this.#lastWriteAt, now);
        const edits = [...fresh, ...(this.#times.edits ?? [])];
        this.#keep(
          edits.filter(
            ({ time }, index) => index < EDITS_KEPT || (time === this.#suspectAt && index < 2 * EDITS_KEPT),
          ),
        );
      }
      // The copy is in one piece, and so smaller.
      this.#settings = Buffer.from(settings).toString();
    }
    this.#lastWriteAt = resource.edits?.[0]?.time;
  }

  #keep(edits: Edit[]): void {
    if (edits.length > 0) this.#times.edits = edits;
    else delete this.#times.edits;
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

  noteDiagnosis({ health, pending, conditions, changes }: Diagnosis, unread: Unread, now: number): void {
    this.#suspectAt = changes?.[0]?.time;
    if (health === 'Healthy' && this.#times.edits)
      this.#keep(this.#times.edits.filter(({ time }) => now - instant(time) < DAY));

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

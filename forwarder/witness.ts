// Dates the changes that leave no timestamp on any object.
import type { Diagnosis } from '../shared/contracts/diagnosis.ts';
import type { Picture, Snapshot } from '../shared/contracts/snapshot.ts';
import { adapters } from '../shared/operators/registry.ts';
import { timestamp } from '../shared/text/time.ts';

export class Witness {
  readonly #times: Snapshot['witnessed'] = {};
  #last?: { instructions: string; phase: string };

  get times(): Snapshot['witnessed'] {
    return { ...this.#times };
  }

  noteMovement(now: number): void {
    this.#times.movedAt = timestamp(now);
  }

  noteResource({ operator, resource }: Picture, now: number): void {
    const current = {
      instructions: adapters[operator].instructions(resource),
      phase: adapters[operator].phaseOf(resource),
    };
    const last = this.#last ?? current;
    if (current.instructions !== last.instructions) this.#times.instructedAt = timestamp(now);
    if (current.phase !== last.phase) this.#times.phaseChangedAt = timestamp(now);
    this.#last = current;
  }

  noteDiagnosis({ health, pending, conditions }: Diagnosis, now: number): void {
    const isOut =
      health !== 'Blocked' &&
      !conditions.some(({ reason }) => reason === 'PrimaryReady' || reason === 'Bootstrapping');
    if (isOut && (health === 'Down' || pending.length > 0)) this.#times.unservedSince ??= timestamp(now);
    else delete this.#times.unservedSince;
  }
}

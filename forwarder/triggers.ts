// Decides when the logs of a database's ready pods are read. A quiet database costs no read.
import { stableId } from '../shared/core/model/events.ts';
import { isReady, lastActiveAt } from '../shared/core/model/pods.ts';
import { wantsReadyLogs } from '../shared/core/model/scrapes.ts';
import type { DatabaseObjects, Snapshot } from '../shared/core/model/snapshot.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import { instant, MINUTE, SECOND } from '../shared/core/text/time.ts';
import { reportsTrouble } from './repair.ts';

/** A change shows soon if it is refused, and later if it leaves a replica unable to follow. */
const SOON = 30 * SECOND;
const LATER = 5 * MINUTE;
const WHILE_IT_LASTS = MINUTE;

export class LogTriggers {
  #last?: string;
  #warnedAt?: number;
  /** A log shows trouble, did when it could last be read, or may yet explain what the statistics show. */
  #isFollowing = false;
  #next = Infinity;
  #later = Infinity;

  get nextAt(): number {
    return Math.min(this.#next, this.#later);
  }

  isDue(now: number): boolean {
    return this.#isFollowing || this.nextAt <= now;
  }

  /** Trouble that was reported before this process began may show in nothing but a log. */
  resume(): void {
    this.#isFollowing = true;
  }

  /** The triggers are an edit, a new phase or primary, a pod that starts or stops, and a new warning. */
  noteObjects(objects: DatabaseObjects, now: number): void {
    const { operator, resource, pods, poolerPods, events } = objects;
    const current = stableId(
      resource.metadata.generation ?? 0,
      operatorNamed(operator).phaseOf(objects),
      JSON.stringify(
        [...pods, ...poolerPods].map((pod) => [pod.metadata.uid, isReady(pod), lastActiveAt(pod)]),
      ),
    );
    const isChanged = current !== (this.#last ?? current);
    const warnedAt = Math.max(
      0,
      ...events.map(({ type, metadata }) => (type === 'Warning' ? instant(metadata.creationTimestamp) : 0)),
    );
    if (isChanged || warnedAt > (this.#warnedAt ?? Infinity)) this.trigger(now);
    this.#last = current;
    this.#warnedAt = Math.max(warnedAt, this.#warnedAt ?? 0);
  }

  trigger(now: number): void {
    this.#next = Math.min(this.#next, now + SOON);
    this.#later = now + LATER;
  }

  noteRead(snapshot: Snapshot, showsTrouble: boolean, now: number): void {
    const { isThorough, observedAt, logs, resource, scrapes } = snapshot;
    if (!isThorough) return;
    const isUnknown = logs.some(({ unread }) => unread) && reportsTrouble(resource.status.conditions ?? []);
    this.#isFollowing = showsTrouble || wantsReadyLogs(scrapes) || (this.#isFollowing && isUnknown);
    if (this.#later <= instant(observedAt)) this.#later = Infinity;
    if (this.#next <= instant(observedAt)) this.#next = Infinity;
    if (this.#isFollowing) this.#next = Math.min(this.#next, now + WHILE_IT_LASTS);
  }
}

// Batches events for the bus. While that is unreachable, only the newest event on each subject is held.
import { setTimeout as sleep } from 'node:timers/promises';
import { BATCH_SIZE, type Rejection } from '../shared/platform/aws/eventbridge.ts';
import type { BusEvent } from '../shared/core/model/events.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { SECOND } from '../shared/core/text/time.ts';
import { HEARTBEAT } from './publisher.ts';

export interface SenderOptions {
  put: (batch: BusEvent[]) => Promise<Rejection[]>;
  logger: Logger;
  onOutcome: (outcome: 'done' | 'retried' | 'dead') => void;
}

const RETRY = { first: SECOND / 5, max: 15 * SECOND };
/** Long enough for a burst to fill a batch, too short to notice. */
const BATCH_DELAY = 10;

export class Sender {
  readonly #unsent = new Map<string, BusEvent>();
  readonly #stop = new AbortController();
  #draining?: Promise<void>;
  #failures = 0;

  constructor(private readonly options: SenderOptions) {}

  get backlog(): number {
    return this.#unsent.size;
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  add(event: BusEvent, subject: string): void {
    this.#unsent.set(subject, event);
    this.#draining ??= this.#drain();
  }

  /** Flushes, but does not wait out an outage: the next forwarder resends everything anyway. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#draining;
  }

  async #drain(): Promise<void> {
    await sleep(BATCH_DELAY);
    while (this.#unsent.size > 0) {
      this.#failures = (await this.#sendBatch()) ? 0 : this.#failures + 1;
      if (this.#failures === 0) continue;
      if (this.#stop.signal.aborted) break;
      const delay = backoff(this.#failures, RETRY);
      await sleep(delay, undefined, { signal: this.#stop.signal }).catch(() => undefined);
    }
    this.#draining = undefined;
  }

  /** False if nothing got through. */
  async #sendBatch(): Promise<boolean> {
    const { put, logger, onOutcome } = this.options;
    const batch = new Map<string, BusEvent>();
    // Behind a large fleet's snapshots, a heartbeat could be late enough to raise an incident.
    const heartbeat = this.#unsent.get(HEARTBEAT);
    if (heartbeat) batch.set(HEARTBEAT, heartbeat);
    for (const [subject, event] of this.#unsent) if (batch.set(subject, event).size === BATCH_SIZE) break;
    const events = [...batch.values()];
    const rejections = await put(events).catch((error: unknown) =>
      events.map((event) => ({ event, reason: messageOf(error), isFinal: false })),
    );

    for (const [subject, event] of batch) {
      const rejection = rejections.find((candidate) => candidate.event === event);
      const newest = this.#unsent.get(subject) ?? event;
      this.#unsent.delete(subject);
      // A rejected event goes to the back of the queue, so that it cannot block the rest.
      if (newest !== event || (rejection && !rejection.isFinal)) this.#unsent.set(subject, newest);
      onOutcome(!rejection ? 'done' : rejection.isFinal ? 'dead' : 'retried');
      if (rejection?.isFinal) logger.error(rejection.reason);
      else if (rejection) logger.warn(`${rejection.reason}; trying again`);
    }
    return rejections.filter(({ isFinal }) => !isFinal).length < events.length;
  }
}

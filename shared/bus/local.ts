// The bus of the embedded mode: a durable queue per consumer, with retries and dead letters.
import PQueue from 'p-queue';
import { MalformedError, RetryLater } from '../contracts/errors.ts';
import type { BusEvent } from '../contracts/events.ts';
import type { Work, WorkLog } from '../store/work.ts';
import { messageOf } from '../text/plain.ts';
import { DAY, SECOND } from '../text/time.ts';
import type { Handler } from './handler.ts';
import { isSubscribed, type FunctionName, type Publisher } from './subscriptions.ts';

export interface Consumer {
  /** Names its queue. Each receiver has its own, so that one that fails delays no other. */
  id: string;
  subscription: FunctionName;
  handler: Handler;
  /** Events with the same key are handled one at a time. */
  keyOf?: (event: BusEvent) => string;
  concurrency?: number;
}

export interface BusObserver {
  handled(consumer: string): void;
  failed(consumer: string, reason: string, attempt: number): void;
  buried(work: Work, reason: string): void;
  /** The work log itself cannot be written. */
  broken(error: unknown): void;
}

interface Lane extends Consumer {
  queue: PQueue;
  busy: Map<string, Promise<void>>;
}

const LONGEST_BACKOFF = 30 * SECOND;
const GIVE_UP_AFTER = DAY;

export class LocalBus implements Publisher {
  readonly #lanes = new Map<string, Lane>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #stopped = false;

  constructor(
    private readonly log: WorkLog,
    private readonly observer: BusObserver,
  ) {}

  /** Also resumes what an earlier process left unfinished. */
  start(consumers: Consumer[]): void {
    for (const consumer of consumers) {
      this.#lanes.set(consumer.id, {
        ...consumer,
        queue: new PQueue({ concurrency: consumer.concurrency ?? 1 }),
        busy: new Map(),
      });
    }
    for (const work of this.log.pending()) this.#enqueue(work, 1);
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- a failed write must reject, not throw
  async publish(events: BusEvent[]): Promise<void> {
    for (const event of events) {
      for (const lane of this.#lanes.values()) {
        if (isSubscribed(lane.subscription, event)) this.#enqueue(this.log.add(lane.id, event), 1);
      }
    }
  }

  /** Resolves when all that is left is waiting for a retry. */
  async idle(): Promise<void> {
    const isBusy = ({ queue }: Lane): boolean => queue.pending > 0 || (queue.size > 0 && !queue.isPaused);
    while ([...this.#lanes.values()].some(isBusy)) {
      await Promise.all([...this.#lanes.values()].map(({ queue }) => queue.onPendingZero()));
      await new Promise(setImmediate);
    }
  }

  /** Finishes the work in hand. The rest stays in the log for the next start. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
    for (const { queue } of this.#lanes.values()) queue.clear();
    await this.idle();
  }

  #enqueue(work: Work, attempt: number): void {
    if (this.#stopped) return;
    const lane = this.#lanes.get(work.consumer);
    if (!lane) {
      this.#bury(work, `${work.consumer} is no longer configured`);
      return;
    }
    void lane.queue.add(async () => {
      const key = lane.keyOf?.(work.event) ?? String(work.id);
      const turn = (lane.busy.get(key) ?? Promise.resolve())
        .then(() => this.#handle(lane, work, attempt))
        .catch((error: unknown) => this.observer.broken(error));
      lane.busy.set(key, turn);
      await turn;
      if (lane.busy.get(key) === turn) lane.busy.delete(key);
    });
  }

  async #handle(lane: Lane, work: Work, attempt: number): Promise<void> {
    try {
      await lane.handler(work.event);
    } catch (error) {
      if (error instanceof MalformedError || Date.now() - work.queuedAt > GIVE_UP_AFTER) {
        this.#bury(work, messageOf(error));
        return;
      }
      this.observer.failed(lane.id, messageOf(error), attempt);
      // A service that asks for a pause means all of our requests, not only this one.
      const pause = error instanceof RetryLater ? error.delay : undefined;
      if (pause) lane.queue.pause();
      this.#after(pause ?? Math.min(SECOND * 2 ** (attempt - 1), LONGEST_BACKOFF), () => {
        this.#enqueue(work, attempt + 1);
        if (pause) lane.queue.start();
      });
      return;
    }
    this.log.finish(work);
    this.observer.handled(lane.id);
  }

  #bury(work: Work, reason: string): void {
    this.log.bury(work, reason);
    this.observer.buried(work, reason);
  }

  #after(delay: number, run: () => void): void {
    if (this.#stopped) return;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      run();
    }, delay);
    this.#timers.add(timer);
  }
}

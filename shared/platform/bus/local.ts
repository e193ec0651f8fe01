// The bus of the embedded mode: a durable queue per consumer, with retries and dead letters.
import PQueue from 'p-queue';
import { MalformedError, RetryLater } from '../../core/model/errors.ts';
import type { BusEvent } from '../../core/model/events.ts';
import type { Work, WorkLog } from '../store/work.ts';
import { messageOf } from '../../core/text/plain.ts';
import { DAY, SECOND } from '../../core/text/time.ts';
import type { Handler } from './handler.ts';
import { isSubscribed, type FunctionName, type Publisher } from './subscriptions.ts';

export interface Consumer {
  /** Names its queue. Each receiver has its own, so that one that fails delays no other. */
  id: string;
  subscription: FunctionName;
  handler: Handler;
  /** Narrows the subscription. */
  wants?: (event: BusEvent) => boolean;
  /** Events with the same key are handled one at a time and in order, retries included. */
  keyOf?: (event: BusEvent) => string;
  /** Its key goes before those that wait. */
  isUrgent?: (event: BusEvent) => boolean;
  concurrency?: number;
}

export interface BusObserver {
  handled(consumer: string): void;
  failed(consumer: string, reason: string): void;
  buried(work: Work, reason: string): void;
  /** The work log itself cannot be written. */
  broken(error: unknown): void;
}

/** The work of one key, oldest first. Only its head is ever attempted. */
interface Line {
  key: string;
  work: Work[];
  attempt: number;
  /** Set while the head waits for a retry. */
  backoff?: NodeJS.Timeout;
}

interface Lane extends Consumer {
  queue: PQueue;
  lines: Map<string, Line>;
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
        lines: new Map(),
      });
    }
    for (const work of this.log.pending()) this.#enqueue(work);
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- a failed write must reject, not throw
  async publish(events: BusEvent[]): Promise<void> {
    for (const event of events) {
      for (const lane of this.#lanes.values()) {
        if (isSubscribed(lane.subscription, event) && (lane.wants?.(event) ?? true))
          this.#enqueue(this.log.add(lane.id, event));
      }
    }
  }

  isBusyWith(consumer: string, key: string): boolean {
    return this.#lanes.get(consumer)?.lines.has(key) ?? false;
  }

  /** How many events wait. */
  backlog(): number {
    return [...this.#lanes.values()]
      .flatMap(({ lines }) => [...lines.values()])
      .reduce((sum, { work }) => sum + work.length, 0);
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

  #enqueue(work: Work): void {
    const lane = this.#lanes.get(work.consumer);
    if (!lane) {
      this.#bury(work, `${work.consumer} is no longer configured`);
      return;
    }
    const key = lane.keyOf?.(work.event) ?? String(work.id);
    const line = lane.lines.get(key) ?? { key, work: [], attempt: 1 };
    lane.lines.set(key, line);
    // Fresh news is worth an early retry of what stands before it.
    if (line.work.push(work) === 1 || line.backoff) this.#attempt(lane, line);
  }

  #attempt(lane: Lane, line: Line): void {
    if (line.backoff) this.#timers.delete(line.backoff);
    clearTimeout(line.backoff);
    line.backoff = undefined;
    const [head] = line.work;
    if (!head) lane.lines.delete(line.key);
    else if (!this.#stopped)
      void lane.queue.add(
        () => this.#handle(lane, line, head).catch((error: unknown) => this.observer.broken(error)),
        {
          priority: Number(line.work.some(({ event }) => lane.isUrgent?.(event))),
        },
      );
  }

  async #handle(lane: Lane, line: Line, work: Work): Promise<void> {
    try {
      await lane.handler(work.event);
      this.log.finish(work);
      this.observer.handled(lane.id);
    } catch (error) {
      if (!(error instanceof MalformedError) && Date.now() - work.queuedAt < GIVE_UP_AFTER) {
        this.observer.failed(lane.id, messageOf(error));
        this.#retry(lane, line, error instanceof RetryLater ? error.delay : undefined);
        return;
      }
      this.#bury(work, messageOf(error));
    }
    line.work.shift();
    line.attempt = 1;
    this.#attempt(lane, line);
  }

  #retry(lane: Lane, line: Line, asked: number | undefined): void {
    if (asked) {
      // A service that asks for a pause means all of our requests, not only this one.
      lane.queue.pause();
      this.#after(asked, () => lane.queue.start());
      this.#attempt(lane, line);
      return;
    }
    line.backoff = this.#after(Math.min(SECOND * 2 ** (line.attempt++ - 1), LONGEST_BACKOFF), () =>
      this.#attempt(lane, line),
    );
  }

  #bury(work: Work, reason: string): void {
    this.log.bury(work, reason);
    this.observer.buried(work, reason);
  }

  #after(delay: number, run: () => void): NodeJS.Timeout | undefined {
    if (this.#stopped) return undefined;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      run();
    }, delay);
    this.#timers.add(timer);
    return timer;
  }
}

// The bus of the embedded mode: a durable queue per consumer, with retries and dead letters.
import PQueue from 'p-queue';
import { MalformedError, RetryLater } from '../../core/model/errors.ts';
import type { BusEvent } from '../../core/model/events.ts';
import type { Work, WorkLog } from '../store/work.ts';
import { messageOf } from '../../core/text/plain.ts';
import { backoff } from '../../core/text/backoff.ts';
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
  /** An urgent event's group is handled before the other waiting groups. */
  isUrgent?: (event: BusEvent) => boolean;
  concurrency?: number;
}

export interface BusObserver {
  handled(consumer: string): void;
  failed(consumer: string, reason: string): void;
  deadLettered(work: Work, reason: string): void;
  /** The work log itself cannot be written. */
  broken(error: unknown): void;
}

/** The events of one key, oldest first, as in an SQS FIFO queue. Only the first is ever attempted. */
interface MessageGroup {
  key: string;
  work: Work[];
  attempt: number;
  /** Set while the head waits for a retry. */
  retryTimer?: NodeJS.Timeout;
}

interface ConsumerQueue extends Consumer {
  queue: PQueue;
  groups: Map<string, MessageGroup>;
}

const RETRY = { first: SECOND, max: 30 * SECOND };
const GIVE_UP_AFTER = DAY;

export class LocalBus implements Publisher {
  readonly #consumers = new Map<string, ConsumerQueue>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #uncommitted = 0;
  #stopped = false;

  constructor(
    private readonly log: WorkLog,
    private readonly observer: BusObserver,
  ) {}

  /** Also resumes what an earlier process left unfinished. */
  start(consumers: Consumer[]): void {
    for (const consumer of consumers) {
      this.#consumers.set(consumer.id, {
        ...consumer,
        queue: new PQueue({ concurrency: consumer.concurrency ?? 1 }),
        groups: new Map(),
      });
    }
    for (const work of this.log.pending()) this.#enqueue(work);
  }

  async publish(events: BusEvent[]): Promise<void> {
    const added: Work[] = [];
    try {
      for (const event of events) {
        for (const consumer of this.#consumers.values()) {
          if (isSubscribed(consumer.subscription, event) && (consumer.wants?.(event) ?? true))
            added.push(this.log.add(consumer.id, event));
        }
      }
    } finally {
      // No consumer may act on an event that a crash could still undo.
      this.#uncommitted += added.length;
      await this.log.committed().finally(() => (this.#uncommitted -= added.length));
      for (const work of added) this.#enqueue(work);
    }
  }

  isBusyWith(consumer: string, key: string): boolean {
    return this.#consumers.get(consumer)?.groups.has(key) ?? false;
  }

  /** How many events wait. */
  backlog(): number {
    return [...this.#consumers.values()]
      .flatMap(({ groups }) => [...groups.values()])
      .reduce((sum, { work }) => sum + work.length, this.#uncommitted);
  }

  /** Resolves when all that is left is waiting for a retry. */
  async idle(): Promise<void> {
    const isBusy = ({ queue }: ConsumerQueue): boolean =>
      queue.pending > 0 || (queue.size > 0 && !queue.isPaused);
    while (this.#uncommitted > 0 || [...this.#consumers.values()].some(isBusy)) {
      await Promise.all([...this.#consumers.values()].map(({ queue }) => queue.onPendingZero()));
      await new Promise(setImmediate);
    }
  }

  /** Finishes the work in hand. The rest stays in the log for the next start. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
    for (const { queue } of this.#consumers.values()) queue.clear();
    await this.idle();
    await this.log.committed().catch((error: unknown) => this.observer.broken(error));
  }

  #enqueue(work: Work): void {
    const consumer = this.#consumers.get(work.consumer);
    if (!consumer) {
      this.#deadLetter(work, `${work.consumer} is no longer configured`);
      return;
    }
    const key = consumer.keyOf?.(work.event) ?? String(work.id);
    const group = consumer.groups.get(key) ?? { key, work: [], attempt: 1 };
    consumer.groups.set(key, group);
    // A new event triggers an early retry of the one that blocks it.
    if (group.work.push(work) === 1 || group.retryTimer) this.#attempt(consumer, group);
  }

  #attempt(consumer: ConsumerQueue, group: MessageGroup): void {
    if (group.retryTimer) this.#timers.delete(group.retryTimer);
    clearTimeout(group.retryTimer);
    group.retryTimer = undefined;
    const [head] = group.work;
    if (!head) consumer.groups.delete(group.key);
    else if (!this.#stopped)
      void consumer.queue.add(
        () => this.#handle(consumer, group, head).catch((error: unknown) => this.observer.broken(error)),
        {
          priority: Number(group.work.some(({ event }) => consumer.isUrgent?.(event))),
        },
      );
  }

  async #handle(consumer: ConsumerQueue, group: MessageGroup, work: Work): Promise<void> {
    try {
      await consumer.handler(work.event);
      this.log.finish(work);
      this.observer.handled(consumer.id);
    } catch (error) {
      if (!(error instanceof MalformedError) && Date.now() - work.queuedAt < GIVE_UP_AFTER) {
        this.observer.failed(consumer.id, messageOf(error));
        this.#retry(consumer, group, error instanceof RetryLater ? error.delay : undefined);
        return;
      }
      this.#deadLetter(work, messageOf(error));
    }
    group.work.shift();
    group.attempt = 1;
    this.#attempt(consumer, group);
  }

  #retry(consumer: ConsumerQueue, group: MessageGroup, asked: number | undefined): void {
    if (asked) {
      // A service that asks for a pause means all of our requests, not only this one.
      consumer.queue.pause();
      this.#after(asked, () => consumer.queue.start());
      this.#attempt(consumer, group);
      return;
    }
    group.retryTimer = this.#after(backoff(group.attempt++, RETRY), () => this.#attempt(consumer, group));
  }

  #deadLetter(work: Work, reason: string): void {
    this.log.deadLetter(work, reason);
    this.observer.deadLettered(work, reason);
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

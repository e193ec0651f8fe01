// Rate and concurrency limits on requests to the API server, and the priorities among waiting requests.
import { SECOND } from '../../core/text/time.ts';
import { FairQueue } from './fair-queue.ts';

const DEFAULT_RATE = 200;

/**
 * `vital` is for the Lease and rebuilds, `down` for a database that is not serving, and `later` for what nobody waits
 * on.
 */
export const URGENCY = { later: 0, normal: 2, down: 4, vital: 6 } as const;
export type Urgency = keyof typeof URGENCY;

/** Whom a request is for. */
export interface Origin {
  urgency: Urgency;
  namespace?: string;
  /** Of the pod whose log is read. */
  node?: string;
}

/** A kubelet that has not answered by then may never do so. */
const SLOW_LOG = SECOND / 5;

export class Throttle {
  readonly #requests: FairQueue;
  readonly #logs: FairQueue;

  /** A `limit` covers requests and log reads together. Without one, each has the default rate to itself. */
  constructor(private readonly limit?: number) {
    this.#requests = new FairQueue({ perSecond: limit ?? DEFAULT_RATE, concurrency: 16, perNamespace: 12 });
    this.#logs = new FairQueue({ perSecond: limit ? limit / 2 : DEFAULT_RATE, concurrency: 8 });
  }

  /** Writes go ahead of reads of the same urgency, since users are waiting to see them. */
  request<Result>(origin: Origin, isWrite: boolean, send: () => Promise<Result>): Promise<Result> {
    const { urgency } = origin;
    // What is vital must not wait behind its namespace's other requests.
    const namespace = urgency === 'vital' ? undefined : origin.namespace;
    return this.#requests.add({ priority: URGENCY[urgency] + Number(isWrite), namespace }, send);
  }

  /**
   * A log read depends on a kubelet, which may hang. It holds no request slot, and a slow one frees its log slot too.
   */
  async log<Result>({ urgency, namespace, node }: Origin, read: () => Promise<Result>): Promise<Result> {
    return this.#logs.add({ priority: URGENCY[urgency], namespace, node }, async (release) => {
      // One priority for all keeps them in the order that the queue of logs chose.
      if (this.limit) await this.#requests.add({ priority: URGENCY.down }, () => Promise.resolve());
      const timer = setTimeout(release, SLOW_LOG);
      return read().finally(() => clearTimeout(timer));
    });
  }

  /** Drops the log reads that have not begun, which would keep the process from ending. */
  close(): void {
    this.#logs.clear();
  }
}

// The limits on requests to the API server, and who goes first when they bind.
import PQueue from 'p-queue';
import { SECOND } from '../text/time.ts';

export const DEFAULT_RATE = 200;

/** `vital` keeps pgwhy itself safe, `down` is for a database that does not serve, and `later` is what nobody waits for. */
export const URGENCY = { later: 0, normal: 2, down: 4, vital: 6 } as const;
export type Urgency = keyof typeof URGENCY;

function queue(perSecond: number, concurrency: number): PQueue {
  const intervalCap = Math.ceil(perSecond / 10);
  return new PQueue({ concurrency, intervalCap, interval: (SECOND * intervalCap) / perSecond });
}

export class Throttle {
  readonly #requests: PQueue;
  /** Every log comes through the API server from a kubelet, and a slow one must not take up all the places. */
  readonly #logs: PQueue;

  constructor(perSecond: number) {
    this.#requests = queue(perSecond, 16);
    this.#logs = queue(perSecond / 2, 8);
  }

  /** A write is what someone is waiting for. */
  request<Result>(urgency: Urgency, isWrite: boolean, send: () => Promise<Result>): Promise<Result> {
    return this.#requests.add(send, { priority: URGENCY[urgency] + Number(isWrite) });
  }

  log<Result>(urgency: Urgency, read: () => Promise<Result>): Promise<Result> {
    return this.#logs.add(read, { priority: URGENCY[urgency] });
  }
}

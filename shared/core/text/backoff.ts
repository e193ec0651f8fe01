export interface Backoff {
  /** The delay after the first failure, in milliseconds. */
  first: number;
  max?: number;
  /** Takes up to half off each delay, so that clients which failed together do not retry together. */
  jitter?: boolean;
}

/** How long to wait after this many failures in a row, counted from 1. Each failure doubles the delay. */
export function backoff(failures: number, { first, max = Infinity, jitter = false }: Backoff): number {
  const delay = Math.min(first * 2 ** (failures - 1), max);
  return jitter ? delay * (0.5 + Math.random() / 2) : delay;
}

import { RetryLater } from '../../core/model/errors.ts';
import { MINUTE, SECOND } from '../../core/text/time.ts';
import type { Store } from './store.ts';

/** Longer than a function's time-out. */
const LEASE_DURATION = 1.25 * MINUTE;

/** Keeps concurrent invocations from working on one target at once. */
async function withLease(
  { leases }: Store,
  site: string,
  target: string,
  work: () => Promise<void>,
): Promise<void> {
  const held = await leases.get(site, target);
  const version = held?.version ?? 0;
  const isFree = (held?.value.until ?? 0) <= Date.now();
  if (!isFree || !(await leases.put(site, target, { until: Date.now() + LEASE_DURATION }, version))) {
    throw new RetryLater(`another invocation is working on ${target}`, SECOND);
  }
  try {
    await work();
  } finally {
    // If this fails, the lease runs out by itself.
    await leases.put(site, target, { until: 0 }, version + 1).catch(() => undefined);
  }
}

export type Exclusively = (site: string, target: string, work: () => Promise<void>) => Promise<void>;

/** Invocations of one process take turns, so that only other processes meet a held lease. */
export function exclusively(store?: Store): Exclusively {
  const turns = new Map<string, Promise<void>>();
  return async (site, target, work) => {
    const key = `${site}/${target}`;
    const run = (): Promise<void> => (store ? withLease(store, site, target, work) : work());
    const turn = (turns.get(key) ?? Promise.resolve()).then(run, run);
    turns.set(key, turn);
    await turn.finally(() => turns.get(key) === turn && turns.delete(key));
  };
}

// Sends to every replica of a service, at the pace of the fastest.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/text/time.ts';
import { NotSent } from './receiver.ts';

/** How long the others get after the first answer. Lambda freezes a call that is not waited for. */
const GRACE = SECOND / 2;
/** How long a replica that missed the grace is called without being waited for. */
const LATE_FOR = 30 * SECOND;
/** Each call to a replica that hangs holds a socket until its time-out. */
const MAX_IN_FLIGHT = 256;

type Call = (address: string) => Promise<unknown>;

/** The returned function fails only if every replica does. It resolves to whether all of them confirmed the call. */
export function broadcaster(addresses: string[]): (call: Call) => Promise<boolean> {
  const replicas = addresses.map((address) => ({ address, inFlight: 0, lateUntil: 0 }));

  return async (call) => {
    const startedAt = performance.now();
    const calls = replicas.map((replica) => {
      const progress = { replica, isSettled: false, isTaken: false };
      async function send(): Promise<void> {
        try {
          if (replica.inFlight++ >= MAX_IN_FLIGHT) throw new NotSent('a replica is not answering');
          await call(replica.address);
          progress.isTaken = true;
          if (performance.now() - startedAt < GRACE) replica.lateUntil = 0;
        } finally {
          replica.inFlight--;
          progress.isSettled = true;
        }
      }
      return Object.assign(progress, { done: send() });
    });
    await Promise.any(calls.map(({ done }) => done)).catch((error: unknown) => {
      throw (error as AggregateError).errors[0];
    });

    const awaited = calls.filter(({ replica }) => replica.lateUntil <= startedAt);
    await Promise.race([
      Promise.allSettled(awaited.map(({ done }) => done)),
      sleep(GRACE, undefined, { ref: false }),
    ]);
    for (const { replica, isSettled } of awaited)
      if (!isSettled) replica.lateUntil = performance.now() + LATE_FOR;
    return calls.every(({ isTaken }) => isTaken);
  };
}

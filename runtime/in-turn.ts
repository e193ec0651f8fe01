// In a storm, Events trail the conditions, with which they share the API budget.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../shared/core/text/time.ts';
import type { Handler } from '../shared/platform/bus/handler.ts';

const PAUSE = SECOND / 4;
const LONGEST_WAIT = 15 * SECOND;

/** `second` waits for a pause in the calls of `first`, unless those have gone on for long. */
export function inTurn(first: Handler, second: Handler): [Handler, Handler] {
  let [busySince, busyUntil] = [0, 0];
  const isBusy = (): boolean => performance.now() < Math.min(busyUntil, busySince + LONGEST_WAIT);
  return [
    (event) => {
      const now = performance.now();
      if (now > busyUntil) busySince = now;
      busyUntil = now + PAUSE;
      return first(event);
    },
    async (event) => {
      while (isBusy()) await sleep(PAUSE);
      return second(event);
    },
  ];
}

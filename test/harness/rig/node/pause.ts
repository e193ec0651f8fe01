import { sleep } from '../../support/wait.ts';

/** Waits, but no longer than until `signal`. */
export const pause = (seconds, signal) => sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);

import type { Action } from '../../shared/contracts/audit.ts';
import type { DatabaseState } from '../../shared/contracts/state.ts';
import type { Store } from '../../shared/store/store.ts';

/** The part of `cleanup` that differs between the modes. Making one fails while a writer is still running. */
export interface Retirement {
  site: string;
  /** Absent if there is no state to close incidents in. */
  store?: Store;
  /** Records what was done, and closes these databases' incidents. It is not called in a dry run. */
  finish(actions: Action[], states: DatabaseState[]): Promise<void>;
}

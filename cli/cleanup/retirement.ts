import type { Action } from '../../shared/core/model/audit.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import type { Store } from '../../shared/platform/store/store.ts';

/** The part of `cleanup` that needs state, and so differs between the modes. */
export interface Retirement {
  site: string;
  /** Absent if there is no state to close incidents in. */
  store?: Store;
  /** Records what was done, and closes these databases' incidents. It is not called in a dry run. */
  finish(actions: Action[], states: DatabaseState[]): Promise<void>;
}

/** Replaces a `Retirement` when the state is damaged or unreachable. */
export interface Unavailable {
  error: unknown;
}

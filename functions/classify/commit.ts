import type { Publisher } from '../../shared/bus/subscriptions.ts';
import type { DatabaseState } from '../../shared/contracts/state.ts';
import type { Store } from '../../shared/store/store.ts';

export interface Ledger {
  store: Store;
  bus: Publisher;
}

/**
 * Stores the next state together with its events, then publishes them. A crash in between leaves them in the
 * outbox, where the next commit finds them. `next` returns undefined to leave the state as it is.
 */
export async function commit(
  { store: { databases }, bus }: Ledger,
  site: string,
  uid: string,
  next: (state: DatabaseState | undefined) => DatabaseState | undefined,
): Promise<void> {
  for (;;) {
    const stored = await databases.get(site, uid);
    const changed = next(stored?.value);
    let version = stored?.version ?? 0;
    if (changed && !(await databases.put(site, uid, changed, version++))) continue;

    const state = changed ?? stored?.value;
    if (!state?.outbox.length) return;
    await bus.publish(state.outbox);
    // If this loses a race, the winner publishes the events again, and consumers know a repeat by its id.
    await databases.put(site, uid, { ...state, outbox: [] }, version);
    return;
  }
}

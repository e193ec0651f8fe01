import type { BusEvent } from '../../core/model/events.ts';
import type { Table } from '../store/store.ts';
import type { Publisher } from './subscriptions.ts';

/**
 * Stores the next state together with its events, then publishes them. A crash in between leaves them in the
 * outbox, where the next commit finds them. `next` returns undefined to leave the state as it is.
 */
export async function commit<State extends { outbox: BusEvent[] }>(
  table: Table<State>,
  bus: Publisher,
  [site, key]: [site: string, key: string],
  next: (state: State | undefined) => State | undefined,
): Promise<void> {
  for (;;) {
    const stored = await table.get(site, key);
    const changed = next(stored?.value);
    let version = stored?.version ?? 0;
    if (changed && !(await table.put(site, key, changed, version++))) continue;

    const state = changed ?? stored?.value;
    if (!state?.outbox.length) return;
    await bus.publish(state.outbox);
    // If this loses a race, the winner publishes the events again, and consumers know a repeat by its id.
    await table.put(site, key, { ...state, outbox: [] }, version);
    return;
  }
}

import type { EventOf } from '../../shared/core/model/events.ts';
import { instant, SECOND } from '../../shared/core/text/time.ts';
import type { Store } from '../../shared/platform/store/store.ts';
import { importDatabases, keepSignOfLife } from '../../shared/platform/store/summaries.ts';

/** The forwarder looks once a second whether a heartbeat is due. */
const LATENESS = 3 * SECOND;

/** A site counts as watched between two heartbeats in a row from one forwarder that was in sync at both. */
export function coverageKeeper(
  store: Store,
  interval: number,
): (event: EventOf<'site.heartbeat'>, site: string) => Promise<void> {
  const imported = new Set<string>();
  return async ({ detail: { synced, order, time } }, site) => {
    if (!synced) return;
    const sign = { run: order.epoch, time: instant(time), tolerance: interval + LATENESS };
    await keepSignOfLife(store.audit, site, sign);
    if (!imported.has(site)) await importDatabases(store, site);
    imported.add(site);
  };
}

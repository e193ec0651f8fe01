import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import { refOf } from '../../shared/snapshot/assemble.ts';
import { commit, type Ledger } from './commit.ts';
import { afterRemoval, afterSnapshot, removalBy, type Settings } from './transitions.ts';

/** Turns what the forwarder saw into a stored diagnosis and the news of it. */
export function classifyHandler(ledger: Ledger, settings: Settings): Handler {
  return createHandler('classify', async (event, site) => {
    const { time, order } = event.detail;
    switch (event['detail-type']) {
      case 'database.observed': {
        const { snapshot } = event.detail;
        return commit(ledger, site, refOf(snapshot).uid, (state) =>
          afterSnapshot(state, { site, order, snapshot }, settings),
        );
      }
      case 'database.removed': {
        const { database, as } = event.detail;
        const removal = { site, order, time, database, as, withdraw: as === 'unwatched' };
        return commit(ledger, site, database.uid, (state) => afterRemoval(state, removal));
      }
      case 'site.inventory': {
        const inventory = { ...event.detail, uids: new Set(event.detail.uids) };
        for await (const { database, removed, outbox } of ledger.store.databases.all(site)) {
          const as = removed ? undefined : removalBy(inventory, database);
          // This is also the sweep that publishes what a crash left in an outbox.
          if (!as && outbox.length === 0) continue;
          // A namespace that has left the scope is not ours to write in, even to withdraw conditions.
          const removal = as && { site, order, time, database, as, withdraw: false };
          await commit(ledger, site, database.uid, (state) => removal && afterRemoval(state, removal));
        }
      }
    }
  });
}

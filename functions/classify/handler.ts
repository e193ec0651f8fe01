import PQueue from 'p-queue';
import * as z from 'zod';
import { commit } from '../../shared/platform/bus/commit.ts';
import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import { parseOrThrow } from '../../shared/core/model/parse.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import type { Store } from '../../shared/platform/store/store.ts';
import { afterClick } from './on-call.ts';
import { afterNote, afterRemoval, afterSnapshot, removalBy, type Settings } from './transitions.ts';

/** Checked within its envelope, so that an error gives the field's path in the event. */
const withSnapshot = z.object({ detail: z.object({ snapshot: snapshotSchema }) });

interface Dependencies {
  store: Store;
  bus: Publisher;
  onState?: (state: DatabaseState) => void;
  /** How many of an inventory's removals are stored at once. */
  concurrency?: number;
}

/** A forwarder in the same process calls this itself: its snapshot needs no check, and comes with its diagnosis. */
export function classifySnapshot(
  { store, bus, onState }: Dependencies,
  settings: Settings,
  message: Parameters<typeof afterSnapshot>[1],
): Promise<void> {
  return commit(store.databases, bus, [message.site, refOf(message.snapshot).uid], (state) => {
    const next = afterSnapshot(state, message, settings);
    if (next) onState?.(next);
    return next;
  });
}

/** Diagnoses a snapshot, stores the result, and publishes what changed. */
export function classifyHandler(dependencies: Dependencies, settings: Settings): Handler {
  const {
    store: { databases },
    bus,
    onState,
    concurrency = 16,
  } = dependencies;
  return createHandler('classify', async (event, site) => {
    if (event['detail-type'] === 'incident.noted') {
      const { detail } = event;
      return commit(databases, bus, [site, detail.database.uid], (state) =>
        afterNote(state, site, detail, settings),
      );
    }
    if (event['detail-type'] === 'button.clicked') {
      const { detail } = event;
      return commit(databases, bus, [site, detail.database.uid], (state) => {
        const next = afterClick(state, site, detail, settings.incidents);
        if (next) onState?.(next);
        return next;
      });
    }
    const { time, order } = event.detail;
    switch (event['detail-type']) {
      case 'database.observed': {
        const { snapshot } = parseOrThrow(withSnapshot, event, 'An event for classify').detail;
        return classifySnapshot(dependencies, settings, { site, order, snapshot });
      }
      case 'database.removed': {
        const { database, as } = event.detail;
        const removal = { site, order, time, database, as, withdraw: as === 'unwatched' };
        return commit(databases, bus, [site, database.uid], (state) =>
          afterRemoval(state, removal, settings),
        );
      }
      default: {
        const inventory =
          event['detail-type'] === 'site.inventory'
            ? { ...event.detail, uids: new Set(event.detail.uids) }
            : undefined;
        const removals: (() => Promise<void>)[] = [];
        for await (const { database, removed } of databases.all(site)) {
          const as = inventory ? removalBy(inventory, database) : 'unwatched';
          if (removed || !as) continue;
          // pgwhy must not write outside its scope, not even to remove its conditions.
          const removal = { site, order, time, database, as, withdraw: false };
          removals.push(() =>
            commit(databases, bus, [site, database.uid], (state) => afterRemoval(state, removal, settings)),
          );
        }
        await new PQueue({ concurrency }).addAll(removals);
      }
    }
  });
}

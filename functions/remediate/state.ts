// Stores a site's rebuilds and reports their progress.
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { stableId, type BusEvent } from '../../shared/core/model/events.ts';
import type { Logger } from '../../shared/core/model/logger.ts';
import { STAGES, type News, type SiteRebuilds } from '../../shared/core/model/rebuild.ts';
import { SITE_KEY, type Store } from '../../shared/platform/store/store.ts';
import { commit } from '../../shared/platform/bus/commit.ts';
import { actionEvent, noteEvent } from '../../shared/platform/bus/records.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import { putEvent } from '../../shared/platform/kube/events.ts';
import type { InspectionSettings } from '../../shared/platform/kube/inspect.ts';

export interface Remediator {
  store: Store;
  bus: Publisher;
  kube: KubeClient;
  settings: InspectionSettings;
  logger: Logger;
  dryRun: boolean;
}

/** The remediator, with the database that it is reconciling. */
export interface RebuildTask extends Remediator {
  site: string;
  database: DatabaseRef;
  incidentId?: string;
  /** It is ignored, or its site has been cleaned up. */
  isUnwatched?: boolean;
}

const EMPTY: SiteRebuilds = { rebuilds: [], refused: [], outbox: [] };

export async function readRebuilds({ store, site }: RebuildTask): Promise<SiteRebuilds> {
  return (await store.rebuilds.get(site, SITE_KEY))?.value ?? EMPTY;
}

/** Other databases' rebuilds share the item, so `change` may be called again. */
export async function updateRebuilds(
  { store, site }: RebuildTask,
  change: (state: SiteRebuilds) => SiteRebuilds,
): Promise<void> {
  for (;;) {
    const { value, version } = (await store.rebuilds.get(site, SITE_KEY)) ?? { value: EMPTY, version: 0 };
    const next = change(value);
    if (
      JSON.stringify(next) === JSON.stringify(value) ||
      (await store.rebuilds.put(site, SITE_KEY, next, version))
    )
      return;
  }
}

/**
 * Ids are stable, so a repeat is reported once. They begin with the rebuild's id, by which `pgwhy rebuild` finds its
 * Events.
 */
export function eventsFor(
  { site, database, incidentId }: RebuildTask,
  rebuildId: string,
  news: News[],
): BusEvent[] {
  return news.flatMap(({ stage, text, key = '' }) => {
    const id = `${rebuildId}-${stableId(stage, key).slice(0, 8)}`;
    const { action, outcome } = STAGES[stage];
    return [
      actionEvent(site, { database, incidentId, actor: 'remediate', action, outcome, reason: text }, id),
      noteEvent(site, { database, noteId: id, text }),
    ];
  });
}

/** Publishes the events, and writes each audit record as an Event on the Cluster too. */
export async function report({ bus, kube, logger, dryRun }: RebuildTask, events: BusEvent[]): Promise<void> {
  await bus.publish(events);
  for (const event of dryRun ? [] : events) {
    if (event['detail-type'] !== 'action.recorded') continue;
    const { id, time, database, action, outcome, reason: message } = event.detail;
    const stage = Object.values(STAGES).find((each) => each.action === action);
    if (!database || !stage) continue;
    const type = outcome === 'done' ? 'Normal' : 'Warning';
    await putEvent(kube, database, { id, time, type, reason: stage.reason, message }).catch(
      (error: unknown) => {
        if (!hasStatus(error, 403, 404)) throw error;
        logger.warn(`no Event was written: ${error.message}`);
      },
    );
  }
}

export function flush(task: RebuildTask): Promise<void> {
  const publisher = { publish: (events: BusEvent[]) => report(task, events) };
  return commit(task.store.rebuilds, publisher, [task.site, SITE_KEY], () => undefined);
}

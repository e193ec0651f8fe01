import { createEvent, stableId, type BusEvent } from '../../core/model/events.ts';
import { isActive } from '../../core/model/rebuild.ts';
import { SITE_KEY } from '../../core/model/state.ts';
import type { Store } from '../store/store.ts';

/**
 * One event per database with an active rebuild or unpublished reports. Polled, since a passing deadline triggers no
 * watch.
 */
export async function dueRebuilds({ rebuilds }: Store, site: string, time: string): Promise<BusEvent[]> {
  const state = (await rebuilds.get(site, SITE_KEY))?.value;
  const databases = [
    ...(state?.rebuilds.filter(isActive) ?? []).map(({ database }) => database),
    ...(state?.outbox ?? []).flatMap(({ detail }) => ('database' in detail ? (detail.database ?? []) : [])),
  ];
  return [...new Map(databases.map((database) => [database.uid, database])).values()].map((database) =>
    createEvent('rebuild.due', { site, time, id: stableId(database.uid, 'rebuild', time) }, { database }),
  );
}

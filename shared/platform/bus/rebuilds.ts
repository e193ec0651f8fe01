import { createEvent, stableId, type BusEvent } from '../../core/model/events.ts';
import { isActive } from '../../core/model/rebuild.ts';
import { SITE_KEY, type Store } from '../store/store.ts';
import { HOUR, instant } from '../../core/text/time.ts';

/** A check that keeps failing is given up, until the database's next snapshot asks for it again. */
const isDue = (lateBy: number): boolean => lateBy >= 0 && lateBy < HOUR;

/**
 * One event per database with an active rebuild, a standstill to check or unpublished reports. Polled, since a passing deadline triggers no
 * watch.
 */
export async function dueRebuilds({ rebuilds }: Store, site: string, time: string): Promise<BusEvent[]> {
  const state = (await rebuilds.get(site, SITE_KEY))?.value;
  const databases = [
    ...(state?.rebuilds.filter(isActive) ?? []).map(({ database }) => database),
    ...(state?.stalls ?? [])
      .filter(({ checkAt }) => isDue(instant(time) - checkAt))
      .map(({ database }) => database),
    ...(state?.outbox ?? []).flatMap(({ detail }) => ('database' in detail ? (detail.database ?? []) : [])),
  ];
  return [...new Map(databases.map((database) => [database.uid, database])).values()].map((database) =>
    createEvent('rebuild.due', { site, time, id: stableId(database.uid, 'rebuild', time) }, { database }),
  );
}

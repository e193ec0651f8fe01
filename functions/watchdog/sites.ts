import { commit } from '../../shared/platform/bus/commit.ts';
import { dueRebuilds } from '../../shared/platform/bus/rebuilds.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import { createEvent, isAfter, stableId, type EventOf } from '../../shared/core/model/events.ts';
import type { Incident } from '../../shared/core/model/incident.ts';
import type { SiteState } from '../../shared/core/model/state.ts';
import { SITE_KEY, type Store } from '../../shared/platform/store/store.ts';
import { fireDueTimers } from '../../shared/notify/timers.ts';
import { openIncident } from '../../shared/core/incidents/machine.ts';
import { advanceSite, type SiteTiming } from '../../shared/core/incidents/site.ts';
import { sweep } from '../../shared/platform/bus/sweep.ts';
import { HOUR, instant, timestamp } from '../../shared/core/text/time.ts';

export interface Watchdog {
  store: Store;
  bus: Publisher;
  sites: string[];
  receivers: string[];
  remediates: boolean;
  timing: SiteTiming;
  /** The watchdog's clock. A site's own may be wrong. */
  now: () => number;
  onCount: (site: string, open: Incident[]) => void;
}

function withSiteIncident({ timing }: Watchdog, site: string, state: SiteState, time: string): SiteState {
  const { state: incidents, news } = advanceSite(site, state, time, timing);
  if (!news) return incidents === state.incidents ? state : { ...state, incidents };
  const { type, incident } = news;
  const event = createEvent(type, { site, time, id: stableId(incident.id, incident.revision) }, { incident });
  return { ...state, incidents, outbox: [...state.outbox, event] };
}

export function recordHeartbeat(
  watchdog: Watchdog,
  site: string,
  event: EventOf<'site.heartbeat' | 'site.retired'>,
): Promise<void> {
  const time = timestamp(watchdog.now());
  const { order } = event.detail;
  return commit(watchdog.store.sites, watchdog.bus, [site, SITE_KEY], (state) => {
    if (state && !isAfter(order, state.order)) return undefined;
    const known = state ?? { incidents: {}, outbox: [], syncedAt: time };
    if (event['detail-type'] === 'site.retired')
      return withSiteIncident(watchdog, site, { ...known, order, heardAt: time, retired: true }, time);
    const { synced, problem } = event.detail;
    const syncedAt = synced || state?.retired ? time : known.syncedAt;
    return withSiteIncident(
      watchdog,
      site,
      { ...known, order, heardAt: time, syncedAt, problem, retired: false },
      time,
    );
  });
}

/** A site that has never been heard from is not installed yet, which is no incident. */
export async function checkSite(watchdog: Watchdog, site: string): Promise<void> {
  const { store, bus, receivers, now, onCount } = watchdog;
  const time = timestamp(now());
  const state = (await store.sites.get(site, SITE_KEY))?.value;
  if (!state) return;

  const repeat = now() - instant(state.repeatedAt) >= HOUR;
  await commit(store.sites, bus, [site, SITE_KEY], (current) => {
    const next =
      current && withSiteIncident(watchdog, site, repeat ? { ...current, repeatedAt: time } : current, time);
    return next === current ? undefined : next;
  });
  const open = await sweep({ store, bus }, site, { repeat, time });
  await fireDueTimers({ store, bus }, site, { receivers, now: now() });
  if (watchdog.remediates) await bus.publish(await dueRebuilds(store, site, time));
  const own = openIncident((await store.sites.get(site, SITE_KEY))?.value.incidents ?? {});
  if (own && repeat)
    await bus.publish([
      createEvent('incident.ongoing', { site, time, id: stableId(own.id, time) }, { incident: own }),
    ]);
  onCount(site, own ? [own, ...open] : open);
}

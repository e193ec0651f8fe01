import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import { recordHeartbeat, checkSite, type Watchdog } from './sites.ts';

/** Reports a site that sends no heartbeats or cannot read its API server, and finishes other functions' interrupted work. */
export function watchdogHandler(watchdog: Watchdog): Handler {
  return createHandler('watchdog', async (event, site) => {
    if (event['detail-type'] !== 'site.patrol') return recordHeartbeat(watchdog, site, event);
    const results = await Promise.allSettled(watchdog.sites.map((each) => checkSite(watchdog, each)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  });
}

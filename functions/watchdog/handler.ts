import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import { hear, patrol, type Watchdog } from './patrol.ts';

/** Notices a site that has gone silent or blind, and finishes what other functions left undone. */
export function watchdogHandler(watchdog: Watchdog): Handler {
  return createHandler('watchdog', (event, site) =>
    event['detail-type'] === 'site.patrol' ? patrol(watchdog, site) : hear(watchdog, site, event),
  );
}

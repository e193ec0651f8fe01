import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import type { Exclusively } from '../../shared/store/lease.ts';
import { announceCause, writeConditions, type Writer } from './write.ts';

/**
 * Makes a database's conditions match its stored diagnosis, and puts a change of cause in an Event. With a queue for each
 * part, no condition waits for an Event.
 */
export function conditionsHandler(
  writer: Writer,
  exclusively: Exclusively,
  only?: 'conditions' | 'events',
): Handler {
  return createHandler('conditions', (event, site) => {
    const { uid } = event.detail.database;
    const change = event['detail-type'] === 'diagnosis.changed' ? event.detail : undefined;
    return exclusively(site, `conditions/${uid}`, async () => {
      const state = (await writer.store.databases.get(site, uid))?.value;
      if (!state || state.removed === 'deleted') return;
      const exists = only === 'events' || (await writeConditions(writer, site, state, change?.id));
      if (exists && change && !state.removed && only !== 'conditions')
        await announceCause(writer, site, change);
    });
  });
}

import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import type { Exclusively } from '../../shared/platform/store/lease.ts';
import { announce } from './announce.ts';
import { writeConditions, type Writer } from './write.ts';

/**
 * Makes a database's conditions match its stored diagnosis, and puts a change of cause or a warning in an Event. With a queue for each
 * part, no condition waits for an Event.
 */
export function conditionsHandler(
  writer: Writer,
  exclusively: Exclusively,
  only?: 'conditions' | 'events',
): Handler {
  return createHandler('conditions', (event, site) => {
    const { uid } = event.detail.database;
    return exclusively(site, `conditions/${uid}`, async () => {
      const state = (await writer.store.databases.get(site, uid))?.value;
      if (!state) return;
      if (only !== 'events') await writeConditions(writer, site, state);
      if (only !== 'conditions') await announce(writer, site, state, event);
    });
  });
}

import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import type { Exclusively } from '../../shared/store/lease.ts';
import { announceCause, writeConditions, type Writer } from './write.ts';

/** Makes a database's conditions match its stored diagnosis. */
export function conditionsHandler(writer: Writer, exclusively: Exclusively): Handler {
  return createHandler('conditions', (event, site) => {
    const { uid } = event.detail.database;
    return exclusively(site, `conditions/${uid}`, async () => {
      const stored = await writer.store.databases.get(site, uid);
      if (!stored || stored.value.removed === 'deleted') return;
      const exists = await writeConditions(writer, site, stored.value);
      if (exists && !stored.value.removed && event['detail-type'] === 'diagnosis.changed')
        await announceCause(writer, site, event.detail);
    });
  });
}

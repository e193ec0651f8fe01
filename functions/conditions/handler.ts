import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import { announceCause, writeConditions, type Writer } from './write.ts';

/** Makes a database's conditions match its stored diagnosis. */
export function conditionsHandler(writer: Writer): Handler {
  return createHandler('conditions', async (event, site) => {
    const stored = await writer.store.databases.get(site, event.detail.database.uid);
    if (!stored || stored.value.removed === 'deleted') return;
    const exists = await writeConditions(writer, site, stored.value);
    if (exists && event['detail-type'] === 'diagnosis.changed')
      await announceCause(writer, site, event.detail);
  });
}

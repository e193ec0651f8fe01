import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import { tell, type Notifier } from './tell.ts';

/** Keeps one receiver up to date with the stored incidents. */
export function notifyHandler(notifier: Notifier): Handler {
  return createHandler('notify', async ({ detail: { incident: announced } }, site) => {
    const stored = (await notifier.store.databases.get(site, announced.database.uid))?.value.incidents
      .incident;
    if (stored?.id === announced.id) await tell(notifier, site, stored);
    // A later incident has taken its place in the store, so only the event that closed it has the last word.
    else if (announced.ending) await tell(notifier, site, announced);
  });
}

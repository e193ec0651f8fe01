import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import type { Incident, IncidentState } from '../../shared/contracts/incident.ts';
import { SITE_KEY } from '../../shared/contracts/state.ts';
import type { Exclusively } from '../../shared/store/lease.ts';
import type { Store } from '../../shared/store/store.ts';
import { catchUp, type Notifier } from './tell.ts';

/** Keeps one receiver up to date with the stored incidents. */
export function notifyHandler(notifier: Notifier, exclusively: Exclusively): Handler {
  return createHandler('notify', ({ detail: { incident } }, site) =>
    exclusively(site, `notify/${notifier.name}/${incident.database?.uid ?? SITE_KEY}`, async () => {
      await catchUp(notifier, site, incident, await incidentsOf(notifier.store, site, incident));
    }),
  );
}

async function incidentsOf(store: Store, site: string, { database }: Incident): Promise<IncidentState> {
  const stored = await (database ? store.databases.get(site, database.uid) : store.sites.get(site, SITE_KEY));
  return stored?.value.incidents ?? {};
}

import { createEvent, stableId } from '../../core/model/events.ts';
import type { Incident } from '../../core/model/incident.ts';
import { openIncident } from '../../core/incidents/machine.ts';
import type { Store } from '../store/store.ts';
import { commit } from './commit.ts';
import type { Publisher } from './subscriptions.ts';

/**
 * Publishes what a crash left in an outbox, and returns the databases' open incidents. `repeat` offers those to the
 * receivers again, which is how one that is new, or was broken for long, catches up.
 */
export async function sweep(
  { store: { databases }, bus }: { store: Store; bus: Publisher },
  site: string,
  { repeat, time }: { repeat: boolean; time: string },
): Promise<Incident[]> {
  const open: Incident[] = [];
  for await (const { database, incidents, outbox } of databases.needingAttention(site)) {
    if (outbox.length > 0) await commit(databases, bus, [site, database.uid], () => undefined);
    const incident = openIncident(incidents);
    if (incident) open.push(incident);
  }
  if (repeat)
    await bus.publish(
      open.map((incident) =>
        createEvent('incident.ongoing', { site, time, id: stableId(incident.id, time) }, { incident }),
      ),
    );
  return open;
}

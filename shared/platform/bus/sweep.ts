import { createEvent, stableId } from '../../core/model/events.ts';
import type { Incident } from '../../core/model/incident.ts';
import { openIncident } from '../../core/incidents/machine.ts';
import { afterExpiry } from '../../core/incidents/on-call.ts';
import type { Store } from '../store/store.ts';
import { commit } from './commit.ts';
import type { Publisher } from './subscriptions.ts';

/**
 * Publishes what a crash left in an outbox, ends the silences that have run out, and returns the databases' open
 * incidents. `repeat` offers those to the receivers again,
 * which is how one that is new, or was broken for long, catches up.
 */
export async function sweep(
  { store: { databases }, bus }: { store: Store; bus: Publisher },
  site: string,
  { repeat, time }: { repeat: boolean; time: string },
): Promise<Incident[]> {
  const open: Incident[] = [];
  for await (const state of databases.needingAttention(site)) {
    const expired = afterExpiry(state, site, time);
    if (state.outbox.length > 0 || expired)
      await commit(databases, bus, [site, state.database.uid], (latest) => afterExpiry(latest, site, time));
    const incident = openIncident(state.incidents);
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

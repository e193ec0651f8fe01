import type { Publisher } from '../../shared/bus/subscriptions.ts';
import type { Action } from '../../shared/contracts/audit.ts';
import { RetryLater } from '../../shared/contracts/errors.ts';
import { actionEvent, stableId } from '../../shared/contracts/events.ts';
import type { Delivery } from '../../shared/contracts/state.ts';
import type { Incident, IncidentState } from '../../shared/contracts/incident.ts';
import { converse, deliveryKey } from '../../shared/delivery/converse.ts';
import { Refused, type Receiver } from '../../shared/receivers/receiver.ts';
import type { Store } from '../../shared/store/store.ts';
import { messageOf } from '../../shared/text/plain.ts';

export interface Notifier {
  store: Store;
  bus: Publisher;
  name: string;
  receiver: Receiver;
  dryRun: boolean;
  onOutcome?: (isSent: boolean) => void;
}

const silent: Receiver = {
  check: () => Promise.resolve(),
  open: () => Promise.resolve({}),
  followUp: () => Promise.resolve(),
};

/** An event only says where to look. Queues reorder, and the last word on a database must be its present state. */
export async function catchUp(
  notifier: Notifier,
  site: string,
  announced: Incident,
  { incident, previous }: IncidentState,
): Promise<void> {
  const deliveryOf = async ({ id }: Incident): Promise<Delivery | undefined> =>
    (await notifier.store.deliveries.get(site, deliveryKey(id, notifier.name)))?.value;

  if (incident?.id === announced.id) {
    if (previous && (await deliveryOf(previous))) await tell(notifier, site, previous);
    await tell(notifier, site, incident);
  } else if (
    announced.ending &&
    ((await deliveryOf(announced)) || !incident || !(await deliveryOf(incident)))
  ) {
    // An old incident that this receiver never heard of is not told after a newer one.
    await tell(notifier, site, announced);
  }
}

async function tell(
  { store, bus, name, receiver, dryRun, onOutcome }: Notifier,
  site: string,
  incident: Incident,
): Promise<void> {
  const { id: incidentId, database } = incident;
  const record = (outcome: Action['outcome'], reason: string, marker: string): Promise<void> =>
    bus.publish([
      actionEvent(
        site,
        { database, incidentId, actor: 'notify', action: 'message.send', outcome, reason },
        stableId(marker, reason),
      ),
    ]);

  try {
    await converse(incident, {
      site,
      name,
      receiver: dryRun ? silent : receiver,
      deliveries: store.deliveries,
      onSent(occasion, marker) {
        onOutcome?.(true);
        return record(dryRun ? 'dry-run' : 'done', `to ${name}: incident ${occasion}`, marker);
      },
    });
  } catch (error) {
    onOutcome?.(false);
    await record('failed', `to ${name}: ${messageOf(error)}`, incidentId);
    throw error instanceof Refused ? new RetryLater(error.message, error.retryAfter) : error;
  }
}

import type { Publisher } from '../../shared/bus/subscriptions.ts';
import type { Action } from '../../shared/contracts/audit.ts';
import { RetryLater } from '../../shared/contracts/errors.ts';
import { actionEvent, stableId } from '../../shared/contracts/events.ts';
import type { Incident } from '../../shared/contracts/incident.ts';
import { converse } from '../../shared/delivery/converse.ts';
import { Refused, type Receiver } from '../../shared/receivers/receiver.ts';
import type { Store } from '../../shared/store/store.ts';
import { messageOf } from '../../shared/text/plain.ts';

export interface Notifier {
  store: Store;
  bus: Publisher;
  name: string;
  receiver: Receiver;
  dryRun: boolean;
}

const silent: Receiver = {
  check: () => Promise.resolve(),
  open: () => Promise.resolve({}),
  followUp: () => Promise.resolve(),
};

export async function tell(
  { store, bus, name, receiver, dryRun }: Notifier,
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
      onSent: (occasion, marker) =>
        record(dryRun ? 'dry-run' : 'done', `to ${name}: incident ${occasion}`, marker),
    });
  } catch (error) {
    await record('failed', `to ${name}: ${messageOf(error)}`, incidentId);
    throw error instanceof Refused ? new RetryLater(error.message, error.retryAfter) : error;
  }
}

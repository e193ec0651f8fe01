// Makes one receiver's conversation match an incident, however often it is called and wherever it was interrupted.
import type { Incident } from '../contracts/incident.ts';
import type { Delivery } from '../contracts/state.ts';
import { Refused, type Handle, type Receiver } from '../receivers/receiver.ts';
import type { Table } from '../store/store.ts';
import { timestamp } from '../text/time.ts';

/** What a receiver must hear next, and so why it hears anything. */
export type Occasion = 'opened' | 'changed' | 'closed' | 'reworded';

export interface Conversation {
  site: string;
  name: string;
  receiver: Receiver;
  deliveries: Table<Delivery>;
  /** Called once the service has the message, before that is stored. It may be called twice for one marker. */
  onSent: (occasion: Occasion, marker: string) => Promise<void>;
}

export function deliveryKey(incidentId: string, receiver: string): string {
  return `${incidentId}/${receiver}`;
}

function headlineOf({ finding, health }: Incident): string {
  return `${health}/${finding.cause}`;
}

function occasionFor(incident: Incident, { told }: Delivery): Occasion | undefined {
  if (!told) return 'opened';
  if (told.revision >= incident.revision) return undefined;
  if (incident.ending) return 'closed';
  return told.headline === headlineOf(incident) ? 'reworded' : 'changed';
}

export async function converse(incident: Incident, conversation: Conversation): Promise<void> {
  const { site, name, receiver, deliveries, onSent } = conversation;
  const key = deliveryKey(incident.id, name);
  let { value: delivery, version } = (await deliveries.get(site, key)) ?? {
    value: {},
    version: 0,
  };
  const save = async (next: Delivery): Promise<void> => {
    if (!(await deliveries.put(site, key, next, version)))
      throw new Error('another process is delivering this incident');
    [delivery, version] = [next, version + 1];
  };

  /** Stores the attempt first, so that after a crash or a lost reply the message is looked for, not repeated. */
  async function sendOnce(
    marker: string,
    send: () => Promise<Handle>,
  ): Promise<{ handle: Handle; found: boolean }> {
    const earlier = delivery.attempt?.marker === marker ? delivery.attempt : undefined;
    const found = earlier && (await receiver.find?.(marker, earlier.at, delivery.handle));
    if (found) return { handle: found, found: true };
    if (!earlier) await save({ ...delivery, attempt: { marker, at: timestamp(Date.now()) } });
    try {
      return { handle: await send(), found: false };
    } catch (error) {
      if (error instanceof Refused && !earlier) await save({ ...delivery, attempt: undefined });
      throw error;
    }
  }

  const occasion = occasionFor(incident, delivery);
  if (!occasion) return;
  const marker = occasion === 'opened' ? incident.id : `${incident.id}-${incident.revision}`;
  const message = { site, incident, marker };
  let handle = delivery.handle ?? {};

  if (occasion === 'opened') {
    const first = await sendOnce(marker, () => receiver.open(message));
    handle = first.handle;
    // A message that was found may be of an earlier revision.
    if (first.found) await receiver.refresh?.(handle, message);
    if (first.found && incident.ending) {
      await save({ handle, told: { revision: 0, headline: headlineOf(incident), closed: false } });
      await onSent(occasion, marker);
      return converse(incident, conversation);
    }
  } else {
    await receiver.refresh?.(handle, message);
    if (occasion !== 'reworded')
      await sendOnce(marker, () => receiver.followUp(handle, message).then(() => handle));
  }
  if (occasion !== 'reworded' || receiver.refresh) await onSent(occasion, marker);
  await save({
    handle,
    told: { revision: incident.revision, headline: headlineOf(incident), closed: Boolean(incident.ending) },
  });
}

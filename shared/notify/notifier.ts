import type { Action } from '../core/model/audit.ts';
import type { Delivery, Subject } from '../core/model/delivery.ts';
import { stableId, type BusEvent } from '../core/model/events.ts';
import type { Logger } from '../core/model/logger.ts';
import { actionEvent } from '../platform/bus/records.ts';
import type { Publisher } from '../platform/bus/subscriptions.ts';
import type { Config } from '../platform/config/schema.ts';
import type { Store } from '../platform/store/store.ts';
import type { Receiver } from './receivers/receiver.ts';

/** All that it takes to keep one receiver up to date. */
export interface Notifier {
  store: Store;
  bus: Publisher;
  config: Config;
  logger: Logger;
  name: string;
  receiver: Receiver;
  dryRun: boolean;
  now: () => number;
  onOutcome?: (outcome: 'sent' | 'failed' | 'refused') => void;
  /** Hands an event back to this receiver after a delay, where the sweep of the timers is slower than that. */
  later?: (event: BusEvent, delay: number) => Promise<void>;
}

/** A courier at work on one conversation. */
export interface DeliveryTask extends Notifier {
  site: string;
  subject: Subject;
  actor: 'notify' | 'tickets';
}

export function deliveryKey(id: string, receiver: string): string {
  return `${id}/${receiver}`;
}

/** Records with the same `once` are one. */
export function record(
  { bus, site, subject: { id, database, isDigest }, actor, name }: DeliveryTask,
  what: Pick<Action, 'action' | 'outcome' | 'reason' | 'digestId'>,
  once = stableId(id, name, what.action, what.reason),
): Promise<void> {
  const about = isDigest ? { digestId: id } : { incidentId: id, database };
  return bus.publish([actionEvent(site, { ...about, actor, ...what }, once)]);
}

/** The stored record of a conversation. */
export interface StoredDelivery {
  readonly value: Delivery;
  readonly exists: boolean;
  save(changes: Partial<Delivery>): Promise<void>;
}

export async function loadDelivery({
  store: { deliveries },
  site,
  subject,
  name,
}: DeliveryTask): Promise<StoredDelivery> {
  const key = deliveryKey(subject.id, name);
  let { value, version } = (await deliveries.get(site, key)) ?? { value: {}, version: 0 };
  return {
    get value() {
      return value;
    },
    get exists() {
      return version > 0;
    },
    async save(changes) {
      const next = { ...value, ...changes };
      if (JSON.stringify(next) === JSON.stringify(value)) return;
      if (!(await deliveries.put(site, key, next, version)))
        throw new Error('another process is delivering this incident');
      [value, version] = [next, version + 1];
    },
  };
}

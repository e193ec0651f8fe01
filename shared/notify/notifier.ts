import type { Action } from '../core/model/audit.ts';
import type { Delivery, Subject } from '../core/model/delivery.ts';
import { stableId, type BusEvent } from '../core/model/events.ts';
import type { Logger } from '../core/model/logger.ts';
import { actionEvent } from '../platform/bus/records.ts';
import type { Publisher } from '../platform/bus/subscriptions.ts';
import type { Config } from '../platform/config/schema.ts';
import type { Store } from '../platform/store/store.ts';
import type { Receiver } from './receivers/receiver.ts';

/** One configured receiver, with what is needed to deliver to it. */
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
  /** The command by which a reader gets at the audit trail, less the incident's id. */
  historyCommand?: string;
  /** Requeues an event for this receiver after a delay. For AWS, where timers are polled only once a minute. */
  later?: (event: BusEvent, delay: number) => Promise<void>;
}

/** The notifier, with the incident or digest that it is delivering. */
export interface DeliveryTask extends Notifier {
  site: string;
  subject: Subject;
  actor: 'notify' | 'tickets';
}

export function deliveryKey(id: string, receiver: string): string {
  return `${id}/${receiver}`;
}

/** A receiver's name, with the channel if a route chose one. Each has its own conversations, storms and digests. */
export function destinationOf({
  name,
  subject: { channel },
}: Pick<DeliveryTask, 'name' | 'subject'>): string {
  return channel ? `${name}:${channel}` : name;
}

/** Publishes an audit record. Records with the same `once` are stored once. */
export function record(
  task: DeliveryTask,
  what: Pick<Action, 'action' | 'outcome' | 'reason' | 'digestId'>,
  once = stableId(task.subject.id, destinationOf(task), what.action, what.reason),
): Promise<void> {
  const { bus, site, actor } = task;
  const { id, database, isDigest } = task.subject;
  const about = isDigest ? { digestId: id } : { incidentId: id, database };
  return bus.publish([actionEvent(site, { ...about, actor, ...what }, once)]);
}

/** A conversation's stored state. `save` fails if another process has written it since it was read. */
export interface StoredDelivery {
  readonly value: Delivery;
  readonly exists: boolean;
  save(changes: Partial<Delivery>): Promise<void>;
}

export async function loadDelivery(task: DeliveryTask): Promise<StoredDelivery> {
  const { site, subject } = task;
  const { deliveries } = task.store;
  const key = deliveryKey(subject.id, destinationOf(task));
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

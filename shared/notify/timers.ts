// Timers that reconcile a conversation without a new event: for a reminder, the end of a silence, or a retry.
import type { Publisher } from '../platform/bus/subscriptions.ts';
import type { Subject, Timer } from '../core/model/delivery.ts';
import { createEvent, stableId, type BusEvent } from '../core/model/events.ts';
import type { Store, Versioned } from '../platform/store/store.ts';
import { MINUTE, timestamp } from '../core/text/time.ts';
import { deliveryKey, destinationOf, type DeliveryTask } from './notifier.ts';

/** A timer that has fired fires again after this long, unless a reconcile reschedules it. */
const REFIRE_AFTER = 5 * MINUTE;

export function dueEvent(
  site: string,
  subject: Subject,
  receiver: string | undefined,
  now: number,
): BusEvent {
  const head = {
    site,
    time: timestamp(now),
    id: stableId(subject.id, destinationOf({ name: receiver ?? '', subject }), now),
  };
  return createEvent('delivery.due', head, { receiver, subject });
}

export function readTimer(task: DeliveryTask): Promise<Versioned<Timer> | undefined> {
  return task.store.timers.get(task.site, deliveryKey(task.subject.id, destinationOf(task)));
}

async function write(
  task: DeliveryTask,
  read: Versioned<Timer> | undefined,
  dueAt: number | undefined,
): Promise<boolean> {
  const { store, site, subject, name, now, later } = task;
  const timer = { receiver: name, subject, dueAt };
  if (
    !(await store.timers.put(site, deliveryKey(subject.id, destinationOf(task)), timer, read?.version ?? 0))
  )
    return false;
  // If this fails, `fireDueTimers` still picks the timer up.
  if (dueAt !== undefined && dueAt !== read?.value.dueAt && dueAt - now() <= MINUTE)
    await later?.(dueEvent(site, subject, name, dueAt), dueAt - now()).catch(() => undefined);
  return true;
}

/**
 * Ensures that a reconcile starts after this call and by `dueAt`. It always writes, so that a concurrent `reschedule`
 * sees a conflict.
 */
export async function scheduleBy(task: DeliveryTask, dueAt: number): Promise<void> {
  let read = await readTimer(task);
  while (!(await write(task, read, Math.min(dueAt, read?.value.dueAt ?? Infinity)))) {
    read = await readTimer(task);
    if ((read?.value.dueAt ?? Infinity) <= dueAt) return;
  }
}

/** Sets the timer after a reconcile, without cancelling a `scheduleBy` made since `read`. Infinity stops it. */
export async function reschedule(
  task: DeliveryTask,
  read: Versioned<Timer> | undefined,
  dueAt: number,
): Promise<void> {
  if (dueAt === (read?.value.dueAt ?? Infinity)) return;
  const isFinite = Number.isFinite(dueAt);
  if (!(await write(task, read, isFinite ? dueAt : undefined)) && isFinite) await scheduleBy(task, dueAt);
}

const BATCH = 10;

/** Publishes the timers that are due `by`. */
export async function fireDueTimers(
  { store: { timers }, bus }: { store: Store; bus: Publisher },
  site: string,
  { receivers, now, by = now }: { receivers: string[]; now: number; by?: number },
): Promise<void> {
  async function claim({ receiver, subject }: Timer): Promise<BusEvent[]> {
    const key = deliveryKey(subject.id, destinationOf({ name: receiver, subject }));
    const read = await timers.get(site, key);
    if (!read || (read.value.dueAt ?? Infinity) > by) return [];
    const dueAt = receivers.includes(receiver) ? now + REFIRE_AFTER : undefined;
    const isClaimed = await timers.put(site, key, { ...read.value, dueAt }, read.version);
    return isClaimed && dueAt ? [dueEvent(site, subject, receiver, now)] : [];
  }
  const due: Timer[] = [];
  for await (const timer of timers.needingAttention(site, by)) due.push(timer);
  while (due.length > 0) await bus.publish((await Promise.all(due.splice(0, BATCH).map(claim))).flat());
}

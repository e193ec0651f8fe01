// Tracks a receiver's rate limits and failures across all its conversations, and reports them.
import type { ReceiverStatus } from '../core/model/delivery.ts';
import { RetryLater } from '../core/model/errors.ts';
import { stableId } from '../core/model/events.ts';
import { Overloaded } from './receivers/http.ts';
import { CHANNEL_TROUBLE, RateLimited, Refused } from './receivers/receiver.ts';
import type { Store } from '../platform/store/store.ts';
import { messageOf } from '../core/text/plain.ts';
import { DAY, HOUR, instant, MINUTE, SECOND } from '../core/text/time.ts';
import { record, type DeliveryTask, type StoredDelivery } from './notifier.ts';

const MAX_RETRY = 5 * MINUTE;
/** How long new conversations get to retry a broken receiver first. Longer than the watchdog's one-minute schedule. */
const NEW_FIRST_WINDOW = 2 * MINUTE;

export async function updateStatus(
  { store: { receivers }, site, name }: DeliveryTask,
  change: (status: ReceiverStatus) => ReceiverStatus | Promise<ReceiverStatus>,
): Promise<ReceiverStatus> {
  for (;;) {
    const { value, version } = (await receivers.get(site, name)) ?? { value: { notBefore: 0 }, version: 0 };
    const next = await change(value);
    if (next === value || (await receivers.put(site, name, next, version))) return next;
  }
}

/** Trouble with the receiver's own channel is none for the channels that routes choose. */
function concerns({ subject }: DeliveryTask, reason: string): boolean {
  return !subject.channel || !CHANNEL_TROUBLE.test(reason);
}

/** Whether the receiver is broken and messages for it are still being retried. */
export function isStillBroken(status: ReceiverStatus | undefined, now: number): boolean {
  return now < (status?.broken?.retryAt ?? -Infinity) + MAX_RETRY;
}

/**
 * Throws while the service has asked for a pause. Returns the time before which a broken receiver gets no new
 * conversation.
 */
export async function checkReceiverStatus(task: DeliveryTask): Promise<number> {
  const { store, site, name, now } = task;
  const { notBefore = 0, broken } = (await store.receivers.get(site, name))?.value ?? {};
  if (notBefore > now()) throw new RetryLater(`${name} has asked for a pause`, notBefore - now());
  return broken && concerns(task, broken.reason) ? broken.retryAt : 0;
}

/** A restart may bring a corrected configuration, so a broken receiver is retried at once. */
export async function clearRetryDelay({ receivers }: Store, site: string, name: string): Promise<void> {
  const { value, version = 0 } = (await receivers.get(site, name)) ?? {};
  if (value?.broken && value.broken.retryAt > Date.now())
    await receivers.put(site, name, { ...value, broken: { ...value.broken, retryAt: Date.now() } }, version);
}

export async function noteSuccess(task: DeliveryTask): Promise<void> {
  await updateStatus(task, async (status) => {
    if (!status.broken || !concerns(task, status.broken.reason)) return status;
    const reason = `${task.name} takes messages again`;
    task.logger.info(reason);
    await record(
      task,
      { action: 'receiver.mended', outcome: 'done', reason },
      stableId(reason, status.broken.since),
    );
    return { ...status, broken: undefined };
  });
}

/** Returns when to try again after a refusal. A transient error is thrown, for the queue to retry. */
export async function afterFailure(
  task: DeliveryTask,
  delivery: StoredDelivery,
  error: unknown,
): Promise<number> {
  const { name, now, logger, onOutcome } = task;
  const reason = messageOf(error);
  if (error instanceof RetryLater) throw error;
  if (error instanceof RateLimited || error instanceof Overloaded) {
    await updateStatus(task, (status) => ({
      ...status,
      notBefore: Math.max(status.notBefore, now() + error.retryAfter),
    }));
    throw new RetryLater(reason, error.retryAfter);
  }
  const failed = { action: 'message.send', outcome: 'failed', reason: `to ${name}: ${reason}` } as const;
  if (!(error instanceof Refused)) {
    onOutcome?.('failed');
    await record(task, failed);
    throw error;
  }

  onOutcome?.('refused');
  if (error.scope === 'conversation') {
    if (delivery.value.rejected !== reason) {
      logger.error(`receiver ${name} will not take a message of ${task.subject.id}: ${reason}`);
      await record(task, failed);
      await updateStatus(task, (status) => ({ ...status, rejected: { reason, since: now() } }));
    }
    await delivery.save({ held: true, rejected: reason });
    const { ending } = delivery.value.incident ?? {};
    return ending && now() - instant(ending.at) > DAY ? Infinity : now() + HOUR / 4;
  }

  await delivery.save({ held: true });
  const { broken } = await updateStatus(task, async (status) => {
    const since = status.broken?.since ?? now();
    if (status.broken?.reason !== reason) {
      const report = `${name} needs a person: ${reason}. What is still open will be delivered once that is mended.`;
      logger.error(`receiver ${report}`);
      const once = stableId(report, Math.floor(since / MINUTE));
      await record(task, { action: 'receiver.broken', outcome: 'failed', reason: report }, once);
    }
    const wait = Math.min(Math.max((now() - since) / 2, 10 * SECOND), MAX_RETRY);
    // A service may reject an old conversation and accept a new one, so new ones retry first.
    const { retryAt = Infinity } = status.broken ?? {};
    const newGoFirst = delivery.value.told && retryAt <= now() && now() < retryAt + NEW_FIRST_WINDOW;
    return {
      ...status,
      broken: { reason, since, retryAt: newGoFirst ? retryAt : now() + Math.round(wait) },
    };
  });
  const { retryAt = now() } = broken ?? {};
  return retryAt > now() ? retryAt : retryAt + NEW_FIRST_WINDOW;
}

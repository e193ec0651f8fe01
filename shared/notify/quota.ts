// A service's limit on messages over minutes. The count is stored, so that it holds across processes and restarts.
import { NotSent } from './receivers/receiver.ts';
import type { DeliveryTask } from './notifier.ts';
import { updateStatus } from './status.ts';

/** On AWS the sites share a receiver. No site can have this name. */
const ALL_SITES = '(all)';
/** The part of a quota that only an outage may use, so that it does not wait behind warnings. */
const RESERVE = 0.2;

/** Sends, or returns when there will be room. The caller waits with a timer, since a queue would give up eventually. */
export async function withinQuota(
  task: DeliveryTask,
  mayUseReserve: boolean,
  send: () => Promise<void>,
): Promise<number | undefined> {
  const { quota } = task.receiver;
  if (!quota) return send().then(() => undefined);
  const shared = { ...task, site: ALL_SITES };
  const most = Math.floor(quota.messages * (mayUseReserve ? 1 : 1 - RESERVE));
  const now = task.now();

  let roomAt: number | undefined;
  await updateStatus(shared, (status) => {
    const sentAt = (status.sentAt ?? []).filter((time) => now - time < quota.window);
    const blocking = sentAt.at(-most);
    roomAt = blocking === undefined ? undefined : blocking + quota.window;
    return roomAt ? status : { ...status, sentAt: [...sentAt, now].sort((a, b) => a - b) };
  });
  if (roomAt) return roomAt;

  await send().catch(async (error: unknown) => {
    if (error instanceof NotSent)
      await updateStatus(shared, ({ sentAt = [], ...status }) => ({
        ...status,
        sentAt: sentAt.filter((_, index) => index !== sentAt.indexOf(now)),
      }));
    throw error;
  });
  return undefined;
}

// One Slack receiver can hold a conversation about one incident in each of several channels.
import type { Delivery } from '../core/model/delivery.ts';
import { loadDelivery, type DeliveryTask } from './notifier.ts';
import { channelsFor, type MatchInput } from './routes.ts';

/** The same task, in another channel than the receiver's own. */
export function inChannel(task: DeliveryTask, channel: string | undefined): DeliveryTask {
  if (!channel) return task;
  const receiver = task.receiver.inChannel?.(channel) ?? task.receiver;
  return { ...task, receiver, subject: { ...task.subject, channel } };
}

/**
 * The other channels that routes lead to, or once did. They are stored before anything is posted there, so that a
 * conversation is closed even after its route or its annotation has gone.
 */
export async function otherChannels(
  task: DeliveryTask,
  input: MatchInput | undefined,
): Promise<NonNullable<Delivery['channels']>> {
  if (task.config.receivers[task.name]?.type !== 'slack') return [];
  const delivery = await loadDelivery(task);
  const routed = input ? channelsFor(task.config, task.name, input) : [];
  const channels = [...new Set([...(delivery.value.channels ?? []), ...routed])];
  if (channels.length > 0) await delivery.save({ channels });
  return channels;
}

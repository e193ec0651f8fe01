// After a change of a tracker's address, a stored ticket may be at the new one, or may have stayed behind.
import { record, type DeliveryTask, type StoredDelivery } from './notifier.ts';
import { checkReceiverStatus } from './status.ts';

/** Adopts the ticket if it is there. Otherwise forgets it, so that what is still open gets a new one. */
export async function relocate(task: DeliveryTask, delivery: StoredDelivery): Promise<void> {
  const { receiver, subject, name, logger } = task;
  const { handle, told } = delivery.value;
  if (!handle || !told || !receiver.isElsewhere?.(handle)) return;
  await checkReceiverStatus(task);
  const found = await receiver.relocate?.(handle, subject.id, told.at);
  if (found) return delivery.save({ handle: found, ...(found.url !== handle.url && { linked: undefined }) });

  if (told.isOpen) {
    const reason = `${handle.url ?? 'a ticket'} is not at the address that ${name} has, so it must be closed by hand`;
    logger.warn(reason);
    await record(task, { action: 'ticket.leave', outcome: 'done', reason });
  }
  await delivery.save({
    handle: undefined,
    told: undefined,
    shown: undefined,
    attempt: undefined,
    doubt: undefined,
    linked: undefined,
    rejected: undefined,
  });
}

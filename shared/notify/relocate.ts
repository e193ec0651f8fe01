// After a change of a tracker's address, a stored ticket may be at the new one, or may have stayed behind.
import { record, type Errand, type Ledger } from './courier.ts';
import { awaitTurn } from './status.ts';

/** Adopts the ticket if it is there. Otherwise forgets it, so that what is still open gets a new one. */
export async function relocate(errand: Errand, ledger: Ledger): Promise<void> {
  const { receiver, subject, name, logger } = errand;
  const { handle, told } = ledger.value;
  if (!handle || !told || !receiver.isElsewhere?.(handle)) return;
  await awaitTurn(errand);
  const found = await receiver.relocate?.(handle, subject.id, told.at);
  if (found) return ledger.save({ handle: found, ...(found.url !== handle.url && { linked: undefined }) });

  if (told.isOpen) {
    const reason = `${handle.url ?? 'a ticket'} is not at the address that ${name} has, so it must be closed by hand`;
    logger.warn(reason);
    await record(errand, { action: 'ticket.leave', outcome: 'done', reason });
  }
  await ledger.save({
    handle: undefined,
    told: undefined,
    shown: undefined,
    attempt: undefined,
    doubt: undefined,
    linked: undefined,
    rejected: undefined,
  });
}

import { receiversOf } from '../shared/platform/config/modes.ts';
import { isTicket, type ReceiverConfig } from '../shared/platform/config/receivers.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import { UserError } from '../shared/core/model/errors.ts';
import type { Receiver, ReceiverOptions } from '../shared/notify/receivers/receiver.ts';
import { createNotifyReceiver } from '../shared/notify/receivers/registry.ts';
import { createTicketReceiver } from '../shared/notify/receivers/tickets/registry.ts';
import { messageOf } from '../shared/core/text/plain.ts';

export function createReceiver(
  settings: ReceiverConfig,
  options: ReceiverOptions = { senders: 1 },
): Receiver {
  return isTicket(settings)
    ? createTicketReceiver(settings, options)
    : createNotifyReceiver(settings, options);
}

/** The configured receivers by name. A dry run sends nothing, so it needs none of their secrets. */
export async function loadReceivers(config: Config, dryRun: boolean): Promise<Map<string, Receiver>> {
  const receivers = new Map(
    Object.entries(receiversOf(config)).map(([name, settings]) => [name, createReceiver(settings)]),
  );
  for (const [name, receiver] of dryRun ? [] : receivers) {
    await receiver.check().catch((error: unknown) => {
      throw new UserError(`receiver ${name}: ${messageOf(error)}`);
    });
  }
  return receivers;
}

/** For a dry run: a receiver of the same kind that sends nothing. */
export function muted({ kind }: Receiver): Receiver {
  return { kind, check: () => Promise.resolve(), open: () => Promise.resolve({}) };
}

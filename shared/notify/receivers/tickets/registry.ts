import type { TicketConfig } from '../../../platform/config/receivers.ts';
import type { Receiver, ReceiverOptions } from '../receiver.ts';
import { github } from './github.ts';
import { jira } from './jira.ts';
import { ticketReceiver, type Tracker } from './tracker.ts';

const types = { github, jira };

export function createTicketReceiver(config: TicketConfig, options: ReceiverOptions): Receiver {
  const create = types[config.type] as (settings: TicketConfig, options: ReceiverOptions) => Tracker;
  return ticketReceiver(create(config, options), config);
}

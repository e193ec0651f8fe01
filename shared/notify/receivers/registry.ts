// The receivers of the notify function. Those of the tickets function are in tickets/, which keeps both bundles small.
import type { ReceiverConfig, TicketConfig } from '../../platform/config/receivers.ts';
import { alertmanager } from './alertmanager.ts';
import { pagerduty } from './pagerduty.ts';
import type { Receiver, ReceiverOptions } from './receiver.ts';
import { slack } from './slack.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

const types = { slack, teams, pagerduty, alertmanager, webhook };

export function createNotifyReceiver(
  config: Exclude<ReceiverConfig, TicketConfig>,
  options: ReceiverOptions,
): Receiver {
  const create = types[config.type] as (settings: typeof config, options: ReceiverOptions) => Receiver;
  return create(config, options);
}

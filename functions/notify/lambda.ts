// One of these is deployed for each receiver.
import { EventBridgeBus } from '../../shared/aws/eventbridge.ts';
import { environment, fromQueue, runtime } from '../../shared/aws/lambda.ts';
import { count } from '../../shared/aws/metrics.ts';
import { busName } from '../../shared/aws/names.ts';
import { createReceiver } from '../../shared/receivers/registry.ts';
import { exclusively } from '../../shared/store/lease.ts';
import { notifyHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));
const name = environment('RECEIVER');
const settings = config.receivers[name];
if (!settings) throw new Error(`there is no receiver ${name}`);

const onOutcome = (isSent: boolean): void =>
  count(config.aws.name, isSent ? 'Deliveries' : 'DeliveryFailures', 1, { receiver: name });
const notifier = { store, bus, name, receiver: createReceiver(settings), dryRun: false, onOutcome };

export const handler = fromQueue(notifyHandler(notifier, exclusively(store)), logger);

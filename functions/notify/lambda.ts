import { EventBridgeBus } from '../../shared/aws/eventbridge.ts';
import { fromQueue, runtime } from '../../shared/aws/lambda.ts';
import { count } from '../../shared/aws/metrics.ts';
import { busName } from '../../shared/aws/names.ts';
import { createReceiver } from '../../shared/receivers/registry.ts';
import { exclusively } from '../../shared/store/lease.ts';
import { notifyHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));
const turns = exclusively(store);
const handlers = Object.entries(config.receivers).map(([name, settings]) => {
  const onOutcome = (isSent: boolean): void =>
    count(config.aws.name, isSent ? 'Deliveries' : 'DeliveryFailures', 1, { receiver: name });
  return notifyHandler(
    { store, bus, name, receiver: createReceiver(settings), dryRun: false, onOutcome },
    turns,
  );
});

/** Every receiver gets its turn before a failure brings the event back, when those that succeeded do nothing. */
export const handler = fromQueue(async (event) => {
  const results = await Promise.allSettled(handlers.map((notify) => notify(event)));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}, logger);

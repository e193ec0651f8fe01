// What a receiver's function needs in order to run on Lambda.
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { Handler } from '../platform/bus/handler.ts';
import type { ReceiverConfig } from '../platform/config/receivers.ts';
import type { Notifier } from './notifier.ts';
import type { Receiver, ReceiverOptions } from './receivers/receiver.ts';
import { exclusively, type Exclusively } from '../platform/store/lease.ts';
import { SECOND } from '../core/text/time.ts';
import { clientSettings } from '../platform/aws/clients.ts';
import { EventBridgeBus } from '../platform/aws/eventbridge.ts';
import { environment, fromQueue, runtime } from '../platform/aws/lambda.ts';
import { count } from '../platform/aws/metrics.ts';
import { auditLogGroupName, busName, RECEIVER_CONCURRENCY } from '../platform/aws/names.ts';

const METRICS = { sent: 'Deliveries', failed: 'DeliveryFailures', refused: 'DeliveryRefusals' } as const;

export function receiverLambda(
  createHandler: (notifier: Notifier, exclusively: Exclusively) => Handler,
  createReceiver: (settings: ReceiverConfig, options: ReceiverOptions) => Receiver | undefined,
): ReturnType<typeof fromQueue> {
  const { config, store, logger } = runtime();
  const name = environment('RECEIVER');
  const settings = config.receivers[name];
  const receiver = settings && createReceiver(settings, { senders: RECEIVER_CONCURRENCY });
  if (!receiver) throw new Error(`this function has no receiver ${name}`);

  const sqs = new SQSClient(clientSettings());
  const notifier: Notifier = {
    store,
    bus: new EventBridgeBus(busName(config.aws.name)),
    config: { ...config, links: { audit: consoleUrl(config.aws.name), ...config.links } },
    logger,
    name,
    receiver,
    dryRun: false,
    now: Date.now,
    onOutcome: (outcome) => count(config.aws.name, METRICS[outcome], 1, { receiver: name }),
    async later(event, delay) {
      const message = {
        MessageBody: JSON.stringify(event),
        DelaySeconds: Math.max(0, Math.ceil(delay / SECOND)),
      };
      await sqs.send(new SendMessageCommand({ QueueUrl: environment('QUEUE_URL'), ...message }));
    },
  };
  return fromQueue(createHandler(notifier, exclusively(store)), { config, logger });
}

/** The audit trail's log group, filtered by an id. The console encodes its fragment twice, with `$` for `%`. */
function consoleUrl(deployment: string): string | undefined {
  const region = environment('AWS_REGION');
  // Other partitions have consoles of their own.
  if (/^(cn|us-gov|eusc)-|-iso/.test(region)) return undefined;
  const group = auditLogGroupName(deployment).replaceAll('/', '$252F');
  const page = `logsV2:log-groups/log-group/${group}/log-events$3FfilterPattern$3D$2522{id}$2522`;
  return `https://${region}.console.aws.amazon.com/cloudwatch/home?region=${region}#${page}`;
}

// For a site that Lambda cannot reach: the functions that write to it run here, fed by the site's own queues.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DeleteMessageCommand,
  GetQueueUrlCommand,
  ReceiveMessageCommand,
  SQSClient,
  type Message,
} from '@aws-sdk/client-sqs';
import { attempt, clientSettings } from '../shared/platform/aws/clients.ts';
import { deadLetterQueueName, queueName } from '../shared/platform/aws/names.ts';
import { consume, type Queue } from '../shared/platform/aws/sqs.ts';
import type { Handler } from '../shared/platform/bus/handler.ts';
import { writersOf, type Config, type Writer } from '../shared/platform/config/schema.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';

const LONG_POLL_SECONDS = 20;

/** The functions that this site's forwarder hosts. */
export function hostedBy(config: Config, site: string): Writer[] {
  return config.sites[site]?.access === 'agent' ? writersOf(config) : [];
}

export async function findAgentQueue(
  { aws }: Config,
  site: string,
  name: Writer,
  logger: Logger,
): Promise<Queue> {
  const client = new SQSClient(clientSettings((LONG_POLL_SECONDS + 10) * SECOND));
  const urlOf = async (QueueName: string): Promise<string> =>
    (await attempt(`find queue ${QueueName}`, client.send(new GetQueueUrlCommand({ QueueName })))).QueueUrl ??
    '';
  const consumer = `${name}-${site}`;
  return {
    client,
    logger,
    url: await urlOf(queueName(aws.name, consumer)),
    deadLetterUrl: await urlOf(deadLetterQueueName(aws.name, consumer)),
  };
}

export async function serveQueue(queue: Queue, handler: Handler, stop: AbortSignal): Promise<void> {
  const { client, url: QueueUrl, logger } = queue;
  async function handle({ Body = '', ReceiptHandle = '', Attributes }: Message): Promise<void> {
    await consume(
      queue,
      {
        body: Body,
        receipt: ReceiptHandle,
        count: Number(Attributes?.ApproximateReceiveCount ?? 1),
        firstReceivedAt: Number(Attributes?.ApproximateFirstReceiveTimestamp ?? Date.now()),
      },
      handler,
    );
    await client.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  }

  const isStopped = (): boolean => stop.aborted;
  while (!isStopped()) {
    try {
      const receive = new ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: 10,
        WaitTimeSeconds: LONG_POLL_SECONDS,
        // A poll that was abandoned in a rollout can still take a message, which must soon come back.
        VisibilityTimeout: 30,
        MessageSystemAttributeNames: ['ApproximateReceiveCount', 'ApproximateFirstReceiveTimestamp'],
      });
      const { Messages = [] } = await client.send(receive, { abortSignal: stop });
      await Promise.allSettled(Messages.map(handle));
    } catch (error) {
      if (!isStopped()) logger.warn(`cannot read the site's queue: ${messageOf(error)}; trying again`);
      await sleep(5 * SECOND, undefined, { signal: stop }).catch(() => undefined);
    }
  }
}

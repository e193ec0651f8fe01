// What every function needs in order to run on Lambda.
import { SQSClient } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { Context, SQSEvent, SQSRecord } from 'aws-lambda';
import pTimeout from 'p-timeout';
import type { Handler } from '../bus/handler.ts';
import type { Config } from '../config/schema.ts';
import { warningsOf } from '../config/warnings.ts';
import type { Logger } from '../../core/model/logger.ts';
import type { Store } from '../store/store.ts';
import { SECOND } from '../../core/text/time.ts';
import { clientSettings } from './clients.ts';
import { deployed } from './deployed.ts';
import { dynamoStore } from './dynamo.ts';
import { count } from './metrics.ts';
import { tableName } from './names.ts';
import { consume, untilAlarm } from './sqs.ts';

export interface Runtime {
  config: Config;
  store: Store;
  logger: Logger;
}

export function environment(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

export function runtime(): Runtime {
  const { config, logger } = deployed();
  const store = dynamoStore({ table: tableName(config.aws.name), auditRetention: config.audit.retention });
  for (const warning of warningsOf(config)) logger.warn(warning);
  return { config, store, logger };
}

/** An event that hangs is failed this long before Lambda's time-out, so that it is logged and counted like any other. */
const TIME_TO_REPORT = 5 * SECOND;

/** One message that fails holds up no other in its batch. */
export function fromQueue(
  handler: Handler,
  { config, logger }: Pick<Runtime, 'config' | 'logger'>,
): (event: SQSEvent, context: Context) => Promise<unknown> {
  const client = new SQSClient(clientSettings());
  const queue = {
    client,
    url: environment('QUEUE_URL'),
    deadLetterUrl: environment('DEAD_LETTER_QUEUE_URL'),
    logger,
  };
  const consumer = environment('CONSUMER');

  async function handle({ body, receiptHandle, attributes }: SQSRecord, context: Context): Promise<void> {
    const message = {
      body,
      receipt: receiptHandle,
      count: Number(attributes.ApproximateReceiveCount),
      firstReceivedAt: Number(attributes.ApproximateFirstReceiveTimestamp),
    };
    const milliseconds = Math.max(1, context.getRemainingTimeInMillis() - TIME_TO_REPORT);
    try {
      await consume(queue, message, (event) =>
        pTimeout(handler(event), { milliseconds, message: 'the function ran out of time' }),
      );
    } catch (error) {
      if (untilAlarm(message) <= 0) count(config.aws.name, 'FailingEvents', 1, { consumer });
      throw error;
    }
  }

  // middy's own early time-out would fail the whole batch without a log line or an error in Lambda's metric.
  return middy<SQSEvent>({ timeoutEarlyInMillis: 0 })
    .use(sqsPartialBatchFailure({ logger: () => undefined }))
    .handler(({ Records }, context) => Promise.allSettled(Records.map((record) => handle(record, context))));
}

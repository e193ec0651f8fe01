// What every function needs in order to run on Lambda.
import { readFileSync } from 'node:fs';
import { Logger as PowertoolsLogger } from '@aws-lambda-powertools/logger';
import { SQSClient } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { Context, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Handler } from '../bus/handler.ts';
import type { Config } from '../config/schema.ts';
import type { Logger } from '../contracts/logger.ts';
import type { Store } from '../store/store.ts';
import { clientSettings } from './clients.ts';
import { dynamoStore } from './dynamo.ts';
import { tableName } from './names.ts';
import { consume } from './sqs.ts';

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

/** The CDK app checks the configuration and puts it beside the bundle, since a Lambda's environment holds only 4 KB. */
export function runtime(): Runtime {
  const config = JSON.parse(readFileSync(new URL('config.json', import.meta.url), 'utf8')) as Config;
  const store = dynamoStore({ table: tableName(config.aws.name), auditRetention: config.audit.retention });
  return { config, store, logger: new PowertoolsLogger({ serviceName: 'pgwhy' }) };
}

/** One message that fails holds up no other in its batch. */
export function fromQueue(
  handler: Handler,
  logger: Logger,
): (event: SQSEvent, context: Context) => Promise<unknown> {
  const client = new SQSClient(clientSettings());
  const queue = {
    client,
    url: environment('QUEUE_URL'),
    deadLetterUrl: environment('DEAD_LETTER_QUEUE_URL'),
    logger,
  };
  const each = ({ body, receiptHandle: receipt, attributes }: SQSRecord): Promise<void> =>
    consume(queue, { body, receipt, count: Number(attributes.ApproximateReceiveCount) }, handler);

  return middy<SQSEvent>()
    .use(sqsPartialBatchFailure({ logger: () => undefined }))
    .handler(({ Records }) => Promise.allSettled(Records.map(each)));
}

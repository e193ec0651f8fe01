// Feeds a queue's messages to a function, whether Lambda or a site's agent received them.
import { ChangeMessageVisibilityCommand, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { Handler } from '../bus/handler.ts';
import { MalformedError, RetryLater } from '../../core/model/errors.ts';
import type { Logger } from '../../core/model/logger.ts';
import { messageOf } from '../../core/text/plain.ts';
import { backoff } from '../../core/text/backoff.ts';
import { HOUR, MINUTE, SECOND } from '../../core/text/time.ts';

export interface Queue {
  client: SQSClient;
  url: string;
  deadLetterUrl: string;
  logger: Logger;
}

export interface Received {
  body: string;
  receipt: string;
  /** How often it has been received, this time included. */
  count: number;
  /** Unlike the time of sending, this leaves out a deliberate delay. */
  firstReceivedAt: number;
}

const RETRY = { first: SECOND, max: 15 * MINUTE };
/** An event that still fails after this raises an alarm. The tenth minute is for its last try, and for CloudWatch. */
const ALARM_AFTER = 9 * MINUTE;

export function untilAlarm({ firstReceivedAt }: Received): number {
  return firstReceivedAt + ALARM_AFTER - Date.now();
}

/** Resolves when the message can be deleted, and rejects when it must come again. */
export async function consume(
  { client, url, deadLetterUrl, logger }: Queue,
  message: Received,
  handler: Handler,
): Promise<void> {
  try {
    await handler(parse(message.body));
  } catch (error) {
    if (error instanceof MalformedError) {
      logger.error(`dead letter: ${error.message}`);
      const MessageAttributes = { ERROR_MESSAGE: { DataType: 'String', StringValue: error.message } };
      await client.send(
        new SendMessageCommand({ QueueUrl: deadLetterUrl, MessageBody: message.body, MessageAttributes }),
      );
      return;
    }
    logger.warn(`${messageOf(error)}; trying again`);
    // The queue's own visibility time-out is minutes long. Backing off also spreads the attempts over hours.
    const wanted = Math.max(backoff(message.count, RETRY), error instanceof RetryLater ? error.delay : 0);
    // One retry is timed for when the alarm is due, so that a lasting failure is counted then.
    const left = untilAlarm(message);
    const delay = Math.min(wanted, left > 0 ? left : HOUR);
    const retry = {
      QueueUrl: url,
      ReceiptHandle: message.receipt,
      VisibilityTimeout: Math.ceil(delay / SECOND),
    };
    await client.send(new ChangeMessageVisibilityCommand(retry)).catch(() => undefined);
    throw error;
  }
}

/** What is not JSON is passed on as text, for the function's schema to refuse. */
function parse(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

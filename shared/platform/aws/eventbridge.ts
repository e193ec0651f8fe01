import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeEventBusCommand, EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { backoff } from '../../core/text/backoff.ts';
import type { Publisher } from '../bus/subscriptions.ts';
import { UserError } from '../../core/model/errors.ts';
import type { BusEvent } from '../../core/model/events.ts';
import { attempt, clientSettings } from './clients.ts';

export const BATCH_SIZE = 10;
const ATTEMPTS = 4;

export interface Rejection {
  event: BusEvent;
  reason: string;
  /** The entry itself is at fault, so sending it again cannot help. */
  isFinal: boolean;
}

export class EventBridgeBus implements Publisher {
  readonly #client: EventBridgeClient;

  constructor(private readonly name: string) {
    this.#client = new EventBridgeClient(clientSettings());
  }

  /** PutEvents answers 200 for a bus that does not exist, and drops the events. */
  async check(): Promise<void> {
    await attempt(
      `find event bus ${this.name}`,
      this.#client.send(new DescribeEventBusCommand({ Name: this.name })),
    );
  }

  /** One request. A 200 can still reject some of its entries. */
  async put(batch: BusEvent[]): Promise<Rejection[]> {
    const Entries = batch.map((event) => ({
      EventBusName: this.name,
      Source: event.source,
      DetailType: event['detail-type'],
      Detail: JSON.stringify(event.detail),
    }));
    const answer = await attempt(
      `publish to event bus ${this.name}`,
      this.#client.send(new PutEventsCommand({ Entries })),
    );
    return batch.flatMap((event, index) => {
      const { EventId, ErrorCode = 'NoAnswer', ErrorMessage = '' } = answer.Entries?.[index] ?? {};
      const reason =
        `event bus ${this.name} rejects ${event['detail-type']}: ${ErrorCode} ${ErrorMessage}`.trim();
      return EventId
        ? []
        : [
            {
              event,
              reason,
              isFinal: /^(InvalidArgument|MalformedDetail|RedactionFailure)$/.test(ErrorCode),
            },
          ];
    });
  }

  async publish(events: BusEvent[]): Promise<void> {
    for (let start = 0; start < events.length; start += BATCH_SIZE) {
      let batch = events.slice(start, start + BATCH_SIZE);
      for (let round = 1; ; round++) {
        const rejections = await this.put(batch);
        if (!rejections[0]) break;
        if (round === ATTEMPTS) throw new UserError(rejections[0].reason);
        batch = rejections.map(({ event }) => event);
        await sleep(backoff(round, { first: 200 }));
      }
    }
  }
}

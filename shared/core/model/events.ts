// Events have EventBridge's envelope wherever the functions run.
import { hash } from 'node:crypto';
import * as z from 'zod';
import { DAY } from '../text/time.ts';
import { action } from './audit.ts';
import { cause } from './causes.ts';
import { subject } from './delivery.ts';
import { databaseRef, health } from './diagnosis.ts';
import { text, time } from './fields.ts';
import { incident, removal } from './incident.ts';

export const SOURCE_PREFIX = 'pgwhy.site.';

/** The longest silence that a command or a button begins. */
export const MAX_SILENCE = 90 * DAY;

/** The epoch is when a forwarder took over; the sequence counts what it has sent since. */
export const order = z.object({ epoch: z.number(), sequence: z.number() });
export type Order = z.infer<typeof order>;

export function isAfter(a: Order, b: Order): boolean {
  return a.epoch === b.epoch ? a.sequence > b.sequence : a.epoch > b.epoch;
}

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the inferred schema is the contract
function envelope<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.object({
    source: z.string().regex(/^pgwhy\.site\../),
    'detail-type': z.literal(type),
    detail: z.object({ version: z.literal(1), id: z.string(), time, ...shape }),
  });
}

/** What a button in Slack asks for. `for` is in milliseconds. */
export const buttonRequest = z.discriminatedUnion('action', [
  z.object({ action: z.literal('ack') }),
  z.object({ action: z.literal('silence'), for: z.int().positive().max(MAX_SILENCE) }),
  z.object({ action: z.literal('unsilence') }),
]);

export const busEvent = z.discriminatedUnion('detail-type', [
  /** The rest of a snapshot depends on its operator, and is checked by the function that reads it. */
  envelope('database.observed', { order, snapshot: z.looseObject({ operator: z.string() }) }),
  envelope('database.removed', { order, database: databaseRef, as: removal }),
  /** Every database in `namespaces` (none means all) whose UID is at least `from` and sorts `before`, where given. */
  envelope('site.inventory', {
    order,
    namespaces: z.array(z.string()),
    uids: z.array(z.string()),
    from: z.string().optional(),
    before: z.string().optional(),
  }),
  envelope('site.heartbeat', { order, synced: z.boolean(), problem: text.optional() }),
  envelope('site.retired', { order }),
  /** Triggers the watchdog's check of every site. A schedule sends it straight to the queue, not through the bus. */
  envelope('site.patrol', {}),
  envelope('diagnosis.changed', {
    database: databaseRef,
    incidentId: z.string().optional(),
    health,
    summary: z.string(),
    cause: cause.optional(),
    previousCause: cause.optional(),
  }),
  envelope('conditions.outdated', {
    database: databaseRef,
    /** Also to be written, as a Warning Event on the database. */
    warning: z.object({ reason: z.string(), message: z.string() }).optional(),
  }),
  envelope('incident.opened', { incident }),
  envelope('incident.changed', { incident }),
  envelope('incident.closed', { incident }),
  /** Repeats an incident for receivers that may not have heard of it, or of its notes, labels, acknowledgement or silence. */
  envelope('incident.ongoing', { incident }),
  /** Asks for a note on a database's incident. Notes with the same `noteId` are one. */
  envelope('incident.noted', { database: databaseRef, noteId: z.string().min(1).max(200), text }),
  /** A click in Slack by someone who may click. Clicks with the same `id` are one. */
  envelope('button.clicked', {
    database: databaseRef,
    incidentId: z.string(),
    by: z.string().max(200),
    request: buttonRequest,
  }),
  /** Asks one receiver, or all if none is named, to reconcile a conversation. */
  envelope('delivery.due', { receiver: z.string().optional(), subject }),
  /** A database has a replica that might be rebuilt, a request for that, or a rebuild under way. */
  envelope('rebuild.due', { database: databaseRef }),
  envelope('action.recorded', action.shape),
]);

export type BusEvent = z.infer<typeof busEvent>;
export type EventType = BusEvent['detail-type'];
export type EventOf<Type extends EventType> = Extract<BusEvent, { 'detail-type': Type }>;
export type Detail<Type extends EventType> = Omit<EventOf<Type>['detail'], 'version' | 'id' | 'time'>;

/** The same parts always give the same id, so that a repeat can be recognised. */
export function stableId(...parts: (string | number)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 16);
}

export function createEvent<Type extends EventType>(
  type: Type,
  { site, id, time }: { site: string; id: string; time: string },
  detail: Detail<Type>,
): BusEvent {
  return {
    source: SOURCE_PREFIX + site,
    'detail-type': type,
    detail: { version: 1, id, time, ...detail },
  } as unknown as BusEvent;
}

/** The source is what a publisher's permissions restrict, so the site is never taken from the payload. */
export function siteOf(event: BusEvent): string {
  return event.source.slice(SOURCE_PREFIX.length);
}

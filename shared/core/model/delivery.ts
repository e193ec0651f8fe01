// What is stored for the receivers. Times that are numbers are milliseconds by pgwhy's own clock.
import * as z from 'zod';
import { cause } from './causes.ts';
import { databaseRef, severity } from './diagnosis.ts';
import { incident, note } from './incident.ts';

/** What a conversation is about: a digest, a database's incident or, with neither, the site's. */
export const subject = z.object({
  id: z.string(),
  database: databaseRef.optional(),
  isDigest: z.boolean().optional(),
  /** The Slack channel that a route chose, if that is not the receiver's own. */
  channel: z.string().optional(),
});
export type Subject = z.infer<typeof subject>;

/** Why a receiver gets a message. */
export const notifyReason = z.enum([
  'opened',
  'changed',
  'flapping',
  'noted',
  'acknowledged',
  'reminded',
  'closed',
  'reopened',
]);
export type NotifyReason = z.infer<typeof notifyReason>;

/** What a receiver has been sent so far. The next message is decided by comparing with this. */
const told = z.object({
  isOpen: z.boolean(),
  /** Oldest first. */
  headlines: z.array(z.string()),
  severity,
  flapping: z.boolean(),
  notes: z.array(z.string()),
  /** The time of the acknowledgement that a pager was told of. */
  acknowledgedAt: z.string().optional(),
  count: z.number(),
  at: z.number(),
});
export type Told = z.infer<typeof told>;

/** One receiver's conversation about one incident or digest. */
export const delivery = z.object({
  /** The newest revision seen. It is kept here so that the close can be sent even after the database's state is gone. */
  incident: incident.optional(),
  /** The channels besides the receiver's own that have a conversation, each stored under a key of its own. */
  channels: z.array(z.string()).optional(),
  /** The digest that reports this incident, which then has no conversation of its own. */
  digestId: z.string().optional(),
  /** That digest is for critical incidents. */
  isCriticalDigest: z.boolean().optional(),
  /** The digest of warnings that it belonged to before it turned critical. That digest still lists it. */
  formerDigestId: z.string().optional(),
  /** Sending was postponed. If the first message is still unsent when the incident ends, it is dropped. */
  held: z.boolean().optional(),
  /** The service's identifiers for the thread or ticket. `url`, if present, is where people can see it. */
  handle: z.record(z.string(), z.string()).optional(),
  told: told.optional(),
  /** A hash of the card that the service shows, and when that was written. */
  shown: z.object({ look: z.string(), at: z.number() }).optional(),
  /** A message whose delivery is unconfirmed, and what `told` becomes if it arrived. */
  attempt: z.object({ marker: z.string(), occasion: notifyReason, told, since: z.number() }).optional(),
  /** When to check for a duplicate: the first message was resent, and the original may still appear. */
  doubt: z.object({ since: z.number(), repeatedAt: z.number(), checkAt: z.number() }).optional(),
  /** The other receivers have been told of the ticket's address. */
  linked: z.boolean().optional(),
  /** Why the service rejects this conversation's next message. */
  rejected: z.string().optional(),
});
export type Delivery = z.infer<typeof delivery>;

export const timer = z.object({ receiver: z.string(), subject, dueAt: z.number().optional() });
export type Timer = z.infer<typeof timer>;

/** One incident in a digest. Each is an item of its own, so that no item grows with a storm. */
export const member = z.object({
  incidentId: z.string(),
  database: databaseRef,
  cause,
  otherCauses: z.array(cause).optional(),
  severity,
  /** It turned critical, and is reported in another conversation. */
  escalated: z.boolean().optional(),
  ended: incident.shape.ending.unwrap().pick({ as: true, at: true }).optional(),
  silenced: z.boolean(),
  acknowledged: z.boolean().optional(),
  notes: z.array(note),
  joinedAt: z.number(),
  /** When it joined, relapsed, or got a new cause or severity. */
  movedAt: z.number(),
  /** When it last went down after it joined. */
  worsenedAt: z.number().optional(),
});
export type Member = z.infer<typeof member>;

const arrival = z.object({ at: z.number(), openedAt: z.number() });
export type Arrival = z.infer<typeof arrival>;

/** Per receiver and severity: the recent incidents that got their own conversations, and the latest digest. */
export const storm = z.object({
  recent: z.array(arrival.extend({ id: z.string() })),
  digest: z.object({ id: z.string(), first: arrival, last: arrival }).optional(),
});
export type Storm = z.infer<typeof storm>;

const problem = z.object({ reason: z.string(), since: z.number() });

export const receiverStatus = z.object({
  /** The service has asked not to be called before this. */
  notBefore: z.number(),
  /** It rejects every message until a person fixes this, such as a revoked token. */
  broken: problem.extend({ retryAt: z.number() }).optional(),
  /** The last time that it rejected a single message. */
  rejected: problem.optional(),
  /** When the messages that count against its quota were sent, oldest first. */
  sentAt: z.array(z.number()).optional(),
});
export type ReceiverStatus = z.infer<typeof receiverStatus>;

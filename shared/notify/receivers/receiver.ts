import type { NotifyReason } from '../../core/model/delivery.ts';
import type { Evidence, StoredFix, Severity } from '../../core/model/diagnosis.ts';
import type { Ending, Incident } from '../../core/model/incident.ts';

export type Handle = Record<string, string>;

/** Without a `url`, `text` is shown, such as a command to run. */
export interface Link {
  label: string;
  url?: string;
  text: string;
}

export interface Button {
  id: string;
  label: string;
  /** Comes back with a click. */
  value: string;
}

export interface Group {
  heading: string;
  databases: { namespace: string; name: string }[];
}

/** A root cause, in a message that has several. */
export interface Explanation {
  cause: string;
  summary: string;
  evidence: Evidence[];
  fix: StoredFix[];
}

/** An incident or a digest as it stands. Any text in it, labels and URLs aside, may come from a cluster. */
export interface Card {
  site: string;
  id: string;
  title: string;
  summary: string;
  severity: Severity;
  ending?: Ending['as'];
  facts: { label: string; value: string }[];
  evidence: Evidence[];
  fix: StoredFix[];
  /** An incident's further root causes, or an example of each cause in a digest. */
  others?: Explanation[];
  links: Link[];
  buttons?: Button[];
  /** A digest's databases. */
  groups: Group[];
  /** Absent from a digest, which only chat and ticket receivers get. */
  incident?: Incident;
}

export interface Message {
  card: Card;
  reason: NotifyReason;
  /** What is new, for a reply or a comment. */
  news: { title: string; text: string };
  /** People who do not follow the conversation should see it too. */
  isUrgent: boolean;
  /** Unique to this message, and the same on every attempt to send it. */
  marker: string;
}

/** Stores a handle at once, so that a receiver knows after a crash what it was about to do. */
export type Remember = (handle: Handle) => Promise<void>;

/** A service that holds one conversation (a thread, ticket or alert) per incident. */
export interface Receiver {
  /**
   * `feed` is a webhook. Only chat and tickets get digests and notes. Tickets and pagers skip an incident that has
   * already ended.
   */
  kind: 'chat' | 'ticket' | 'pager' | 'feed';
  /** Fails with a clear error if the configuration cannot work. It sends nothing. */
  check(): Promise<void>;
  /** Tests the credentials without sending a message, and describes the result. */
  probe?(): Promise<string>;
  open(message: Message): Promise<Handle>;
  /** The same receiver, posting to another channel. */
  inChannel?(channel: string): Receiver;
  /** It gets a message with the reason `acknowledged`. */
  takesAcknowledgements?: boolean;
  /** Updates the first message, ticket or alert to match the card. It must be idempotent. */
  refresh?(handle: Handle, card: Card, remember: Remember): Promise<Handle>;
  /** For a service that forgets what is not refreshed. */
  refreshEvery?: number;
  /** For how long such a service is refreshed after the end. */
  repeatEndFor?(handle: Handle): number;
  /** The service takes only so many messages in any window, from all senders together. */
  quota?: { messages: number; window: number };
  /** Whether the conversation may have begun at another address than the configured one. */
  isElsewhere?(handle: Handle): boolean;
  /** Searches the configured address, and no other, for a conversation last updated at `since`. */
  relocate?(handle: Handle, id: string, since: number): Promise<Handle | undefined>;
  /** Adds one message to the conversation. */
  followUp?(handle: Handle, message: Message): Promise<Handle>;
  /** Looks for a message whose sending had no clear outcome, and returns its conversation. */
  find?(marker: string, since: number, within?: Handle): Promise<Handle | undefined>;
  /** How long `find` usually takes to see a first message. */
  lag?: number;
  /** Removes other first messages with this marker, and says how many. */
  removeDuplicates?(handle: Handle, marker: string, since: number): Promise<number>;
}

export interface ReceiverOptions {
  /** How many processes share the service's rate limit. */
  senders: number;
}

/** The service did nothing. After any other error, it may have. */
export class NotSent extends Error {}

export class RateLimited extends NotSent {
  constructor(
    message: string,
    /** Milliseconds. */
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

/** A failure that only a person can fix, such as a revoked token or an archived channel. */
export class Refused extends NotSent {
  constructor(
    message: string,
    /** Whether it affects every message to the receiver, or only this conversation. */
    readonly scope: 'receiver' | 'conversation' = 'receiver',
  ) {
    super(message);
  }
}

/** Slack's refusals that concern one channel only. */
export const CHANNEL_TROUBLE = /is_archived|is_inactive|channel_not_found|not_in_channel|restricted_action/;

export function incidentOf({ incident }: Card): Incident {
  if (!incident) throw new Error('this receiver takes no digests');
  return incident;
}

/** For a service with no threads, where each message must make sense alone. */
export function standalone({ card, reason, news }: Message): Card {
  if (reason === 'opened' || reason === 'closed') return card;
  const brief = reason === 'noted' && { evidence: [], fix: [], others: [], groups: [] };
  return { ...card, title: news.title, summary: news.text, ...brief };
}

export function iconOf({ ending, severity }: Card): string {
  if (ending) return ending === 'recovered' ? '✅' : '⚪';
  return severity === 'critical' ? '🔴' : '🟠';
}

// Decides which message a receiver gets next, and when. It has no side effects.
import type { NotifyReason, Told } from '../core/model/delivery.ts';
import type { Note } from '../core/model/incident.ts';
import type { Card, Message, Receiver } from './receivers/receiver.ts';

/** An incident or a digest, as one receiver should see it now. */
export interface Notification {
  card: Card;
  /** The card as it was while open. */
  openCard: Card;
  headline: string;
  flapping: boolean;
  notes: Note[];
  /** No message but the close is sent before this. */
  quietUntil: number;
  /** A route still matches. Without one, an open conversation continues, but a closed one is not reopened. */
  isWanted: boolean;
  /** The database has a later incident, which is sent only after this one's close. */
  isSuperseded?: boolean;
  remindEvery: number;
  /** When someone acknowledged the incident as it is now. */
  acknowledgedAt?: string;
  /** When to send a `changed` message, or Infinity if nothing has changed. */
  changeDueAt(told: Told): number;
  /** One of a digest's databases has gone down since `told`, even if the digest's severity is unchanged. */
  isWorse?(told: Told): boolean;
  news(reason: NotifyReason, note?: Note, told?: Told): Message['news'];
}

export interface PendingMessage {
  reason: NotifyReason;
  at: number;
  note?: Note;
}

/** The messages that are owed, each with its due time. The first one that is due is sent. */
export function reasonsToNotify(
  notification: Notification,
  told: Told,
  { kind, takesAcknowledgements = false }: Receiver,
  now: number,
): PendingMessage[] {
  const { card, quietUntil, remindEvery, acknowledgedAt } = notification;
  const isForPeople = kind === 'chat' || kind === 'ticket';
  const untold = isForPeople ? notification.notes.filter(({ id }) => !told.notes.includes(id)) : [];
  const note = untold.find(({ isOnCall }) => !isOnCall);
  // No silence holds back the word of an acknowledgement, or of a silence.
  const onCall = untold
    .filter(({ isOnCall }) => isOnCall && told.isOpen)
    .map((each): PendingMessage => ({ reason: 'noted', note: each, at: now }));
  const isAckOwed = takesAcknowledgements && acknowledgedAt && acknowledgedAt !== told.acknowledgedAt;
  const when = (reason: NotifyReason, applies: boolean, at = now): PendingMessage[] =>
    applies ? [{ reason, note, at: reason === 'closed' ? at : Math.max(at, quietUntil) }] : [];

  if (card.ending)
    return [...onCall, ...when('noted', Boolean(note) && quietUntil <= now), ...when('closed', told.isOpen)];
  if (!told.isOpen) return when('reopened', notification.isWanted);
  return [
    ...onCall,
    ...when('flapping', notification.flapping && !told.flapping && kind !== 'pager'),
    ...when('changed', kind !== 'pager' || notification.isWanted, notification.changeDueAt(told)),
    ...(isAckOwed ? [{ reason: 'acknowledged', at: now } as const] : []),
    ...when('noted', Boolean(note)),
    ...when(
      'reminded',
      kind === 'chat' && remindEvery > 0 && card.severity === 'critical',
      told.at + remindEvery,
    ),
  ];
}

const MAX_HEADLINES = 30;

/** The value of `told` once this message has been sent. */
export function toldAfter(
  notification: Notification,
  told: Told | undefined,
  { reason, note }: PendingMessage,
  now: number,
): Told {
  const count = (told?.count ?? 0) + 1;
  const notes = (told?.notes ?? []).filter((id) => notification.notes.some((each) => each.id === id));
  if (told && note && reason === 'noted') return { ...told, notes: [...notes, note.id], count };
  const { headline, flapping, card, acknowledgedAt } = notification;
  if (told && reason === 'acknowledged') return { ...told, acknowledgedAt, count };
  // A first message shows who has acknowledged or silenced, so the notes of that are old news.
  const shown =
    reason === 'opened' ? notification.notes.filter(({ isOnCall }) => isOnCall).map(({ id }) => id) : [];
  return {
    isOpen: !card.ending,
    headlines: [...(told?.headlines ?? []).filter((each) => each !== headline), headline].slice(
      -MAX_HEADLINES,
    ),
    severity: card.severity,
    flapping,
    notes: [...notes, ...shown],
    acknowledgedAt: told?.isOpen ? told.acknowledgedAt : undefined,
    count,
    at: now,
  };
}

export function isUrgent(notification: Notification, told: Told | undefined, reason: NotifyReason): boolean {
  if (reason === 'changed' || reason === 'flapping')
    return (
      notification.card.severity === 'critical' &&
      (told?.severity !== 'critical' || Boolean(notification.isWorse?.(told)))
    );
  return !['noted', 'acknowledged', 'closed'].includes(reason);
}

// Decides what a receiver must hear next. It is pure.
import type { Occasion, Told } from '../core/model/delivery.ts';
import type { Note } from '../core/model/incident.ts';
import type { Card, Message, Receiver } from './receivers/receiver.ts';

/** An incident or a digest, as one receiver should see it now. */
export interface Topic {
  card: Card;
  /** The card as it was while open. */
  openCard: Card;
  headline: string;
  flapping: boolean;
  notes: Note[];
  /** No message but the close is sent before this. */
  quietUntil: number;
  /** A route still leads here. A conversation that has begun goes on regardless, but is not reopened. */
  isWanted: boolean;
  /** The database has had a later incident, which must be told after this one's end. */
  isSuperseded?: boolean;
  remindEvery: number;
  /** When its change is to be told, or Infinity if it has not changed. */
  changeDueAt(told: Told): number;
  /** Part of it has gone down since, though its severity may be the same. */
  isWorse?(told: Told): boolean;
  news(occasion: Occasion, note?: Note, told?: Told): Message['news'];
}

export interface Next {
  occasion: Occasion;
  at: number;
  note?: Note;
}

/** The first of these that is due is sent. */
export function agenda(topic: Topic, told: Told, { kind }: Receiver, now: number): Next[] {
  const { card, quietUntil, remindEvery } = topic;
  const isRead = kind === 'chat' || kind === 'ticket';
  const note = isRead ? topic.notes.find(({ id }) => !told.notes.includes(id)) : undefined;
  const when = (occasion: Occasion, applies: boolean, at = now): Next[] =>
    applies ? [{ occasion, note, at: occasion === 'closed' ? at : Math.max(at, quietUntil) }] : [];

  if (card.ending)
    return [...when('noted', Boolean(note) && quietUntil <= now), ...when('closed', told.isOpen)];
  if (!told.isOpen) return when('reopened', topic.isWanted);
  return [
    ...when('flapping', topic.flapping && !told.flapping && kind !== 'pager'),
    ...when('changed', kind !== 'pager' || topic.isWanted, topic.changeDueAt(told)),
    ...when('noted', Boolean(note)),
    ...when(
      'reminded',
      kind === 'chat' && remindEvery > 0 && card.severity === 'critical',
      told.at + remindEvery,
    ),
  ];
}

const MOST_HEADLINES = 30;

/** What the receiver knows once it has this message. */
export function toldAfter(topic: Topic, told: Told | undefined, { occasion, note }: Next, now: number): Told {
  const count = (told?.count ?? 0) + 1;
  const notes = (told?.notes ?? []).filter((id) => topic.notes.some((each) => each.id === id));
  if (told && note && occasion === 'noted') return { ...told, notes: [...notes, note.id], count };
  const { headline, flapping, card } = topic;
  return {
    isOpen: !card.ending,
    headlines: [...(told?.headlines ?? []).filter((each) => each !== headline), headline].slice(
      -MOST_HEADLINES,
    ),
    severity: card.severity,
    flapping,
    notes,
    count,
    at: now,
  };
}

export function isUrgent(topic: Topic, told: Told | undefined, occasion: Occasion): boolean {
  if (occasion === 'changed' || occasion === 'flapping')
    return (
      topic.card.severity === 'critical' && (told?.severity !== 'critical' || Boolean(topic.isWorse?.(told)))
    );
  return occasion !== 'noted' && occasion !== 'closed';
}

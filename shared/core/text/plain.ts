import { stripVTControlCharacters } from 'node:util';

const NOT_PLAIN = /[^ -~]|^ | $| {2}/;

/** One printable line: text from a cluster must not move a cursor, reverse its neighbours or forge a line. */
export function plain(text: string): string {
  if (!NOT_PLAIN.test(text)) return text;
  return stripVTControlCharacters(text)
    .replace(/[\p{Cf}\p{Cs}\uFFFE\uFFFF]/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
}

export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** Ends with a full stop, unless it already ends with one or was clipped. */
export function sentence(text: string): string {
  return /[.!?…]$/.test(text) ? text : `${text}.`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function messageOf(error: unknown): string {
  // A connection tried on several addresses fails with an AggregateError that has no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return plain(error instanceof Error ? error.message : String(error));
}

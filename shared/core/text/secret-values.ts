// Where a value ends in text that may be a shell command, SQL, YAML, JSON within JSON, or printed by Go or Python.
import { isReason } from './reasons.ts';

export const HIDDEN = '[redacted]';

export interface Span {
  start: number;
  end: number;
}

/** What ends a value that has no quotes: a space, the next field of a Go struct or map, or the next key or reason. */
export type Extent = 'word' | 'field' | 'phrase';

/** What a sticky pattern matches at `index`. */
export function matchAt(pattern: RegExp, text: string, index: number): string | undefined {
  pattern.lastIndex = index;
  return pattern.exec(text)?.[0];
}

/** Each level of JSON around a quote doubles the backslashes before it. */
export const QUOTE = String.raw`\\{0,15}["'\x60]`;

const OPENING = new RegExp(`(?:[bEu]|U&)?${QUOTE}`, 'y');
const AFTER_VALUE = /(?:\\{0,15}["'`.])?(?:[ ,;:)\]}>&…]|\\{1,8}[nr]|$)/y;
const AFTER_JSON_VALUE = /[}\]]|, ?\\{0,15}"/y;
const NEXT_JSON_KEY = /(?:\\{0,15}")?, ?\\{0,15}"\w{1,40}\\{0,15}":/y;
const NEXT_KEY = /(?:- )?[\w.-]{1,64}(?:=|:(?: |$))|--?[a-z]|for (?:user|role) /y;
const NEXT_FIELD = /[ ,][A-Za-z_][\w.-]{0,63}:| <?nil>?\}|[}\]]{1,8}(?:[ ,:"\\]|$)/y;
/** An authorization scheme, or the mark of a YAML block. */
const BEFORE_THE_WORD = /(?:Basic|Bearer|Token|SharedKey|AWS|Negotiate|ApiKey|GenieKey|[|>][+-]?) /iy;

export function isQuoted(text: string, index: number): boolean {
  return matchAt(OPENING, text, index) !== undefined;
}

export function hasScheme(text: string, index: number): boolean {
  return matchAt(BEFORE_THE_WORD, text, index) !== undefined;
}

/** The value that begins at `start`, without its quotes. One that is never closed takes the rest of the text. */
export function valueAt(text: string, start: number, extent: Extent): Span {
  if (text.startsWith(HIDDEN, start)) return { start, end: start + HIDDEN.length };
  const opening = matchAt(OPENING, text, start);
  if (opening) return quoted(text, start + opening.length, opening.replace(/^(?:[bEu]|U&)/, ''));
  if (/[[{]/.test(text.charAt(start))) {
    const end = bracketsEnd(text, start);
    return { start, end: extent === 'word' ? wordEnd(text, end) : end };
  }
  const from = start + (matchAt(BEFORE_THE_WORD, text, start)?.length ?? 0);
  return { start, end: { word: wordEnd, field: fieldEnd, phrase: phraseEnd }[extent](text, from) };
}

function quoted(text: string, start: number, quote: string): Span {
  if (!text.startsWith(quote, start)) return { start, end: closingQuote(text, start, quote) ?? text.length };
  // Within a string of SQL, postgresql.conf or CSV, quotes are doubled. Two may also be an empty value.
  const inner = start + quote.length;
  const empty = { start, end: start };
  if (matchAt(AFTER_JSON_VALUE, text, inner)) return empty;
  if (text.startsWith(quote, inner)) return { start: inner, end: text.length };
  const end = closingQuote(text, inner, quote, 2);
  if (end === undefined && matchAt(AFTER_VALUE, text, inner) !== undefined) return empty;
  return { start: inner, end: end ?? text.length };
}

/** The quote that closes a value which `width` of them opened. Twice as many stand for a quote within it. */
export function closingQuote(text: string, from: number, quote: string, width = 1): number | undefined {
  for (let at = text.indexOf(quote, from); at >= 0;) {
    let backslashes = 0;
    while (at - backslashes > from && text[at - backslashes - 1] === '\\') backslashes++;
    let after = at;
    while (text.startsWith(quote, after)) after += quote.length;
    const count = (after - at) / quote.length;
    const unescaped = backslashes === 0 ? count : count - width;
    const closes = unescaped % (2 * width) >= width && matchAt(AFTER_VALUE, text, after) !== undefined;
    if (closes) return after - quote.length * (unescaped % (2 * width));
    // The backslashes may be the end of the value, but Python doubles the one that escapes a quote.
    if (backslashes % (2 * quote.length) === 0 && matchAt(AFTER_JSON_VALUE, text, after)) return at;
    at = text.indexOf(quote, after);
  }
  return undefined;
}

function bracketsEnd(text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    if ('[{'.includes(text.charAt(at))) depth++;
    else if (
      ']}'.includes(text.charAt(at)) &&
      --depth <= 0 &&
      matchAt(AFTER_VALUE, text, at + 1) !== undefined
    )
      return at + 1;
  }
  return text.length;
}

function wordEnd(text: string, from: number): number {
  let at = from;
  // A backslash before a space makes it part of the word.
  while (at < text.length && (text[at] !== ' ' || text[at - 1] === '\\') && !matchAt(NEXT_JSON_KEY, text, at))
    at++;
  return at;
}

function fieldEnd(text: string, from: number): number {
  let at = from;
  while (at < text.length && !matchAt(NEXT_FIELD, text, at)) at++;
  return at;
}

function phraseEnd(text: string, from: number): number {
  let end = wordEnd(text, from);
  while (
    text[end] === ' ' &&
    text[end - 1] !== ':' &&
    !matchAt(NEXT_KEY, text, end + 1) &&
    !isReason(text, end + 1)
  )
    end = wordEnd(text, end + 1);
  return end;
}

/** `spans` may overlap and come in any order. */
export function hide(text: string, spans: Span[]): string {
  let result = '';
  let done = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (end <= Math.max(start, done)) continue;
    if (start >= done) result += text.slice(done, start) + HIDDEN;
    done = end;
  }
  return result + text.slice(done);
}

// Secrets that are known by the key that they are given under. A Kubernetes name can look like such a key.
import { isReason } from './reasons.ts';
import { closingQuote, hasScheme, isQuoted, matchAt, QUOTE, valueAt } from './secret-values.ts';
import type { Extent, Span } from './secret-values.ts';

/** People choose these, so they may hold spaces. */
const PASSWORD =
  /(?:password|passwd|passphrase|(?:[_.-]|db|pg)pass|(?:^|[_.-])pwd)(?:hash|_(?!encryption|file|path|secret_name)\w{1,30})?$/i;
const KEY =
  /(?:_secret|client-?secret|token|_key(?:_id)?|(?:secret|api|account|access|storage|private|encryption|shared|signing|routing)-?key(?:-?id)?|connection[_-]?string|sharedaccesssignature|x-(?:amz|goog)-signature|^--[a-z-]{0,30}-key)$/i;
/** In a sentence, a name or a reason follows these more often than a secret does. */
const AMBIGUOUS = /(?:secret|authorization|\.key|^_?auth|^pass|dockerconfigjson)$/i;
const ANY_KEY = /pass|pwd|secret|token|key|auth|connection.?string|signature|dockerconfig/i;
const ERROR_CODE = /^(?:Invalid|Expired|Missing)[A-Z]/;

const KUBERNETES_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const BEFORE_A_NAME =
  /(?:\b(?:volume|secret|configmap|pod|cluster|namespace|(?:persistentvolume)?claim|pvc|job|database|container|node|backup|role|quota|webhook|statefulset|serviceaccount|(?:storage)?class|image|instance|lookup|bucket|server|tablespace)s? |\.(?:io|do) |[\w.]\/)(?:\\{0,7}["'])?$/i;

const ASSIGNMENT = new RegExp(`(?:${QUOTE}\\]?)? ?(?:=>|:=|=|%3D|:) ?(?:Invalid value: )?`, 'y');
const NEXT_ITEM = new RegExp(`${QUOTE},? ?(?=[bu]?${QUOTE})`, 'y');
const OPEN_QUOTE = new RegExp(`${QUOTE}$`);
const SELECTOR =
  /(?:&?[\w.]{0,40}\{|map\[) ?(?:\\{0,15}["'])?(?:name|key|LocalObjectReference|secretKeyRef|secretName)\\{0,15}["']?:/iy;
const HOLDS_A_VALUE = /[^}]{0,200}\bvalue\b/iy;
const NOTHING = /(?:null|<?nil>?|None)(?:[ ,}\])]|$)/y;
const PORT = /\d{2,5}(?:[:/" ]|$)/y;
const RANDOM = /(?=\S{0,64}[A-Z])(?=\S{0,64}[\d+=])[\w+/=~.-]{8}|(?=[a-z]{0,64}\d)[a-z\d]{12}/y;

function isSecretKey(word: string): boolean {
  const end = word.slice(-64);
  return (PASSWORD.test(end) || KEY.test(end) || AMBIGUOUS.test(end)) && !ERROR_CODE.test(word);
}

/** Whether the word at `index` is given as the name of an object, or ends a path. */
export function isName(text: string, index: number, word: string): boolean {
  return KUBERNETES_NAME.test(word) && BEFORE_A_NAME.test(text.slice(Math.max(0, index - 40), index));
}

export function keyedSecrets(text: string): Span[] {
  return ANY_KEY.test(text) ? [...assigned(text), ...namedValues(text)] : [];
}

interface Lead {
  start: number;
  extent: Extent;
  /** The key and its value share one pair of these quotes. */
  within?: string;
}

function assigned(text: string): Span[] {
  const spans: Span[] = [];
  const reached = { enclosed: 0, word: 0, field: 0, phrase: 0 };
  for (const { 0: word, index } of text.matchAll(/[\w.-]+/g)) {
    const lead = isSecretKey(word) ? leadAfter(text, index, word) : undefined;
    if (!lead || hasNoValue(text, lead.start)) continue;
    const { start, extent, within } = lead;
    // A bare value can run into the next key, whose value may then reach further unless it ends by the same rule.
    const form = isQuoted(text, start) || /[[{]/.test(text.charAt(start)) ? 'enclosed' : extent;
    if (start < Math.max(reached.enclosed, reached[form])) continue;
    const span =
      within && !isQuoted(text, start)
        ? { start, end: closingQuote(text, start, within) ?? text.length }
        : valueAt(text, start, extent);
    reached[within ? 'enclosed' : form] = span.end;
    spans.push(span);
  }
  return spans;
}

/** A selector of a Secret holds only names. */
function hasNoValue(text: string, start: number): boolean {
  return Boolean(
    matchAt(NOTHING, text, start) ?? (matchAt(SELECTOR, text, start) && !matchAt(HOLDS_A_VALUE, text, start)),
  );
}

/** Where the value of this key begins, if it has one. */
function leadAfter(text: string, index: number, key: string): Lead | undefined {
  const end = index + key.length;
  const before = text.slice(Math.max(0, index - 20), index);
  const isFlag = key.startsWith('--');
  const isVariable = /^[A-Z][A-Z\d_]{0,99}$/.test(key);
  const isPassword = PASSWORD.test(key.slice(-64));
  const separator = matchAt(ASSIGNMENT, text, end);

  if (separator?.includes(':') && !separator.includes('=')) return afterColon(text, index, key, separator);
  if (separator) {
    const start = end + separator.length;
    // `PGPASSWORD= psql` sets nothing.
    if (separator === '= ' && isVariable && matchAt(/[\w-]{1,64}=/y, text, start)) return undefined;
    const isItem = (isFlag || isVariable) && /[[,] ?\\{0,15}["']$/.test(before);
    const within = isItem && separator === '=' ? OPEN_QUOTE.exec(before)?.[0] : undefined;
    // libpq's `password=` ends at a space. Listings of variables and `Password=…;` of other drivers do not.
    return { start, extent: isPassword && /[A-Z]/.test(key) ? 'phrase' : 'word', within };
  }

  // A list of arguments, or a pair of Python's.
  const comma = matchAt(NEXT_ITEM, text, end);
  if (comma && (isFlag || /\(b?\\{0,15}["']$/.test(before)))
    return { start: end + comma.length, extent: 'word' };
  if (text[end] === '>' && before.endsWith('<'))
    return { start: end + 1, extent: 'word', within: '</' + key };
  if (text[end] !== ' ') return undefined;
  const start = end + 1;
  if (isFlag)
    return text.startsWith('--', start) ? undefined : { start, extent: isPassword ? 'phrase' : 'word' };
  // Go's %v of a name and a value.
  if (isVariable && before.endsWith('{')) return { start, extent: 'field' };
  const isSql = isPassword && !/[.-]/.test(key) && isQuoted(text, start) && !isReason(text, index);
  return isSql ? { start, extent: 'word' } : undefined;
}

function afterColon(text: string, index: number, key: string, separator: string): Lead | undefined {
  const start = index + key.length + separator.length;
  const isPassword = PASSWORD.test(key.slice(-64));
  if (isQuoted(text, start)) return { start, extent: 'word' };
  const couldBeName = /[.-]/.test(key) && KUBERNETES_NAME.test(key);
  if ((couldBeName || separator !== ': ') && isName(text, index, key)) return undefined;
  // Quoted within a sentence, and not as a key of JSON.
  if (couldBeName && /\w \\{0,7}["']$/.test(text.slice(Math.max(0, index - 10), index))) return undefined;
  if (isReason(text, start)) return undefined;
  if (separator === ':') {
    if (couldBeName && matchAt(PORT, text, start)) return undefined;
    const isField = /[[{]/.test(text.slice(Math.max(0, index - 1024), index));
    return { start, extent: isField ? 'field' : 'word' };
  }
  const isAmbiguous = !isPassword && !KEY.test(key.slice(-64));
  if (isAmbiguous && !hasScheme(text, start) && !matchAt(RANDOM, text, start) && text[start] !== '[')
    return undefined;
  return { start, extent: isPassword ? 'phrase' : 'word' };
}

const NAME_OR_VALUE = new RegExp(
  String.raw`(?:\b|(?<=\\n))(?:(?:name|key)(?:${QUOTE})? ?[:=] ?(?:${QUOTE})?(?=[\w.-])|(value)(?:${QUOTE})? ?[:=] ?)`,
  'gi',
);
const RECORD_ENDS = /[{}\])]|(?: |\\n)- /;
const LONGEST_GAP = 120;

/** `{name: PGPASSWORD, value: …}`, in either order. */
function namedValues(text: string): Span[] {
  const fields = [...text.matchAll(NAME_OR_VALUE)].map(({ 0: lead, 1: value, index }) => {
    const start = index + lead.length;
    return { index, start, lead, name: value ? undefined : matchAt(/[\w.-]+/y, text, start) };
  });
  const adjoin = (end: number, start: number): boolean =>
    end <= start && start - end < LONGEST_GAP && !RECORD_ENDS.test(text.slice(end, start));

  const spans: Span[] = [];
  let reached = 0;
  fields.forEach(({ index, start, lead, name }, position) => {
    if (name !== undefined || start < reached) return;
    const [previous, next] = [fields[position - 1], fields[position + 1]];
    const follows = previous?.name && isSecretKey(previous.name) && adjoin(previous.start, index);
    if (!follows && !(next?.name && isSecretKey(next.name))) return;
    const extent = /^value:$/i.test(lead) ? 'field' : 'phrase';
    const span = valueAt(follows ? text : text.slice(0, next?.start), start, extent);
    if (!follows && !(next && adjoin(span.end, next.index))) return;
    reached = span.end;
    spans.push(span);
  });
  return spans;
}

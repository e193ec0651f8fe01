import { LIMITS } from './limits.ts';
import { Malformed } from './malformed.ts';

/**
 * The values in JSON outputs that were appended to one another, or undefined if the text is something else.
 * The limits are checked before the parser can run out of memory.
 */
export function parseJson(text: string): unknown[] | undefined {
  const pieces: string[] = [];
  const marks = /["[\]{},]/g;
  let [depth, values, start] = [0, 0, 0];
  while (marks.test(text)) {
    const mark = text[marks.lastIndex - 1];
    if (mark === '"') {
      marks.lastIndex = endOfString(text, marks.lastIndex);
    } else if (mark === '}' || mark === ']') {
      if (--depth < 0) return undefined;
      if (depth === 0) pieces.push(text.slice(start, (start = marks.lastIndex)));
      if (pieces.length > LIMITS.objects) throw Malformed.tooMany(LIMITS.objects, 'objects');
    } else {
      if (mark !== ',' && ++depth > LIMITS.nesting) throw Malformed.tooDeep();
      if (++values > LIMITS.jsonValues) throw Malformed.tooMany(LIMITS.jsonValues);
    }
  }
  // YAML's flow style, in which a bracket may be text, seldom quotes its keys.
  if (depth > 0 && /^[\s[]*(?:\{\s*(?:"|$)|$)/.test(text.slice(start, start + 200)))
    throw new Malformed('is cut off: its JSON ends before every bracket is closed; save it again');
  if (text.slice(start).trim()) return undefined;
  try {
    return pieces.map((piece) => JSON.parse(piece) as unknown);
  } catch {
    return undefined;
  }
}

function endOfString(text: string, from: number): number {
  for (let quote = text.indexOf('"', from); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

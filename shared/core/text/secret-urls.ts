// The password in a URL, which people paste without encoding its spaces, slashes and at signs.
import { matchAt, type Span } from './secret-values.ts';

const USER = /:(?:\\{0,7}\/){2}[^\s:/[]{0,128}:/g;
const LONGEST = 256;
const AT_SIGN = /@(?!sha256:)/g;
const PORT = /\d{1,5}(?:[/\\"',:;)?]|$| (?!\S{1,64}@))/y;
/** After this, a further at sign belongs to something else. */
const HOST = /[\w.-]{1,253}[/:?"'\\]|[\w-]{1,63}\.\w|\[/y;
const MOST_WORDS_AFTER_AT_SIGN = 2;

export function urlPasswords(text: string): Span[] {
  return [...text.matchAll(USER)].flatMap(({ 0: user, index }) => {
    const start = index + user.length;
    const [rest = ''] = text.slice(start, start + LONGEST + 8).split(/ \S{0,32}:\\{0,7}\/\\{0,7}\//, 1);
    let length = 0;
    for (const { index: at } of rest.matchAll(AT_SIGN)) {
      const spaces = rest.slice(length, at).split(' ').length - 1;
      const isElsewhere =
        length === 0
          ? matchAt(PORT, rest, 0)
          : spaces > MOST_WORDS_AFTER_AT_SIGN || matchAt(HOST, rest, length + 1);
      if (spaces > 0 && isElsewhere) break;
      length = at;
    }
    return length > 0 ? [{ start, end: start + length }] : [];
  });
}

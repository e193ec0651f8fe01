// Text from a cluster in Markdown. A backslash does not stop a mention or a bare link in a ticket; only code does.
import { plain } from '../../shared/core/text/plain.ts';

const ORDINARY = /^[\p{L}\p{N}](?:[\p{L}\p{N}/'=%,-]|\.(?=\d))*$/u;
/** Ordinary letters that a tracker links all the same: an issue's key, a commit, an address. */
const LINKED = /[A-Z][A-Z\d]-\d|\b[Gg][Hh]-\d|\b[\da-f]{7,40}\b|\d\.\d+\.\d+\.\d|www\./;

/** One line, in which every word that is not plainly prose is a code span. */
export function inert(text: string): string {
  return plain(text)
    .split(' ')
    .map((word, index) => {
      const [, before = '', core = word, after = ''] =
        /^([("']{0,2})(.+?)([)"'.,:;?…]{0,3})$/u.exec(word) ?? [];
      const startsList = index === 0 && /^\d+[.)]$/.test(word);
      const isProse = !word || (ORDINARY.test(core) && !LINKED.test(core) && !startsList);
      return isProse ? word : `${before}\`${core.replaceAll('`', "'")}\`${after}`;
    })
    .join(' ');
}

/** A pipe ends a cell even within code, and renderers disagree on how to escape it. */
export function cell(text: string): string {
  return inert(text.replaceAll('|', '¦'));
}

export function fenced(text: string, language: string): string {
  const line = plain(text);
  const fence = '`'.repeat(Math.max(2, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${line}\n${fence}`;
}

import { redact } from '../text/redact.ts';
import { parseLog } from './parse.ts';
import { signatures } from './signatures.ts';

/** How much of the end of a log is looked at. */
export const TAIL_LINES = 200;
const LINE_LENGTH = 600;
const RECOGNISED_LINES = 6;

/**
 * The few lines of a log that may leave the forwarder, redacted: those that a signature recognises, then the one
 * most likely to explain a failure that none does.
 */
export function excerpt(log: string): string[] {
  const lines = parseLog(
    log
      .split('\n')
      .slice(-TAIL_LINES - 1)
      .join('\n'),
  ).map((line) => ({
    ...line,
    text: redact(line.text, LINE_LENGTH),
  }));
  const recognised = signatures.flatMap(
    ({ pattern }) => lines.findLast(({ text }) => pattern.test(text))?.text ?? [],
  );
  const telling =
    lines.findLast(({ text, weight }) => weight === 'error' && /^(?:FATAL|PANIC):/.test(text)) ??
    lines.findLast(({ weight }) => weight === 'error') ??
    lines.findLast(({ weight }) => weight === 'wrapper');
  const others = [...new Set(recognised)].filter((text) => text !== telling?.text).slice(0, RECOGNISED_LINES);
  return telling ? [...others, telling.text] : others;
}

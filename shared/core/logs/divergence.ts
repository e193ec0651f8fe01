// Signs that an instance may hold commits that the primary lacks. A rebuild must see them whatever else has failed.
import type { LogLine } from './parse.ts';
import { FORKED, OTHER_SYSTEM, REWIND_ERROR, REWIND_FAILED } from './signatures/data.ts';
import { anyOf } from './signatures/signature.ts';

const KINDS = [
  FORKED,
  anyOf(OTHER_SYSTEM, /WAL file is from different database system|system ID mismatch, node /),
  REWIND_ERROR,
  /servers diverged at /,
  anyOf(
    REWIND_FAILED,
    /(?:[Ss]tarting(?: up)?|[Rr]unning|[Rr]etrying|before) pg_rewind|pg_rewind (?:failed|exit)/,
  ),
  /\b(?:[Oo]ld|[Ff]ormer) (?:primary|master)\b/,
];

export function showsDivergence(line: string): boolean {
  return KINDS.some((kind) => kind.test(line));
}

/** In the order of the log. */
export function lastOfEachDivergence(lines: LogLine[]): LogLine[] {
  const last = KINDS.map((kind) => lines.findLast(({ text }) => kind.test(text)));
  return lines.filter((line) => last.includes(line));
}

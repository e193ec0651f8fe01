// Signs that an instance may hold commits that the primary lacks. A rebuild must see them whatever else has failed.
import type { LogLine } from './parse.ts';
import { FORKED, OTHER_SYSTEM, REWIND_ERROR, REWIND_FAILED, REWOUND } from './signatures/data.ts';
import { anyOf } from './signatures/signature.ts';

export const OF_ANOTHER_DATABASE = anyOf(
  OTHER_SYSTEM,
  /WAL file is from different database system|system ID mismatch, node /,
);

const OF_A_FORK = [FORKED, OF_ANOTHER_DATABASE];

/** A rewind that succeeds makes these history: the commits that the primary lacked are gone by then. */
const OF_A_REWIND = [
  REWIND_ERROR,
  /servers diverged at /,
  anyOf(
    REWIND_FAILED,
    /(?:[Ss]tarting(?: up)?|[Rr]unning|[Rr]etrying|before) pg_rewind|pg_rewind (?:failed|exit)/,
  ),
  /\b(?:[Oo]ld|[Ff]ormer) (?:primary|master)\b/,
];

export function showsDivergence(line: string): boolean {
  return [...OF_A_FORK, ...OF_A_REWIND].some((kind) => kind.test(line));
}

/** In the order of the log. */
export function lastOfEachDivergence(lines: LogLine[]): LogLine[] {
  const lastIn = (some: LogLine[]) => (kind: RegExp) => some.findLast(({ text }) => kind.test(text));
  const sinceRewound = lines.slice(lines.findLastIndex(({ text }) => REWOUND.test(text)) + 1);
  const last = [...OF_A_FORK.map(lastIn(lines)), ...OF_A_REWIND.map(lastIn(sinceRewound))];
  return lines.filter((line) => last.includes(line));
}

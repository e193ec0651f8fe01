// A log also holds trouble that has passed, which must not be taken for the cause of what fails now.
import { CAUSES, type Cause } from '../model/causes.ts';
import type { LogDialect, Recovery } from './dialect.ts';
import type { LogLine } from './parse.ts';
import { matches } from './recognise.ts';
import { REWOUND } from './signatures/data.ts';

export const RECOVERIES: Recovery[] = [
  { pattern: /^LOG: database system is ready to accept connections/, ends: { allBut: [] } },
  {
    pattern: /^LOG: database system is ready to accept read.only connections/,
    ends: { allBut: ['WALUnavailable', 'TimelineDiverged'] },
    // The postmaster can announce this after the startup process has already said why it dies.
    unlessFollowedBy: /^LOG: startup process \(PID/,
  },
  { pattern: REWOUND, ends: { only: ['TimelineDiverged'] } },
  { pattern: /^pg_basebackup: initiating base backup/, ends: { only: ['CloneFailed', 'NetworkBlocked'] } },
  { pattern: /^LOG: restored log file /, ends: { only: ['NetworkBlocked', 'ObjectStoreAccessFailed'] } },
  // A reload that is refused leaves the server running on its old settings.
  {
    pattern: /contains errors; (?:unaffected|no) changes were applied/,
    ends: { only: ['InvalidConfiguration'], starting: 'LOG: ' },
  },
];

export function withoutOvercome(lines: LogLine[], { recoveries, signatures }: LogDialect): LogLine[] {
  const shows = (line: string, isWanted: (cause: Cause) => boolean): boolean =>
    signatures.some((signature) => isWanted(signature.cause) && matches(signature, line));
  const isEnded = (line: string, { ends }: Recovery): boolean =>
    'only' in ends
      ? line.startsWith(ends.starting ?? '') && shows(line, (cause) => ends.only.includes(cause))
      : !shows(line, (cause) => CAUSES[cause].outlastsStart ?? ends.allBut.includes(cause));

  return recoveries.reduce((left, recovery) => {
    const at = left.findLastIndex(({ text }) => recovery.pattern.test(text));
    if (left.slice(at + 1).some(({ text }) => recovery.unlessFollowedBy?.test(text))) return left;
    return left.filter(({ text }, index) => index >= at || !isEnded(text, recovery));
  }, lines);
}

// A log also holds trouble that has passed, which must not be taken for the cause of what fails now.
import type { Cause } from '../contracts/diagnosis.ts';
import type { LogLine } from './parse.ts';
import { matches, signatures } from './signatures.ts';

interface Recovery {
  pattern: RegExp;
  /** Whether it shows that an earlier line no longer holds. */
  ends: (line: string) => boolean;
  /** A later line that shows it to be no recovery. */
  belied?: RegExp;
}

const about =
  (...causes: Cause[]) =>
  (line: string) =>
    signatures.some((signature) => causes.includes(signature.cause) && matches(signature, line));

/** A server comes up and stays up in spite of these. */
const LASTING: Cause[] = [
  'ObjectStoreAccessFailed',
  'ArchiveNotEmpty',
  'MissingReference',
  'PluginUnavailable',
];
const allBut = (...causes: Cause[]) => {
  const lasts = about(...LASTING, ...causes);
  return (line: string) => !lasts(line);
};

const recoveries: Recovery[] = [
  { pattern: /^LOG: database system is ready to accept connections/, ends: allBut() },
  {
    pattern: /^LOG: database system is ready to accept read.only connections/,
    ends: allBut('WALUnavailable', 'TimelineDiverged'),
    // The postmaster can announce this after the startup process has already said why it dies.
    belied: /^LOG: startup process \(PID/,
  },
  // Patroni says these for as long as the postmaster runs, whether or not it can write or replicate.
  {
    pattern: /^no action\. {1,2}[Ii] am .{0,300}(?:leader with the lock|following a (?:standby )?leader)/,
    ends: allBut('WALUnavailable', 'TimelineDiverged', 'DiskFull'),
  },
  { pattern: /^Lock owner: (?!None)/, ends: about('NoLeader', 'NetworkBlocked') },
  { pattern: /^pg_rewind: (?:Done!|no rewind required)/, ends: about('TimelineDiverged') },
  { pattern: /^replica has been created using|^bootstrapped from/, ends: allBut() },
  { pattern: /^pg_basebackup: initiating base backup/, ends: about('CloneFailed', 'NetworkBlocked') },
  { pattern: /^LOG: restored log file /, ends: about('NetworkBlocked', 'ObjectStoreAccessFailed') },
  // A reload that is refused leaves the server running on its old settings.
  {
    pattern: /contains errors; (?:unaffected|no) changes were applied/,
    ends: (line) => line.startsWith('LOG: ') && about('InvalidConfiguration')(line),
  },
];

export function withoutOvercome(lines: LogLine[]): LogLine[] {
  return recoveries.reduce((left, { pattern, ends, belied }) => {
    const at = left.findLastIndex(({ text }) => pattern.test(text));
    if (left.slice(at + 1).some(({ text }) => belied?.test(text))) return left;
    return left.filter(({ text }, index) => index >= at || !ends(text));
  }, lines);
}

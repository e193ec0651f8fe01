// How likely a line is to explain a failure, judged by its words.
import { anyOf } from './signatures/signature.ts';

/** In rising order: a program's own words outrank its caller's account of them. */
export type Weight = 'routine' | 'aftermath' | 'warning' | 'error';

/** A replica says these while its primary is away, and carries on. */
const OF_THE_STREAM =
  /^FATAL: (?:could not (?:connect to the primary|receive data from WAL|send (?:data|end-of-streaming)|start WAL streaming)|streaming replication receiver|terminating walreceiver)/;

/** Whether PostgreSQL, or a tool that reads its control file, stopped with this line. */
export function isFatal(text: string): boolean {
  return (
    /^(?:FATAL|PANIC): |^postgres: (?:could not|invalid)|^pg_(?:controldata|rewind): (?:error|fatal)/.test(
      text,
    ) && !OF_THE_STREAM.test(text)
  );
}

/** These sound alarming, and healthy databases log them. */
const HARMLESS = anyOf(
  /the database system is (?:starting up|shutting down|in recovery mode|not yet accepting|not accepting)/,
  /terminating .{1,100} due to administrator command/,
  /^(?:ERROR: )?(?:Archive '[\w.]{1,60}' does not exist|WAL file \S{1,60} for server \S{1,100} does not exist)/,
  /WAL file not found in the recovery object store|end of WAL reached|switchover in progress, refusing archiving/,
  /custom monitoring queries|changing mode of the postgresql\.auto\.conf file|http: TLS handshake error from/,
  // A start script that does not run as root.
  /^ch(?:mod|own): (?:changing|cannot access)|^Failed to (?:enable coredump|set unlimited size)|^renice: |core file size: cannot modify/,
);

export function isHarmless(text: string): boolean {
  // Why a tool gave up is worth quoting, even when the server's reason is an everyday one.
  return (
    HARMLESS.test(text) &&
    !/^pg_(?:basebackup|rewind): |^logins are refused |source server not available|^DB not available/.test(
      text,
    )
  );
}

const SOUNDS_FATAL =
  /\b(?:error|fatal|panic|exception|traceback)\b|\w(?:Error|Exception)\b|could not |cannot |can't |unable to |failed|denied|not found|no such file|segmentation fault|core dumped/i;

/** A caller's account of a program that failed. It names the step, and not the reason. */
const EXIT_STATUS =
  /exit status \d{1,3}$|exit(?:ed with)? (?:exit )?code[ =]\d{1,3}\)?$|non-zero exit status/;

/** These follow from any failure, and say nothing of its cause. */
const AFTERMATH = anyOf(
  EXIT_STATUS,
  /context canceled$|^Consult the last few lines|^the probable cause of the failure/,
  /\.s\.PGSQL\.|pg_ctl: could not start server|Examine the log output|^Traceback |^Failure, exiting|^\*failure\*/,
  /^During handling of the above|^The above exception|postmaster is not running|Failed to bootstrap cluster|failed to bootstrap /,
  /[Pp]robe fail|[Cc]heck failing|instance is not running|Error communicating with DCS|Retry(?:FailedError| got exception)/,
  /^[\w-]{1,30}: (?:hint|detail|warning): |^HINT: |errors ignored on restore/,
  // A step's name, with no reason.
  /^ERROR: [\w-]{1,20}(?: \w{1,20})? failed\.?$/,
);

/** `isError` is the line's own level, where its format has one. */
export function weigh(text: string, isError = SOUNDS_FATAL.test(text)): Weight {
  if (!isError) return 'routine';
  return AFTERMATH.test(text) ? 'aftermath' : 'error';
}

/** That the server itself exited says nothing which the container's status does not. */
export function namesFailedStep(text: string): boolean {
  return EXIT_STATUS.test(text) && !/^LOG: |PostgreSQL process/.test(text);
}

const OF_A_PROGRAM =
  /^(?:ERROR|FATAL|PANIC|panic): |^[\w-]{1,30}: (?:error|fatal): |^[\w.]{1,80}(?:Error|Exception): /;

/** Whose words a line is: those of the program that failed, of one that called it, or of what came after. */
export function directness(text: string): 'program' | 'caller' | 'aftermath' {
  if (AFTERMATH.test(text)) return 'aftermath';
  return !OF_THE_STREAM.test(text) && (isFatal(text) || OF_A_PROGRAM.test(text)) ? 'program' : 'caller';
}

/** Each caller puts words of its own before an error, and each attempt has other numbers. */
export function isSameError(one: string, other: string): boolean {
  const [a = '', b = ''] = [one, other].map((text) => text.replaceAll(/\d{1,20}/g, '0'));
  const reason = (text: string): string => text.slice(text.indexOf(': ') + 1);
  return a.endsWith(reason(b)) || b.endsWith(reason(a));
}

import * as z from 'zod';

export interface LogLine {
  text: string;
  /** How likely the line is to explain a failure: PostgreSQL's own words outrank the manager's account of them. */
  weight: 'routine' | 'wrapper' | 'error';
}

const words = z.string().optional().catch(undefined);
const entry = z.object({
  level: words,
  msg: words,
  error: words,
  pipe: words,
  record: z
    .object({ error_severity: words, message: words, detail: words, backend_type: words })
    .optional()
    .catch(undefined),
});

const LEADING_TIME = /^\d{4}-\d\d-\d\d[T ][\d:.,]+(?:Z| [A-Z]{3,4}|[+-][\d:]+)? (?:\[\d+\]:? )?/;
const SOUNDS_FATAL = /\b(?:error|fatal|panic|exception)\b|could not |cannot |failed/i;

/** PostgreSQL logs these as FATAL in the ordinary course of things. */
const HARMLESS =
  /the database system is (?:starting up|shutting down|in recovery mode|not yet accepting|not accepting)|terminating (?:connection|walreceiver process|background worker).{0,80} due to administrator command/;

/** The lines of a container's log, as text. Records of client sessions are dropped: they hold SQL and rows. */
export function parseLog(log: string): LogLine[] {
  return log
    .split(/\r?\n/)
    .flatMap((raw) => parseLine(raw.replace(LEADING_TIME, '').trim()) ?? [])
    .filter(({ text }) => text && !HARMLESS.test(text));
}

function parseLine(line: string): LogLine | undefined {
  if (!line.startsWith('{')) return fromProgram(line);
  const parsed = entry.safeParse(parseJson(line));
  // A record that was cut short cannot be told from a client's.
  if (!parsed.success) return undefined;
  const { level, msg = '', error, pipe, record } = parsed.data;
  if (record) return fromPostgres(record);
  if (pipe) return fromProgram(msg.replace(LEADING_TIME, ''));
  const text = error ? `${msg}: ${error}` : msg;
  if (level !== 'error' && level !== 'fatal' && level !== 'panic') return { text, weight: 'routine' };
  return { text, weight: !error || /exit status \d+$/.test(error) ? 'wrapper' : 'error' };
}

function fromProgram(text: string): LogLine {
  return { text, weight: SOUNDS_FATAL.test(text) ? 'error' : 'routine' };
}

function fromPostgres(record: NonNullable<z.infer<typeof entry>['record']>): LogLine | undefined {
  const { error_severity: severity = 'LOG', message, detail, backend_type: backend = '' } = record;
  if (!message) return undefined;
  const isSession =
    /^(?:client backend|not initialized|parallel worker|walsender)$/.test(backend) ||
    severity === 'ERROR' ||
    /^(?:password authentication failed|no pg_hba\.conf entry|(?:role|database) ".{0,80}" does not exist)/.test(
      message,
    );
  if (isSession && severity !== 'PANIC') return undefined;
  const isFatal = severity === 'FATAL' || severity === 'PANIC';
  // The detail of anything milder can be the statement that a crashed process was running.
  return {
    text: `${severity}: ${message}${isFatal && detail ? ` (${detail})` : ''}`,
    weight: isFatal ? 'error' : 'routine',
  };
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

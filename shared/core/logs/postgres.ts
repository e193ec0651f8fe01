// PostgreSQL's own records, in whichever format they came. What clients caused is dropped: it holds SQL and rows.
import { anyOf } from './signatures/signature.ts';
import type { Weight } from './weight.ts';

export interface LogLine {
  text: string;
  weight: Weight;
  /** Of this line, or of the last one before it that has a time. */
  time?: number;
  /** A session logged it, so a client may have chosen its words. */
  isClients?: true;
}

export interface PostgresRecord {
  severity: string;
  message: string;
  detail?: string;
  hint?: string;
  backend?: string;
  sqlstate?: string;
  context?: string;
  /** Only a session has one. */
  user?: string;
  /** It came with a statement. */
  hasQuery?: boolean;
}

const SESSION =
  /^(?:client backend|not initialized|dead-end client backend|parallel worker|walsender|logical replication)/;

/** Autovacuum has no user, and yet runs the functions that a user has put into an index. */
const IN_A_FUNCTION = /^(?:PL\/|SQL (?:function|statement) )/m;

/** The plain format does not say who logged a line, so sessions are also known by their words. */
const OF_A_SESSION = anyOf(
  /^(?:statement: |duration: |execute |AUDIT: |parameters: |cron job |connection (?:received|auth|to client lost))/,
  /authentication failed for user|^no pg_hba\.conf entry|^pg_hba\.conf rejects|^(?:role|database) ".{0,80}" (?:does not|is not)/,
  /^(?:sorry, too many clients|remaining connection slots|too many connections for|number of requested standby)/,
  /^(?:terminating connection|canceling authentication|unsupported frontend protocol|no PostgreSQL user name)/,
  /^(?:permission denied for database|invalid frontend message|connection requires a valid client certificate)/,
  /^invalid value for parameter "(?:TimeZone|DateStyle|client_encoding|extra_float_digits)"/,
);

/** A session that fails on the server's own files speaks for the server, and names no data. */
const OF_THE_STORAGE =
  /^could not (?:write init file|(?:extend|write to|write|open) file "(?:base|global|pg_\w{1,12})\/(?!pgsql_tmp)[\w/.]{1,80}")(?:: [A-Za-z/ -]{1,40})?$/;
/** A statement can raise any ERROR, so one counts only with an errno that gives no cause for a rebuild. */
const VOLUME_ERRNO =
  /^[^:]{1,200}: (?:No space left on device|Disk quota exceeded|Input\/output error|Read-only file system|Permission denied|Operation not permitted|Stale (?:NFS )?file handle|Transport endpoint is not connected|Structure needs cleaning|Too many open files(?: in system)?)$/;

/** Stands for a session's FATAL with the code too_many_connections, which no statement can raise at that severity. */
export const REFUSED_LOGIN = 'a login was refused with SQLSTATE 53300';

/** What a standby answers until its replay reaches a consistent state. It may log nothing else meanwhile. */
const NOT_CONSISTENT = 'the database system is not yet accepting connections';

const OF_A_CRASH = /\(PID \d{1,10}\) was terminated by (?:signal|exception)/;
const OF_A_FAILURE =
  /^(?:archive command (?:failed|was terminated)|startup process .{1,20} exited|could not bind)/;

export function fromPostgres(record: PostgresRecord): LogLine | undefined {
  const { severity, message, detail, hint = '', backend = '', sqlstate, user, hasQuery } = record;
  const isFatal = severity === 'FATAL' || severity === 'PANIC';
  const isSession =
    SESSION.test(backend) ||
    Boolean(user) ||
    IN_A_FUNCTION.test(record.context ?? '') ||
    OF_A_SESSION.test(message) ||
    !(isFatal || (/^(?:LOG|WARNING)$/.test(severity) && !hasQuery));
  if (severity === 'FATAL' && sqlstate === '53300') return { text: REFUSED_LOGIN, weight: 'routine' };
  if (severity === 'FATAL' && sqlstate === '57P03' && message === NOT_CONSISTENT)
    return {
      text: `logins are refused with SQLSTATE 57P03: ${NOT_CONSISTENT}`,
      weight: 'warning',
      isClients: true,
    };
  if (isSession && severity !== 'PANIC')
    return OF_THE_STORAGE.test(message) && (isFatal || VOLUME_ERRNO.test(message))
      ? { text: `${severity}: ${message}`, weight: 'error', isClients: true }
      : undefined;

  // The detail of anything milder can be the statement that a crashed process was running. Of a hint only the size
  // of a request is kept: others suggest removing files.
  const hasOwnDetail = isFatal || message.endsWith('because of insufficient parameter settings');
  const more = hasOwnDetail ? (detail ?? /\(currently (\d{1,20} bytes)\)/.exec(hint)?.[1]) : undefined;
  return {
    text: `${severity}: ${message}${more ? ` (${more})` : ''}`,
    weight:
      isFatal || OF_A_CRASH.test(message) ? 'error' : OF_A_FAILURE.test(message) ? 'aftermath' : 'routine',
  };
}

/** One record of the csvlog format, whose columns have kept their places since before version 13. */
export function fromCsv(record: string): LogLine | undefined {
  const fields = [''];
  // Every other piece lies within quotes, and an empty piece between two of those is an escaped quote.
  record.split('"').forEach((piece, index, pieces) => {
    const isEscape = piece === '' && index % 2 === 0 && index < pieces.length - 1;
    const [first = '', ...rest] = index % 2 === 1 ? [piece] : isEscape ? ['"'] : piece.split(',', 32);
    fields.push(`${fields.pop()}${first}`, ...rest);
  });
  const [severity, sqlstate, message, detail, hint, , , context, query, , , , backend] = fields.slice(11);
  // A record that was cut short cannot be told from a client's.
  if (!severity || !message || query === undefined) return undefined;
  return fromPostgres({
    severity,
    message,
    detail: detail || undefined,
    hint,
    context,
    backend,
    sqlstate,
    user: fields[1],
    hasQuery: query !== '',
  });
}

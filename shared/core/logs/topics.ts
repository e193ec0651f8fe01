// The kinds of trouble that a running program logs and lives on with, and the lines that show work advancing.
import { DAY, MINUTE } from '../text/time.ts';
import { REFUSED_LOGIN } from './postgres.ts';
import { anyOf } from './signatures/signature.ts';

export interface TopicRow {
  /** A program may add its own. */
  sign?: RegExp;
  unless?: RegExp;
  /** A sign that follows from an earlier one, which says more. */
  consequence?: RegExp;
  /** Shows that the trouble is over. */
  end?: RegExp;
  /** After this long without a sign, the next one begins a new spell. */
  gap: number;
  /** It is logged once, or seldom, so only an `end` shows it over before `gap`. */
  isLasting?: true;
  /** No line shows it over, so fewer signs than this may be unrelated mishaps. */
  leastSigns?: number;
  /** Only the very same line continues a spell. */
  isVerbatim?: true;
}

const STARTED = /^LOG: database system is ready to accept connections/;

/** PgBouncer's plain format begins with its process ID and a level. */
const pgbouncer = (pattern: RegExp): RegExp =>
  new RegExp(String.raw`^(?:\[\d{1,10}\] [A-Z]{3,7} )?(?:${pattern.source})`);

const rows = {
  stream: {
    sign: anyOf(
      /^FATAL: (?:could not (?:connect to the primary|receive (?:data from WAL|timeline history|database system identifier)|send data to WAL|start WAL streaming))/,
      /^FATAL: (?:streaming replication receiver |terminating walreceiver due to timeout|highest timeline \d|database system identifier differs)/,
      /^LOG: (?:new timeline \d{1,10} (?:forked off|is not a child)|primary server contains no more WAL)/,
      /^LOG: (?:incorrect resource manager data checksum|record with incorrect prev-link|invalid resource manager ID|contrecord is requested)/,
    ),
    end: anyOf(/^LOG: (?:(?:re)?started (?:streaming WAL|WAL streaming)|received promote request)/, STARTED),
    gap: 30 * MINUTE,
    isLasting: true,
  },
  /** A standby that gets no further fetches the segment that it stopped in again and again. */
  'same segment': {
    sign: /^LOG: restored log file "[0-9A-F]{24}"/,
    end: anyOf(/^LOG: (?:re)?started streaming WAL/, STARTED),
    gap: 2 * MINUTE,
    isVerbatim: true,
  },
  reload: {
    sign: anyOf(
      /^LOG: (?:\S{0,200}pg_(?:hba|ident)\.conf|SSL configuration) was not reloaded/,
      /^LOG: (?:invalid value for parameter|unrecognized configuration parameter|syntax error in file)/,
      /^LOG: (?:parameter "[\w.]{1,80}" requires an? |.{1,60} is outside the valid range for parameter)/,
    ),
    // A server that logs to files says only this much on its standard error once it has read its configuration.
    end: /^LOG: (?:received SIGHUP|starting PostgreSQL|database system is ready|redirecting log output)/,
    gap: Infinity,
    isLasting: true,
  },
  paused: {
    sign: /^WARNING: hot standby is not possible because of insufficient|^LOG: recovery has paused/,
    end: /^LOG: (?:redo done|restored log file "[0-9A-F]{24}"|recovery restart point|starting PostgreSQL)/,
    gap: Infinity,
    isLasting: true,
  },
  /** A base backup that takes no WAL along waits for the archive, and warns at ever longer intervals. */
  'awaiting the archive': {
    sign: /^WARNING: still waiting for all required WAL segments to be archived/,
    end: /^replica has been created|^(?:trying|failed) to bootstrap|^pg_basebackup: |^LOG: starting PostgreSQL/,
    gap: Infinity,
    isLasting: true,
  },
  /** Clients' records, of which only the SQLSTATE is kept. */
  logins: { sign: new RegExp(`^${REFUSED_LOGIN}$`), gap: 5 * MINUTE },
  /** The same refusal, in the words of the operator's own agent or of a pooler. */
  slots: {
    sign: /(?:failed to connect|connection to server|OperationalError|server login failed).{0,300}(?:too many clients already|remaining connection slots are reserved)/,
    // These can hold a name that a client chose.
    unless: /^(?:LOG|WARNING): |\bC-0x/,
    gap: 5 * MINUTE,
  },
  disk: {
    sign: /: (?:[Nn]o space left on device|[Dd]isk quota exceeded)/,
    unless: /^(?:LOG|WARNING): (?!could not)|shared memory|semaphores|pgsql_tmp|inotify/,
    gap: 10 * MINUTE,
  },
  archiving: {
    sign: /^LOG: archive command (?:failed|was terminated)/,
    end: /^Archived WAL file|^INFO: .{0,60}File '.{1,200}' uploaded/,
    // The archiver tries again within a minute, and a plugin logs its successes elsewhere.
    gap: 3 * MINUTE,
  },
  /** A standby asks the archive every few seconds. A segment that is not there yet is no failure. */
  restoring: {
    unless: /WAL (?:file )?not found|code = NotFound|end of WAL|no primary/i,
    end: /^LOG: (?:restored log file "[0-9A-F]{24}"|(?:re)?started streaming WAL)/,
    gap: 2 * MINUTE,
  },
  /** The operator's agent cannot apply the declared roles. It may not try again until they change. */
  roles: { unless: /\.s\.PGSQL\.|context canceled/, gap: DAY, isLasting: true },
  /** It applies them without an error, finds them unchanged, and begins again. */
  'role retries': { gap: 2 * MINUTE },
  pooler: {
    sign: pgbouncer(
      anyOf(
        /server login failed: |DNS lookup failed: |S: error in auth_query: /,
        /S-\w{1,20}: \S{1,300} (?:closing because: (?:connect (?:failed|timeout)|server refused SSL|error response from auth_query|unexpected response from login query)|error in auth_query|TLS handshake error|cannot do SCRAM)/,
        /C-\w{1,20}: \S{1,300} (?:closing because|pooler error): (?:no more connections allowed(?: \(\w{1,30}\))?|query_wait_timeout)(?: \(age=\w{1,12}\))?$/,
      ),
    ),
    consequence: /closing because: error response from auth_query/,
    // A client's mistake.
    unless:
      /database ".{0,80}" (?:does not exist|is not currently)|is not permitted to log in|permission denied for database/,
    gap: 5 * MINUTE,
    leastSigns: 3,
  },
  /** The agent in the primary's pod has lost the lock that lets it lead. */
  leadership: { gap: 5 * MINUTE },
  /** The API server refuses it that lock. */
  'lock refused': { gap: 5 * MINUTE },
  /** The operator's agent in the pod cannot apply the spec. It retries ever more slowly. */
  reconciling: {
    unless: anyOf(
      /the object has been modified|context canceled|already exists|\.s\.PGSQL\./,
      // The API server's own trouble is no database's.
      /etcdserver: |the server is currently unable|:6?443: connect: connection refused/,
    ),
    gap: 20 * MINUTE,
    leastSigns: 3,
  },
} satisfies Record<string, TopicRow>;

export type Topic = keyof typeof rows | 'repeated error';

export const TOPICS: Record<Topic, TopicRow> = { ...rows, 'repeated error': { gap: 10 * MINUTE } };

/** Replay logs each of these for a new position, so their absence is telling too. */
export const REPLAYING =
  /^LOG: (?:restored log file "[0-9A-F]{24}"|redo in progress|recovery restart point at)/;

export const PROGRESS = anyOf(
  REPLAYING,
  /^LOG: (?:redo (?:starts|done) at|consistent recovery state reached|selected new timeline|archive recovery complete)/,
  /^LOG: (?:syncing data directory|resetting unlogged relations|checkpoint starting: end-of-recovery)/,
  /^LOG: database system was not properly shut down; automatic recovery in progress/,
  /^pg_basebackup: (?:initiating base backup|checkpoint completed|syncing data)|^\d{1,15}\/\d{1,15} kB \(\s?\d/,
  /^pg_rewind: (?:rewinding from|reading |need to copy|syncing target)/,
  /^pg_(?:dump|restore): (?:dumping contents|creating|processing|launching|finished item)/,
);

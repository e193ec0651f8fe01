// The instance manager's exporter: its own collector, and the default monitoring queries.
import type { Sessions, Slot } from '../../model/scrapes.ts';
import { labelOf, redactedSeries, seriesIn, seriesPattern, type Series } from '../../scrapes/prometheus.ts';
import type { DatabaseStats, Sample, Sender } from '../../scrapes/sample.ts';
import type { ReplyFormat } from '../../scrapes/target.ts';
import { MiB } from '../../text/size.ts';
import { SECOND } from '../../text/time.ts';

const SETTINGS = [
  'max_connections',
  '(?:superuser_)?reserved_connections',
  'autovacuum_(?:multixact_)?freeze_max_age',
  'max_slot_wal_keep_size',
  'recovery_min_apply_delay',
  'wal_segment_size',
];

const WANTED = seriesPattern([
  `cnpg_(?:${[
    'backends_(?:total|max_tx_duration_seconds)',
    'collector_(?:up|sync_replicas|pg_wal|pg_wal_archive_status|wal_bytes)',
    'errors_total|last_update_timestamp',
    'pg_database_(?:size_bytes|m?xid_age)',
    'pg_replication_(?:in_recovery|is_wal_receiver_up|lag|streaming_replicas|slots_(?:active|pg_wal_lsn_diff))',
    String.raw`pg_settings_setting(?=\{[^}]*\bname="(?:${SETTINGS.join('|')})")`,
    'pg_stat_archiver_(?:archived_count|stats_reset_time)',
    'pg_stat_replication_(?:(?:flush|replay)_(?:diff_bytes|lag_seconds)|backend_xmin_age)',
  ].join('|')})`,
]);

class Reply {
  readonly #series: Map<string, Series[]>;

  constructor(body: string) {
    this.#series = seriesIn(body, WANTED);
  }

  get isEmpty(): boolean {
    return this.#series.size === 0;
  }

  all(name: string): Series[] {
    return this.#series.get(`cnpg_${name}`) ?? [];
  }

  /** `label` is a whole pair, such as `value="size"`. */
  value(name: string, label = ''): number | undefined {
    return this.all(name).find(({ labels }) => labels.includes(label))?.value;
  }

  /** Looks up another column of a series' row. */
  column(name: string): (row: Series) => number | undefined {
    const values = new Map(this.all(name).map(({ labels, value }) => [labels, value]));
    return ({ labels }) => values.get(labels);
  }

  setting(name: string): number | undefined {
    return this.value('pg_settings_setting', `name="${name}"`);
  }

  /** A query without rows leaves no series, and neither does one that failed or is turned off. */
  hasRun(query: string): boolean {
    const hasFailed = this.all('errors_total').some(({ labels }) => labels.includes(`="${query}`));
    return this.value('pg_replication_in_recovery') !== undefined && !hasFailed;
  }
}

const inMilliseconds = (seconds: number | undefined): number | undefined => seconds && seconds * SECOND;
const isSet = (flag: number | undefined): boolean | undefined => (flag === undefined ? undefined : flag > 0);

function parse(body: string): Sample {
  const reply = new Reply(body);
  if (reply.isEmpty) throw new Error("it has none of CloudNativePG's series");
  const refusal = refusalIn(reply);
  if (!refusal && reply.value('collector_up') === 0) throw new Error('the exporter cannot reach PostgreSQL');
  const [most, slotLimit = -1] = [reply.setting('max_connections'), reply.setting('max_slot_wal_keep_size')];
  const reserved =
    (reply.setting('superuser_reserved_connections') ?? 3) + (reply.setting('reserved_connections') ?? 0);
  const segment = reply.setting('wal_segment_size') ?? 16 * MiB;
  return {
    refusal,
    inRecovery: isSet(reply.value('pg_replication_in_recovery')),
    isReceiving: isSet(reply.value('pg_replication_is_wal_receiver_up')),
    replayAge: inMilliseconds(reply.value('pg_replication_lag')),
    applyDelay: reply.setting('recovery_min_apply_delay'),
    // In spite of its label, this is the number that is configured.
    syncRequired: reply.value('collector_sync_replicas', 'value="observed"'),
    senderCount: reply.value('pg_replication_streaming_replicas'),
    senders: sendersIn(reply),
    slots: slotsIn(reply),
    slotLimit: slotLimit < 0 ? undefined : slotLimit * MiB,
    databases: databasesIn(reply),
    walBytes: reply.value('collector_pg_wal', 'value="size"'),
    unarchivedBytes: (reply.value('collector_pg_wal_archive_status', 'value="ready"') ?? 0) * segment,
    walBytesPerSecond: walRateIn(reply, segment),
    freezeAges: {
      transaction: reply.setting('autovacuum_freeze_max_age'),
      multixact: reply.setting('autovacuum_multixact_freeze_max_age'),
    },
    sessions: sessionsIn(reply),
    connectionLimit: most && most - reserved,
  };
}

/** The limit of one role or database has the same SQLSTATE, and says nothing of the server's. */
function refusalIn(reply: Reply): string | undefined {
  for (const error of reply.all('errors_total')) {
    const text = /FATAL: (?!too many connections for).{1,200}\(SQLSTATE 53300\)/.exec(
      labelOf(error, 'errorUserQueries'),
    );
    if (text && reply.all('backends_total').length === 0) return text[0];
  }
  return undefined;
}

function sendersIn(reply: Reply): Sender[] | undefined {
  const rows = reply.all('pg_stat_replication_replay_diff_bytes');
  if (reply.value('pg_replication_in_recovery') !== 0) return undefined;
  if (rows.length === 0) return reply.value('pg_replication_streaming_replicas') === 0 ? [] : undefined;
  const column = (name: string): ReturnType<Reply['column']> => reply.column(`pg_stat_replication_${name}`);
  const [unflushed, flushLag, replayLag, xminAge] = [
    column('flush_diff_bytes'),
    column('flush_lag_seconds'),
    column('replay_lag_seconds'),
    column('backend_xmin_age'),
  ];
  return rows.map((row) => ({
    name: labelOf(row, 'application_name'),
    unreplayed: row.value,
    unflushed: unflushed(row),
    flushLag: inMilliseconds(flushLag(row)),
    replayLag: inMilliseconds(replayLag(row)),
    xminAge: xminAge(row),
  }));
}

function slotsIn(reply: Reply): Slot[] | undefined {
  const rows = reply.all('pg_replication_slots_active');
  if (rows.length === 0 && !reply.hasRun('pg_replication_slots')) return undefined;
  const retained = reply.column('pg_replication_slots_pg_wal_lsn_diff');
  return rows.map((row) => ({
    name: labelOf(row, 'slot_name'),
    isLogical: row.labels.includes('slot_type="logical"'),
    isActive: row.value > 0,
    retained: Math.max(0, retained(row) ?? 0),
  }));
}

function databasesIn(reply: Reply): DatabaseStats[] | undefined {
  const [size, mxidAge] = [reply.column('pg_database_size_bytes'), reply.column('pg_database_mxid_age')];
  const xidAge = reply.column('pg_database_xid_age');
  const rows = ['size_bytes', 'xid_age']
    .map((name) => reply.all(`pg_database_${name}`))
    .find((all) => all.length > 0);
  return rows?.map((row) => ({
    name: labelOf(row, 'datname'),
    size: size(row),
    xidAge: xidAge(row),
    mxidAge: mxidAge(row),
  }));
}

/** A physical WAL sender has no database, and does not count towards max_connections. */
function sessionsIn(reply: Reply): Sessions[] | undefined {
  const rows = reply.all('backends_total');
  const oldest = reply.column('backends_max_tx_duration_seconds');
  if (rows.length === 0) return undefined;
  return rows
    .filter(({ labels }) => !labels.includes('datname=""'))
    .map((row) => ({
      application: labelOf(row, 'application_name'),
      user: labelOf(row, 'usename'),
      state: labelOf(row, 'state'),
      count: row.value,
      oldestTransaction: inMilliseconds(oldest(row)),
    }));
}

/** Segments that were switched early take room too, and only the archiver counts those. */
function walRateIn(reply: Reply, segment: number): number | undefined {
  const now = reply.value('last_update_timestamp') ?? NaN;
  const [written] = reply.all('collector_wal_bytes');
  const rates = [
    ((reply.value('pg_stat_archiver_archived_count') ?? NaN) * segment) /
      (now - (reply.value('pg_stat_archiver_stats_reset_time') ?? NaN)),
    written ? written.value / (now - Date.parse(labelOf(written, 'stats_reset')) / SECOND) : NaN,
  ].filter((rate) => rate > 0 && rate < Infinity);
  return rates.length > 0 ? Math.max(...rates) : undefined;
}

export const metricsFormat: ReplyFormat = { parse, redact: (body) => redactedSeries(body, WANTED) };

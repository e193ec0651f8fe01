// What CloudNativePG's instances serve, from a short description of each, and a stand-in that serves it.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';

export const MiB = 2 ** 20;
/** Where the primary writes, unless a test says otherwise. */
export const HEAD = 4096 * MiB;

const lsn = (position) =>
  `${Math.floor(position / 2 ** 32).toString(16)}/${(position % 2 ** 32).toString(16)}`.toUpperCase();
const series = (name, labels, value) => {
  const pairs = Object.entries(labels).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
  return `cnpg_${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${value}`;
};

export const REFUSED = `cnpg_collector_up{cluster="pg"} 0
cnpg_errors_total{errorUserQueries="backends on db app: failed to connect: server error: FATAL: sorry, too many clients already (SQLSTATE 53300)"} 1
`;

/** `senders` and `slots` are by name. Sizes are in bytes, and lags in seconds. */
export function metricsOf({
  senders = {},
  slots = {},
  sessions = [],
  settings = {},
  sync = 0,
  data = 30 * MiB,
  wal = 64 * MiB,
  unarchived = 0,
  xidAge = 1000,
  mxidAge = 0,
  isReplica = false,
  isReceiving = isReplica,
  replayAge = 0,
} = {}) {
  const all = [{ application: 'cnpg_metrics_exporter', state: 'active', count: 1 }, ...sessions];
  const lines = [
    ...all.flatMap(({ application, state = 'idle', count = 1, seconds = 0 }) => {
      const labels = { application_name: application, datname: 'app', state, usename: 'app' };
      return [
        series('backends_total', labels, count),
        series('backends_max_tx_duration_seconds', labels, seconds),
      ];
    }),
    series('collector_up', { cluster: 'pg' }, 1),
    series('collector_pg_wal', { value: 'size' }, wal),
    series('collector_pg_wal_archive_status', { value: 'ready' }, unarchived / (16 * MiB)),
    series('collector_sync_replicas', { value: 'observed' }, sync),
    series('pg_database_size_bytes', { datname: 'app' }, data),
    series('pg_database_xid_age', { datname: 'app' }, xidAge),
    series('pg_database_mxid_age', { datname: 'app' }, mxidAge),
    series('pg_replication_in_recovery', {}, Number(isReplica)),
    series('pg_replication_is_wal_receiver_up', {}, Number(isReceiving)),
    series('pg_replication_lag', {}, replayAge),
    series('pg_replication_streaming_replicas', {}, Object.keys(senders).length),
    ...Object.entries({ max_connections: 103, superuser_reserved_connections: 3, ...settings }).map(
      ([name, value]) => series('pg_settings_setting', { name }, value),
    ),
    ...Object.entries(slots).flatMap(([name, { held = 0, isActive = false, type = 'physical' }]) => {
      const labels = { database: '', slot_name: name, slot_type: type };
      return [
        series('pg_replication_slots_active', labels, Number(isActive)),
        series('pg_replication_slots_pg_wal_lsn_diff', labels, held),
      ];
    }),
    ...Object.entries(isReplica ? {} : senders).flatMap(
      ([name, { behind = 0, unflushed = 0, lag = 0, xminAge = 0 }]) =>
        Object.entries({
          replay_diff_bytes: behind,
          flush_diff_bytes: unflushed,
          replay_lag_seconds: lag,
          flush_lag_seconds: unflushed && lag,
          backend_xmin_age: xminAge,
        }).map(([column, value]) =>
          series(`pg_stat_replication_${column}`, { application_name: name }, value),
        ),
    ),
  ];
  return `# TYPE cnpg_collector_up gauge\n${lines.join('\n')}\n`;
}

export function statusOf({
  senders = {},
  slots = {},
  sync = 0,
  isReplica = false,
  isReceiving = isReplica,
  isPaused = false,
  written = HEAD,
  replayed = written,
  timeline = 1,
  systemID = '7723731416135286823',
} = {}) {
  const common = {
    systemID,
    timeLineID: timeline,
    isPrimary: !isReplica,
    replayPaused: isPaused,
    isWalReceiverActive: isReceiving,
  };
  if (isReplica) return JSON.stringify({ ...common, receivedLsn: lsn(written), replayLsn: lsn(replayed) });
  const interval = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 23);
  return JSON.stringify({
    ...common,
    currentLsn: lsn(written),
    replicationInfo: Object.entries(senders)
      .filter(([name]) => /^pg-\d+$/.test(name))
      .map(
        ([
          name,
          { behind = 0, unflushed = 0, lag = 0, state = 'streaming', syncState = sync ? 'quorum' : 'async' },
        ]) => ({
          applicationName: name,
          state,
          syncState,
          flushLsn: lsn(written - unflushed),
          replayLsn: lsn(written - behind),
          flushLag: interval(unflushed && lag),
          replayLag: interval(lag),
        }),
      ),
    replicationSlotsInfo: Object.entries(slots).map(
      ([name, { held = 0, isActive, type = 'physical', xmin }]) => ({
        slotName: name,
        slotType: type,
        restartLsn: lsn(written - held),
        active: isActive || undefined,
        catalogXmin: xmin,
      }),
    ),
  });
}

/** A description may give a reply as it is, as `metrics` or `status`. An Error stands for a read that fails. */
export function replyOf(instance, kind) {
  const reply =
    instance instanceof Error
      ? instance
      : (instance[kind] ?? { metrics: metricsOf, status: statusOf }[kind](instance));
  if (reply instanceof Error) throw reply;
  return reply;
}

/** The ports are fixed, so each instance gets a loopback address of its own. Change `state`, or set `answer` to take over. */
export async function startInstance(state = {}, { tls = undefined } = {}) {
  const instance = {
    ip: `127.${randomInt(1, 90)}.${randomInt(256)}.${randomInt(1, 255)}`,
    state,
    requests: [],
  };
  const servers = await Promise.all(
    Object.entries({ metrics: 9187, status: 8000 }).map(async ([kind, port]) => {
      function serve(request, response) {
        instance.requests.push(`${request.method} :${port}${request.url}`);
        instance.headers = request.headers;
        if (instance.answer) return instance.answer(response);
        if (instance.state instanceof Error) return request.destroy();
        response.end(replyOf(instance.state, kind));
      }
      const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
      await once(server.listen(port, instance.ip), 'listening');
      return server;
    }),
  );
  return Object.assign(instance, {
    stop: () => servers.forEach((server) => server.close().closeAllConnections()),
  });
}

// Every pod that should serve stays Ready, and the instances' own statistics show what is wrong.
import { chownSync, writeFileSync } from 'node:fs';
import type { Fault } from '../../../fault.ts';
import { inLog } from '../../../signs.ts';

const scraped = { kind: 'silent', health: ['Degraded'], isScraped: true };
const pair = (spec?) => (db) => db.create({ instances: 2, ...spec });
const SYNCHRONOUS = { synchronous: { method: 'any', number: 1, dataDurability: 'required' } };

const finds =
  (sql, pod = 'pg-1') =>
  async (db) =>
    (await db.sql(pod, sql)) !== '';
const lacks = (sql) => async (db) => !(await finds(sql)(db));
const COMMITS_WAIT = `select 1 from pg_stat_activity where wait_event = 'SyncRep'`;
const SENDERS = 'select 1 from pg_stat_replication';
const LATE = `${SENDERS} where replay_lag > interval '1 minute'`;
const SLOT = `select 1 from pg_replication_slots where slot_name !~ '^_cnpg'`;

async function commitThrice(db) {
  const env = await db.clientEnvironment();
  for (const serial of [1, 2, 3]) db.start(['psql', '-c', `create table t${serial} ()`], env);
}

async function keepWriting(db) {
  await db.query('create table beats (at timestamptz)');
  const beat = `while :; do psql -c 'insert into beats values (now())'; /bin/sleep 2; done`;
  db.start(['/bin/sh', '-c', beat], await db.clientEnvironment());
}

async function cutReplica(db) {
  await db.cutOff('pg-2', (await db.get('Service', 'pg-rw')).spec.clusterIP);
  await db.sql('pg-1', 'select pg_terminate_backend(pid) from pg_stat_replication');
}

/** Half of all IDs, and a page of the commit log for them. */
const FAR_XID = 1200 * 2 ** 20;

async function skipTransactionIds(db) {
  await db.fence('pg-1');
  const log = await db.dataFile(
    'pg-1',
    `pg_xact/${(FAR_XID / 2 ** 20).toString(16).toUpperCase().padStart(4, '0')}`,
  );
  writeFileSync(log, Buffer.alloc(256 * 1024), { mode: 0o600 });
  chownSync(log, 26, 26);
  await db.kubectl('exec', 'pg-1', '-c', 'postgres', '--', 'sh', '-c', `pg_resetwal -x ${FAR_XID} "$PGDATA"`);
  await db.unfence();
}

export const inside: Record<string, Fault> = {
  'sync-standby-fenced': {
    truth: "Fenced the only standby under required synchronous replication; three clients' commits hang.",
    ...scraped,
    health: ['Down'],
    cause: ['SyncReplicasMissing'],
    before: pair({ postgresql: SYNCHRONOUS }),
    inject: (db) => db.fence('pg-2').then(() => commitThrice(db)),
    shows: finds(COMMITS_WAIT),
  },
  'sync-standby-cut-off': {
    truth:
      'Cut the only standby off from the primary under minSyncReplicas; it stays Ready, and commits hang.',
    ...scraped,
    health: ['Down'],
    cause: ['SyncReplicasMissing'],
    before: pair({ minSyncReplicas: 1, maxSyncReplicas: 1 }),
    inject: (db) => cutReplica(db).then(() => commitThrice(db)),
    shows: finds(COMMITS_WAIT),
    prefers: /let commits return/,
    // The replica is trouble of its own, whose incident must end too.
    async isMended(db) {
      if (await finds(COMMITS_WAIT)(db)) return false;
      await db.reconnect('pg-2');
      return db.isStreaming();
    },
  },
  'replica-cut-off': {
    truth: "Made the rw Service unreachable from the replica's pod while the primary went on writing.",
    ...scraped,
    cause: ['ReplicationBroken'],
    quote: 'pg-2',
    before: pair(),
    inject: (db) => keepWriting(db).then(() => cutReplica(db)),
    shows: lacks(SENDERS),
    holds: /no policy explains it/,
    isMended: (db) => db.isStreaming(),
  },
  'replay-paused': {
    truth: 'Paused WAL replay on the replica while the primary went on writing.',
    ...scraped,
    cause: ['ReplicationLagging'],
    quote: 'paused',
    before: pair(),
    inject: (db) => keepWriting(db).then(() => db.sql('pg-2', 'select pg_wal_replay_pause()')),
    shows: finds(`${SENDERS} where replay_lag > interval '5 seconds'`),
    isMended: lacks(`${SENDERS} where replay_lag > interval '5 seconds'`),
  },
  'replay-blocked': {
    truth: 'Held a lock on the replica that replay needed, with max_standby_streaming_delay at -1.',
    ...scraped,
    cause: ['ReplicationLagging'],
    quote: 'reports',
    before: pair({ postgresql: { parameters: { max_standby_streaming_delay: '-1' } } }),
    async inject(db) {
      await keepWriting(db);
      const env = { ...(await db.clientEnvironment('pg-ro')), PGAPPNAME: 'reports' };
      db.start(['psql', '-c', 'select pg_sleep(3000) from known limit 1'], env);
      await db.until('the query', () =>
        finds(`select 1 from pg_stat_activity where wait_event = 'PgSleep'`, 'pg-2')(db),
      );
      await db.query('alter table known add column note text');
    },
    shows: finds(LATE),
    isMended: lacks(LATE),
  },
  'inactive-slot': {
    truth: 'Left the physical slot old_standby unread until it held 400 MB of WAL on a 1Gi volume.',
    ...scraped,
    cause: ['SlotRetainsWAL'],
    quote: 'old_standby',
    before: (db) => db.create(),
    async inject(db) {
      await db.sql('pg-1', `select pg_create_physical_replication_slot('old_standby', true)`);
      await db.writeWal('pg-1', 25);
    },
    shows: finds(SLOT),
    prefers: /drop the slot/,
    isMended: finds('select 1 from pg_ls_waldir() having count(*) < 12'),
  },
  'disk-nearly-full': {
    truth: 'Grew a table until the only volume, of 512Mi, was over 80% full.',
    ...scraped,
    cause: ['DiskFilling'],
    quote: 'app the most',
    before: (db) => db.create({ storage: { size: '512Mi' } }),
    async inject(db) {
      await db.query('create unlogged table orders (note text)');
      await db.query(`insert into orders select repeat('x', 1000) from generate_series(1, 340000)`);
    },
    shows: finds('select 1 from pg_database having sum(pg_database_size(oid)) > 4e8'),
    isMended: async (db) => (await db.get('PersistentVolumeClaim', 'pg-1')).status.capacity.storage === '1Gi',
  },
  'connections-exhausted': {
    truth:
      'The application held every connection that max_connections=20 allows it, idle, and kept asking for more.',
    ...scraped,
    cause: ['ConnectionsExhausted'],
    before: (db) => db.create({ postgresql: { parameters: { max_connections: '20' } } }),
    async inject(db) {
      const env = await db.clientEnvironment();
      // Clients that connect together can be refused while there is still room, so each tries again.
      for (let count = 0; count < 22; count++)
        db.start(['/bin/sh', '-c', 'until psql; do /bin/sleep 3; done'], env);
    },
    shows: inLog(/remaining connection slots|too many clients/),
  },
  wraparound: {
    truth:
      'Left the logical slot old_consumer unread, and moved the transaction counter on by 1,258 million.',
    ...scraped,
    cause: ['WraparoundRisk'],
    quote: 'old_consumer',
    async before(db) {
      await db.create();
      await db.sql(
        'pg-1',
        `select pg_create_logical_replication_slot('old_consumer', 'pgoutput')`,
        'checkpoint',
      );
    },
    inject: skipTransactionIds,
    shows: async (db) =>
      (await db.isHealthy()) && finds('select 1 from pg_database where age(datfrozenxid) > 1e9')(db),
    holds: /nothing will read/,
    isMended: lacks('select 1 from pg_database where age(datfrozenxid) > 2e8'),
  },
};

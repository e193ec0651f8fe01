// Patroni runs and every pod is Ready, while PostgreSQL is down, alone or astray.
import { chmodSync } from 'node:fs';
import type { Fault } from '../../../fault.ts';
import { inLog } from '../../../signs.ts';

const pair = (spec?) => async (db) => {
  await db.create({ numberOfInstances: 2, ...spec });
  await db.until('a stream', () => db.isStreaming());
};
const isStreaming = (db) => db.isStreaming();
const pause = (db) => db.patronictl('pause', '--wait');
/** The server is expected to die under the statement. */
const untilItFails = (writing) => writing.catch(() => undefined);

export const patroni: Record<string, Fault> = {
  'zalando-disk-full': {
    truth: "Left a replication slot unread and wrote until the only instance's 256Mi volume was full.",
    kind: 'silent',
    health: ['Down'],
    cause: ['DiskFull'],
    quote: 'space',
    async before(db) {
      await db.create({ volume: { size: '256Mi' }, patroni: { slots: { old: { type: 'physical' } } } });
      await db.until('the slot', () => db.sql('acid-pg-0', 'select restart_lsn from pg_replication_slots'));
    },
    inject: (db) => untilItFails(db.writeWal('acid-pg-0', 18)),
    shows: async (db) => (await db.member('acid-pg-0')).state !== 'running',
  },
  'zalando-data-directory-opened': {
    truth: "Opened the only instance's data directory to its group, as fsGroup does, and stopped PostgreSQL.",
    kind: 'silent',
    health: ['Down'],
    cause: ['VolumePermissionDenied'],
    quote: 'invalid permissions',
    before: (db) => db.create(),
    async inject(db) {
      chmodSync(await db.dataFile('acid-pg-0'), 0o2770);
      await db.pgCtl('acid-pg-0', 'stop');
    },
    shows: inLog(/invalid permissions/),
  },
  'zalando-paused-and-stopped': {
    truth: 'Paused Patroni, stopped PostgreSQL for maintenance, and resumed neither.',
    kind: 'silent',
    health: ['Down'],
    cause: ['NoLeader'],
    quote: 'paused',
    before: (db) => db.create(),
    async inject(db) {
      await pause(db);
      await db.pgCtl('acid-pg-0', 'stop');
    },
    shows: inLog(/postgres is not running/),
  },
  'zalando-role-binding-deleted': {
    truth: 'Deleted the RoleBinding that lets Patroni keep its leader lock.',
    kind: 'silent',
    health: ['Down'],
    cause: ['NoLeader'],
    quote: 'forbidden|Permission denied',
    before: (db) => db.create(),
    inject: (db) => db.kubectl('delete', 'rolebinding', 'postgres-pod'),
    shows: inLog(/[Dd]emot/),
  },
  'zalando-two-primaries': {
    truth: 'Paused Patroni and promoted the replica by hand.',
    kind: 'silent',
    health: ['Down'],
    cause: ['SplitBrain'],
    quote: 'acid-pg-1',
    before: pair(),
    async inject(db) {
      await pause(db);
      await db.pgCtl('acid-pg-1', 'promote');
    },
    shows: inLog(/without lock/),
    values: () => ({ MEMBER_WITHOUT_THE_LOCK: 'acid-pg-1' }),
    isMended: isStreaming,
  },
  'zalando-replica-wal-removed': {
    truth:
      'Stopped the replica, dropped its slot, let the leader recycle the WAL that it needed, and started it again.',
    kind: 'silent',
    health: ['Degraded'],
    cause: ['WALUnavailable', 'ReplicationBroken'],
    quote: 'acid-pg-1',
    before: pair(),
    async inject(db) {
      await pause(db);
      await db.pgCtl('acid-pg-1', 'stop');
      await db.sql('acid-pg-0', 'select pg_drop_replication_slot(slot_name) from pg_replication_slots');
      await db.writeWal('acid-pg-0', 10);
      await db.patronictl('resume');
    },
    shows: async (db) => (await db.member('acid-pg-1')).state === 'running' && !(await db.isStreaming()),
    holds: /still does not follow/,
    isMended: isStreaming,
  },
  'zalando-replica-diverged': {
    truth: 'With pg_rewind off, promoted the replica by hand, wrote to it, and let Patroni demote it again.',
    kind: 'silent',
    health: ['Degraded'],
    // Patroni may go on reporting the old timeline, and PostgreSQL's reason is only on the volume.
    cause: ['TimelineDiverged', 'ReplicationBroken'],
    quote: 'acid-pg-1',
    before: pair(),
    async inject(db) {
      await db.patronictl('edit-config', '--force', '--quiet', '-s', 'postgresql.use_pg_rewind=false');
      await pause(db);
      await db.pgCtl('acid-pg-1', 'promote');
      await db.sql('acid-pg-1', 'create table stray ()', 'checkpoint');
      await db.patronictl('resume');
    },
    shows: async (db) =>
      (await inLog(/demoting self/)(db)) && (await db.member('acid-pg-1')).state === 'running',
    holds: /still does not follow/,
    isMended: isStreaming,
  },
  'zalando-sync-standby-missing': {
    truth: 'Scaled a database in strict synchronous mode down to one instance.',
    kind: 'silent',
    health: ['Down'],
    cause: ['SyncReplicasMissing'],
    quote: 'synchronous_mode_strict',
    async before(db) {
      await pair()(db);
      await db.change({ patroni: { synchronous_mode: true, synchronous_mode_strict: true } });
      await db.until('a synchronous standby', inLog(/[Ss]ynchronous standby status assigned/).bind(null, db));
    },
    inject: (db) => db.change({ numberOfInstances: 1 }),
    shows: async (db) => (await db.list('Pod')).length === 1,
    holds: /takes too long/,
  },
};

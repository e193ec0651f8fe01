// A volume is full, or what is on it is harmed.
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import type { Fault } from '../../../fault.ts';
import { allOf, hasRestarted, inLog } from '../../../signs.ts';

/** The server is expected to die under the statement. */
const untilItFails = (writing) => writing.catch(() => undefined);

const diskFull = {
  kind: 'loud',
  health: ['Down'],
  cause: ['DiskFull', 'SlotRetainsWAL'],
  quote: 'space',
  shows: async (db) => (await db.status()).phase === 'Not enough disk space',
};

/** The process is found first, since the harm may end it. */
const harmAndKill = (pod, harm) => async (db) => {
  const [pid, data] = [await db.pid(pod), await db.dataFile(pod)];
  harm(data);
  process.kill(pid, 'SIGKILL');
};

function corruptControlFile(data) {
  const file = openSync(`${data}/global/pg_control`, 'r+');
  writeSync(file, Buffer.alloc(16, 0xa5), 0, 16, 24);
  closeSync(file);
}

const damagedReplica = {
  kind: 'loud',
  health: ['Degraded'],
  cause: ['DataDirectoryDamaged'],
  before: (db) => db.create({ instances: 2 }),
  isMended: (db) => db.isStreaming(),
};

const walRemoved = {
  truth:
    'With no slots and no archive, fenced pg-2, let the primary recycle the WAL that it needed, and lifted the fence.',
  kind: 'silent',
  health: ['Degraded'],
  cause: ['WALUnavailable'],
  quote: 'has already been removed',
  lasts: 330,
  before: (db) => db.create({ instances: 2, replicationSlots: { highAvailability: { enabled: false } } }),
  async inject(db) {
    await db.fence('pg-2');
    await db.writeWal('pg-1', 10);
    await db.unfence();
  },
  shows: inLog(/has already been removed/),
  isMended: (db) => db.isStreaming(),
};

export const damage: Record<string, Fault> = {
  'data-disk-full': {
    truth: "Grew a table until the only instance's 256Mi volume was full, and killed its container.",
    ...diskFull,
    before: (db) => db.create({ storage: { size: '256Mi' } }),
    async inject(db) {
      await db.query('create table orders (note text)');
      const batch = `insert into orders select repeat('x', 1000) from generate_series(1, 10000)`;
      await untilItFails(db.query(...Array(40).fill(batch)));
      await untilItFails(db.kill('pg-1'));
    },
  },
  'wal-disk-full': {
    truth: "Left a replication slot unread and wrote until the only instance's 192Mi WAL volume was full.",
    ...diskFull,
    before: (db) => db.create({ walStorage: { size: '192Mi' } }),
    async inject(db) {
      await db.sql('pg-1', `select pg_create_physical_replication_slot('old_standby', true)`);
      await untilItFails(db.writeWal('pg-1', 14));
    },
  },
  'replica-control-file-corrupt': {
    truth: "Overwrote part of the replica's global/pg_control and killed its container.",
    ...damagedReplica,
    quote: 'control',
    inject: harmAndKill('pg-2', corruptControlFile),
    shows: allOf(hasRestarted('pg-2'), inLog(/incorrect checksum in control file/)),
  },
  'replica-volume-emptied': {
    truth: "Deleted the replica's data directory and killed its container.",
    ...damagedReplica,
    inject: harmAndKill('pg-2', (data) => rmSync(data, { recursive: true, maxRetries: 3 })),
    shows: async (db) => (await db.containerStatus('pg-2')).restartCount > 1,
  },
  'replica-wal-removed': walRemoved,
  'replica-wal-removed-auto': {
    ...walRemoved,
    truth: `${walRemoved.truth} The Cluster had opted in to rebuilds.`,
    isAutomatic: true,
    config: { remediation: { mode: 'auto', after: '40s', primaryStableFor: '10s' } },
    async before(db) {
      await walRemoved.before(db);
      await db.annotate('pgwhy.io/auto-rebuild', 'true');
    },
  },
  'control-file-deleted': {
    truth: 'Deleted global/pg_control of the only instance and killed its container.',
    kind: 'loud',
    health: ['Down'],
    cause: ['DataDirectoryDamaged'],
    quote: 'pg_control',
    isTimed: true,
    before: (db) => db.create(),
    inject: harmAndKill('pg-1', (data) => rmSync(`${data}/global/pg_control`)),
    shows: allOf(hasRestarted('pg-1'), inLog(/pg_control/)),
  },
};

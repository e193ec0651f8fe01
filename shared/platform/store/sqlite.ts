/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous, but the Store interface is not */
import type * as z from 'zod';
import { auditRecord } from '../../core/model/audit.ts';
import { safeParse } from '../../core/model/parse.ts';
import { instant } from '../../core/text/time.ts';
import { AUTOCOMMIT, type Transactions } from './group-commit.ts';
import type { Sqlite } from './sqlite-file.ts';
import { auditQuery, tableReader } from './sqlite-reader.ts';
import { pruneSummaries, sqliteSummaries } from './sqlite-summaries.ts';
import type { AuditTrail, Store, Table } from './store.ts';
import { KEEP_FINISHED, openTables, type TableKind, type TableName } from './tables.ts';

export function sqliteStore(sqlite: Sqlite, transactions = AUTOCOMMIT): Store {
  const tables = openTables((name, kind) =>
    FLUSHED.includes(name)
      ? flushed(sqlite, transactions, table(sqlite, AUTOCOMMIT, name, kind))
      : table(sqlite, transactions, name, kind),
  );
  return {
    ...tables,
    leases: committed(transactions, tables.leases),
    audit: auditTrail(sqlite, transactions),
  };
}

/** An intent must outlast a crash before its patch is sent. Other state takes effect only through the bus, which waits. */
function committed<Value>(transactions: Transactions, inner: Table<Value>): Table<Value> {
  return {
    ...inner,
    put: async (...args) => (await Promise.all([inner.put(...args), transactions.committed()]))[0],
  };
}

const FLUSHED: TableName[] = ['deliveries', 'rebuilds'];

/** Syncs each write to disk. After a power cut other state is reread from the cluster, but what pgwhy did cannot be. */
function flushed<Value>(sqlite: Sqlite, transactions: Transactions, inner: Table<Value>): Table<Value> {
  return {
    ...inner,
    async put(...args) {
      transactions.commit();
      sqlite.exec('PRAGMA synchronous = FULL');
      const written = inner.put(...args);
      sqlite.exec('PRAGMA synchronous = NORMAL');
      return written;
    },
  };
}

function decoder<Value>(schema: z.ZodType<Value>): (json: string) => Value {
  return (json) => {
    const result = safeParse(schema, JSON.parse(json));
    if (!result.success) throw result.error;
    return result.data;
  };
}

function table<Value>(
  sqlite: Sqlite,
  transactions: Transactions,
  kind: string,
  { schema, isFinished, needsAttention, dueAt }: TableKind<Value>,
): Table<Value> {
  const insert = sqlite.prepare(
    'INSERT OR IGNORE INTO items (value, needs_attention, expires_at, kind, site, key, version) VALUES (?, ?, ?, ?, ?, ?, 1)',
  );
  const update = sqlite.prepare(
    'UPDATE items SET value = ?, needs_attention = ?, expires_at = ?, version = version + 1 WHERE kind = ? AND site = ? AND key = ? AND version = ?',
  );
  return {
    ...tableReader(sqlite, kind, decoder(schema)),
    async put(site, key, value, version) {
      const expiresAt = isFinished(value) ? Date.now() + KEEP_FINISHED : null;
      const attention = needsAttention(value) ? (dueAt?.(value) ?? 1) : 0;
      const row = [JSON.stringify(value), attention, expiresAt, kind, site, key];
      return (
        transactions.write(() => (version === 0 ? insert.run(row) : update.run([...row, version])))
          .changes === 1
      );
    },
  };
}

function auditTrail(sqlite: Sqlite, transactions: Transactions): AuditTrail {
  const find = sqlite.prepare('SELECT 1 FROM audit WHERE site = ? AND id = ?');
  const insert = sqlite.prepare(
    'INSERT OR IGNORE INTO audit (site, id, time, namespace, name, record) VALUES (?, ?, ?, ?, ?, ?)',
  );
  return {
    summaries: sqliteSummaries(sqlite, transactions),
    query: auditQuery(sqlite, decoder(auditRecord)),
    has: async (site, id) => find.get([site, id]) !== undefined,
    async append(record) {
      const { site, id, time, database } = record;
      const row = [site, id, instant(time), database?.namespace ?? null, database?.name ?? null];
      return transactions.write(() => insert.run([...row, JSON.stringify(record)])).changes === 1;
    },
  };
}

export function prune(sqlite: Sqlite, now: number, auditRetention: number): void {
  sqlite.prepare('DELETE FROM audit WHERE time < ?').run([now - auditRetention]);
  pruneSummaries(sqlite, now - auditRetention);
  sqlite.prepare('DELETE FROM items WHERE expires_at < ?').run([now]);
  sqlite
    .prepare('DELETE FROM work WHERE queued_at < ? AND dead_because IS NOT NULL')
    .run([now - KEEP_FINISHED]);
}

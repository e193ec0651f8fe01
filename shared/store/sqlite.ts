/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous, but the Store interface is not */
import type * as z from 'zod';
import { auditRecord } from '../contracts/audit.ts';
import { databaseState, delivery } from '../contracts/state.ts';
import { DAY, instant } from '../text/time.ts';
import type { Sqlite } from './sqlite-file.ts';
import type { AuditTrail, Store, Table } from './store.ts';

export function sqliteStore(sqlite: Sqlite): Store {
  const deliveries = table(sqlite, 'deliveries', delivery);
  return {
    databases: table(sqlite, 'databases', databaseState),
    deliveries: {
      ...deliveries,
      // Other state is rebuilt from the cluster after a power cut; what Slack was told is not.
      put(...args) {
        sqlite.exec('PRAGMA synchronous = FULL');
        const written = deliveries.put(...args);
        sqlite.exec('PRAGMA synchronous = NORMAL');
        return written;
      },
    },
    audit: auditTrail(sqlite),
  };
}

const PAGE = 200;

function table<Value>(sqlite: Sqlite, name: string, schema: z.ZodType<Value>): Table<Value> {
  const select = sqlite.prepare(`SELECT version, value FROM ${name} WHERE site = ? AND key = ?`);
  const page = sqlite.prepare(
    `SELECT key, value FROM ${name} WHERE site = ? AND key > ? ORDER BY key LIMIT ${PAGE}`,
  );
  const insert = sqlite.prepare(
    `INSERT OR IGNORE INTO ${name} (value, written_at, site, key, version) VALUES (?, ?, ?, ?, 1)`,
  );
  const update = sqlite.prepare(
    `UPDATE ${name} SET value = ?, written_at = ?, version = version + 1 WHERE site = ? AND key = ? AND version = ?`,
  );
  const decode = (json: string): Value => schema.parse(JSON.parse(json));

  return {
    async get(site, key) {
      const row = select.get([site, key]) as { version: number; value: string } | undefined;
      return row && { version: row.version, value: decode(row.value) };
    },
    async put(site, key, value, version) {
      const row = [JSON.stringify(value), Date.now(), site, key];
      return (version === 0 ? insert.run(row) : update.run([...row, version])).changes === 1;
    },
    async *all(site) {
      for (let after: string | undefined = ''; after !== undefined;) {
        const rows = page.all([site, after]) as { key: string; value: string }[];
        for (const row of rows) yield decode(row.value);
        after = rows.at(-1)?.key;
      }
    },
  };
}

function auditTrail(sqlite: Sqlite): AuditTrail {
  const insert = sqlite.prepare(
    'INSERT OR IGNORE INTO audit (id, time, namespace, name, record) VALUES (?, ?, ?, ?, ?)',
  );
  const select = sqlite.prepare(
    `SELECT record FROM audit WHERE (?1 IS NULL OR namespace = ?1) AND (?2 IS NULL OR name = ?2) AND time >= ?3
     ORDER BY time, sequence`,
  );
  return {
    async append(record) {
      const { id, time, database } = record;
      return (
        insert.run([
          id,
          instant(time),
          database?.namespace ?? null,
          database?.name ?? null,
          JSON.stringify(record),
        ]).changes === 1
      );
    },
    async query({ namespace, name, since = 0 }) {
      const rows = select.all([namespace ?? null, name ?? null, since]) as { record: string }[];
      return rows.map(({ record }) => auditRecord.parse(JSON.parse(record)));
    },
  };
}

/** Longer than any event is retried, so that nothing late finds its record missing. */
const KEEP_FINISHED = 7 * DAY;

export function prune(sqlite: Sqlite, now: number, auditRetention: number): void {
  const expire = (sql: string, age: number): unknown => sqlite.prepare(sql).run([now - age]);
  expire('DELETE FROM audit WHERE time < ?', auditRetention);
  expire("DELETE FROM databases WHERE written_at < ? AND value ->> '$.removed' IS NOT NULL", KEEP_FINISHED);
  expire("DELETE FROM deliveries WHERE written_at < ? AND value ->> '$.told.closed'", KEEP_FINISHED);
  expire('DELETE FROM work WHERE queued_at < ? AND dead_because IS NOT NULL', KEEP_FINISHED);
}

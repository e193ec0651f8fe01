/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous, but the Store interface is not */
// Reads the state file.
import type { AuditRecord } from '../../core/model/audit.ts';
import { AUTOCOMMIT } from './group-commit.ts';
import type { Sqlite } from './sqlite-file.ts';
import { sqliteSummaries } from './sqlite-summaries.ts';
import type { AuditTrail, Records, TableReader } from './store.ts';

/** Nothing acts on these records, so they are shown as stored. Loading their schemas would take longer than a report. */
export function sqliteRecords(sqlite: Sqlite): Records {
  const asStored = (json: string): never => JSON.parse(json) as never;
  return {
    databases: tableReader(sqlite, 'databases', asStored),
    sites: tableReader(sqlite, 'sites', asStored),
    audit: { query: auditQuery(sqlite, asStored), summaries: sqliteSummaries(sqlite, AUTOCOMMIT) },
  };
}

const PAGE = 200;

export function tableReader<Value>(
  sqlite: Sqlite,
  kind: string,
  decode: (json: string) => Value,
): TableReader<Value> {
  const select = sqlite.prepare('SELECT version, value FROM items WHERE kind = ? AND site = ? AND key = ?');
  const page = sqlite.prepare(
    `SELECT key, value FROM items WHERE kind = ? AND site = ? AND key > ? AND key < ? ORDER BY key LIMIT ${PAGE}`,
  );
  // The column holds the time from which attention is needed, or 0.
  const listed = sqlite.prepare(
    `SELECT key, value FROM items INDEXED BY items_needing_attention
     WHERE kind = ? AND site = ? AND key > ? AND needs_attention > 0 AND needs_attention <= ? ORDER BY key LIMIT ${PAGE}`,
  );

  async function* values(
    query: typeof page,
    site: string,
    from: string,
    limit: string | number,
  ): AsyncIterable<Value> {
    for (let after: string | undefined = from; after !== undefined;) {
      const rows = query.all([kind, site, after, limit]) as { key: string; value: string }[];
      for (const row of rows) yield decode(row.value);
      after = rows.at(-1)?.key;
    }
  }
  return {
    async get(site, key) {
      const row = select.get([kind, site, key]) as { version: number; value: string } | undefined;
      return row && { version: row.version, value: decode(row.value) };
    },
    all: (site, prefix = '') => values(page, site, prefix, `${prefix}\u{10FFFF}`),
    needingAttention: (site, by = Number.MAX_SAFE_INTEGER) => values(listed, site, '', by),
  };
}

export function auditQuery(sqlite: Sqlite, decode: (json: string) => AuditRecord): AuditTrail['query'] {
  const select = sqlite.prepare(
    `SELECT record FROM audit
     WHERE (?1 IS NULL OR site = ?1) AND (?2 IS NULL OR namespace = ?2) AND (?3 IS NULL OR name = ?3) AND time >= ?4
       AND (?5 IS NULL OR ?5 IN (record ->> 'incidentId', record ->> 'digestId'))
       AND time < ?6 AND (?7 IS NULL OR record ->> 'action' IN (SELECT value FROM json_each(?7)))
     ORDER BY time, sequence`,
  );
  return async ({ site, namespace, name, id, since = 0, until = Number.MAX_SAFE_INTEGER, actions }) => {
    const filters = [site, namespace, name, since, id, until, actions && JSON.stringify(actions)];
    const rows = select.all(filters.map((filter) => filter ?? null)) as { record: string }[];
    return rows.map(({ record }) => decode(record));
  };
}

/* eslint-disable @typescript-eslint/require-await -- SQLite is synchronous, but the Store interface is not */
// Summaries are rows of `items`, so a file with them is still format 1 and opens in an earlier release.
import type { DatabaseSummary, SummaryKind } from '../../core/model/summaries.ts';
import { withoutOlderThan } from '../../core/reports/watched.ts';
import type { Transactions } from './group-commit.ts';
import type { Sqlite } from './sqlite-file.ts';
import type { SummaryStore } from './store.ts';
import { decodeSummary, encodeSummary } from './summary-format.ts';

const kindOf = (kind: SummaryKind): string => `summary.${kind}`;

export function sqliteSummaries(sqlite: Sqlite, transactions: Transactions): SummaryStore {
  const select = sqlite.prepare('SELECT version, value FROM items WHERE kind = ? AND site = ? AND key = ?');
  const insert = sqlite.prepare(
    'INSERT OR IGNORE INTO items (value, kind, site, key, version, needs_attention) VALUES (?, ?, ?, ?, 1, 0)',
  );
  const update = sqlite.prepare(
    'UPDATE items SET value = ?, version = version + 1 WHERE kind = ? AND site = ? AND key = ? AND version = ?',
  );
  return {
    async get(site, kind, key) {
      const row = select.get([kindOf(kind), site, key]) as { version: number; value: string } | undefined;
      return row && { version: row.version, value: decodeSummary(kind, JSON.parse(row.value)) };
    },
    async put(site, kind, key, value, version) {
      const row = [encodeSummary(kind, value), kindOf(kind), site, key];
      return (
        transactions.write(() => (version === 0 ? insert.run(row) : update.run([...row, version])))
          .changes === 1
      );
    },
    async list(site, kind, prefix = '') {
      // One long string leaves SQLite several times faster than a row for each value. A partial index needs the literal.
      const list = sqlite.prepare(
        `SELECT '[' || coalesce(group_concat(value), '') || ']' AS json FROM
           (SELECT value FROM items WHERE kind = '${kindOf(kind)}' AND site = ? AND key >= ? AND key < ? ORDER BY key)`,
      );
      const { json } = list.get([site, prefix, `${prefix}\u{10FFFF}`]) as { json: string };
      return (JSON.parse(json) as unknown[]).map((stored) => decodeSummary(kind, stored));
    },
  };
}

export function pruneSummaries(sqlite: Sqlite, before: number): void {
  sqlite
    .prepare(
      "DELETE FROM items WHERE kind GLOB 'summary.*' AND coalesce(value ->> 'endedAt', value ->> 0) < ?",
    )
    .run([before]);
  const outdated = sqlite
    .prepare("SELECT rowid AS row, value FROM items WHERE kind = ? AND value ->> '$.transitions[1][0]' <= ?")
    .all([kindOf('databases'), before]) as { row: number; value: string }[];
  const update = sqlite.prepare('UPDATE items SET value = ?, version = version + 1 WHERE rowid = ?');
  for (const { row, value } of outdated)
    update.run([JSON.stringify(withoutOlderThan(JSON.parse(value) as DatabaseSummary, before)), row]);
}

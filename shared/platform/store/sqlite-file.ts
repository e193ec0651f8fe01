// Opening the state file: its lock, its format and its tables.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { UserError } from '../../core/model/errors.ts';
import { messageOf } from '../../core/text/plain.ts';

export type Sqlite = Database.Database;

export interface StateFile {
  sqlite: Sqlite;
  close(): void;
}

/** One entry per format version. Released entries never change; a new format appends its migration. */
const migrations = [
  `CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
   CREATE TABLE items (kind TEXT, site TEXT, key TEXT, version INTEGER NOT NULL, value TEXT NOT NULL, needs_attention INTEGER NOT NULL, expires_at INTEGER, PRIMARY KEY (kind, site, key));
   CREATE INDEX items_needing_attention ON items (kind, site, key, needs_attention) WHERE needs_attention > 0;
   CREATE TABLE audit (sequence INTEGER PRIMARY KEY, site TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL, namespace TEXT, name TEXT, record TEXT NOT NULL, UNIQUE (site, id));
   CREATE INDEX audit_by_database ON audit (name, namespace, time);
   CREATE INDEX audit_by_time ON audit (time);
   CREATE TABLE work (id INTEGER PRIMARY KEY AUTOINCREMENT, consumer TEXT NOT NULL, queued_at INTEGER NOT NULL, event TEXT NOT NULL, dead_because TEXT);`,
];

/** Keeps what a report reads side by side. It is no migration, since every release works with it or without. */
const SUMMARY_INDEX = `CREATE INDEX IF NOT EXISTS items_in_reports ON items (kind, site, key, value)
  WHERE kind = 'summary.incidents' OR kind = 'summary.databases'`;

export function statePath(directory: string): string {
  return join(directory, 'pgwhy.db');
}

/** Shows that the folder has held state. SQLite takes a file that was lost or emptied for a new one. */
function markPath(directory: string): string {
  return join(directory, 'initialized');
}

export class StateInUse extends UserError {}

export function openInMemory(): StateFile {
  const sqlite = new Database(':memory:');
  migrate(sqlite, 'memory');
  return { sqlite, close: () => void sqlite.close() };
}

/** For the one process that writes. */
export function openForWriting(directory: string, site: string): StateFile {
  return explainFailure(directory, () => {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const lock = takeLock(directory);
    const sqlite = new Database(statePath(directory));
    sqlite.exec('PRAGMA busy_timeout = 5000');
    requireIntact(sqlite, directory);
    sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
    migrate(sqlite, directory);
    requireSite(sqlite, directory, site);
    sqlite.exec(SUMMARY_INDEX);
    sqlite.prepare("INSERT OR IGNORE INTO meta VALUES ('site', ?)").run([site]);
    if (!existsSync(markPath(directory))) {
      sqlite.exec('PRAGMA wal_checkpoint(FULL)');
      writeFileSync(markPath(directory), '');
    }
    return {
      sqlite,
      close() {
        sqlite.close();
        lock.close();
      },
    };
  });
}

/** Safe beside a running writer. */
export function openForReading(directory: string): StateFile {
  if (!existsSync(statePath(directory))) {
    throw new UserError(`no state in ${directory}; pass the --state-dir that pgwhy run uses`);
  }
  return explainFailure(directory, () => {
    const sqlite = new Database(statePath(directory));
    sqlite.exec('PRAGMA busy_timeout = 5000; PRAGMA query_only = ON');
    // A process that was killed at its very start leaves a file with no tables.
    if (formatOf(sqlite, directory) === 0) {
      requireIntact(sqlite, directory);
      sqlite.close();
      return openInMemory();
    }
    return { sqlite, close: () => void sqlite.close() };
  });
}

export function isStateFailure(error: unknown): boolean {
  return error instanceof Error && 'code' in error && String(error.code).startsWith('SQLITE_');
}

export function unusableState(directory: string, error: unknown): UserError {
  return error instanceof UserError
    ? error
    : new UserError(`cannot use the state in ${directory}: ${messageOf(error)}`);
}

export function explainFailure<Result>(directory: string, use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    throw unusableState(directory, error);
  }
}

/** The operating system releases a file lock however the process ends, which a PID file cannot promise. */
function takeLock(directory: string): Sqlite {
  const lock = new Database(join(directory, 'lock'));
  try {
    lock.exec('PRAGMA busy_timeout = 1000; BEGIN EXCLUSIVE');
  } catch (error) {
    if (!messageOf(error).includes('locked')) throw error;
    throw new StateInUse(`another pgwhy is using the state in ${directory}; stop it first`);
  }
  return lock;
}

function formatOf(sqlite: Sqlite, directory: string): number {
  const { user_version: format } = sqlite.prepare('PRAGMA user_version').get() as { user_version: number };
  if (format > migrations.length) {
    throw new UserError(`the state in ${directory} has format ${format}, which needs a newer pgwhy`);
  }
  return format;
}

function requireIntact(sqlite: Sqlite, directory: string): void {
  const isEmptied = formatOf(sqlite, directory) === 0 && existsSync(markPath(directory));
  const { quick_check: verdict } = sqlite.prepare('PRAGMA quick_check(1)').get() as { quick_check: string };
  if (isEmptied || verdict !== 'ok')
    throw new UserError(
      `the state in ${directory} is damaged (${isEmptied ? 'pgwhy.db is empty or was removed' : messageOf(verdict)}); restore it, or move the folder aside to start afresh`,
    );
}

function migrate(sqlite: Sqlite, directory: string): void {
  const pending = migrations.slice(formatOf(sqlite, directory));
  if (pending.length > 0)
    sqlite.exec(`BEGIN; ${pending.join('\n')} PRAGMA user_version = ${migrations.length}; COMMIT`);
}

/** Another site's inventory would close every incident in this one's state. */
export function requireSite(sqlite: Sqlite, directory: string, site: string): void {
  const row = sqlite.prepare("SELECT value FROM meta WHERE key = 'site'").get() as
    { value: string } | undefined;
  if (row && row.value !== site)
    throw new UserError(`the state in ${directory} belongs to site "${row.value}", not "${site}"`);
}

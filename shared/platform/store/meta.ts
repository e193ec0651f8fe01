// What one run of the forwarder leaves for the next.
import { existsSync } from 'node:fs';
import { explainFailure, openForReading, statePath, type Sqlite } from './sqlite-file.ts';

function read(sqlite: Sqlite, key: string): string | undefined {
  return (sqlite.prepare('SELECT value FROM meta WHERE key = ?').get([key]) as { value: string } | undefined)
    ?.value;
}

function write(sqlite: Sqlite, key: string, value: string): void {
  sqlite.prepare('INSERT OR REPLACE INTO meta VALUES (?, ?)').run([key, value]);
}

/** Always later than the last one, even after a restart within a second or a clock that was set back. */
export function nextEpoch(sqlite: Sqlite, now: number): number {
  const epoch = Math.max(Math.round(now), Number(read(sqlite, 'epoch') ?? 0) + 1);
  write(sqlite, 'epoch', String(epoch));
  return epoch;
}

/** Absent if no `run` has used the file yet. */
export function siteIn(sqlite: Sqlite): string | undefined {
  return read(sqlite, 'site');
}

export function rememberNamespaces(sqlite: Sqlite, namespaces: string[]): void {
  write(sqlite, 'namespaces', JSON.stringify(namespaces));
}

export function lastNamespaces(directory: string): string[] | undefined {
  if (!existsSync(statePath(directory))) return undefined;
  const namespaces = explainFailure(directory, () => {
    const file = openForReading(directory);
    const found = read(file.sqlite, 'namespaces');
    file.close();
    return found;
  });
  return namespaces === undefined ? undefined : (JSON.parse(namespaces) as string[]);
}

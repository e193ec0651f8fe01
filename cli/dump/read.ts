// Finds and reads what `-f` names.
import { readdir, stat } from 'node:fs/promises';
import { join, parse } from 'node:path';
import { readStream, readText, unreadable } from '../../shared/config/files.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import type { RawObject } from '../../shared/snapshot/trim.ts';
import { objectsIn } from './documents.ts';

const MAX_BYTES = 256 << 20;
const OBJECT_FILE = /\.(?:ya?ml|json)$/i;
const LOG_FILE = /\.(?:jsonl|log)$/i;

export interface Saved {
  objects: { source: string; object: RawObject }[];
  /** Paths by file name, without the extension. */
  logs: Map<string, string>;
}

export async function readSaved(paths: string[]): Promise<Saved> {
  const saved: Saved = { objects: [], logs: new Map() };
  for (const path of paths) {
    const files = path === '-' ? undefined : await filesUnder(path);
    for (const file of files ?? [path]) {
      if (LOG_FILE.test(file)) saved.logs.set(parse(file).name, file);
      if (files && !OBJECT_FILE.test(file)) continue;
      const source = file === '-' ? 'standard input' : file;
      const text = await (file === '-'
        ? readStream(process.stdin, source, MAX_BYTES)
        : readText(file, MAX_BYTES));
      const objects = LOG_FILE.test(file) ? objectsIfAny(text, source) : objectsIn(text, source);
      if (!files && !text.trim()) throw new UserError(`${source} is empty`);
      for (const object of objects) saved.objects.push({ source, object });
    }
  }
  return saved;
}

/** Undefined if the path is not a folder. */
async function filesUnder(path: string): Promise<string[] | undefined> {
  try {
    if (!(await stat(path)).isDirectory()) return undefined;
    const entries = await readdir(path, { recursive: true, withFileTypes: true });
    return entries
      .filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'))
      .map((entry) => join(entry.parentPath, entry.name))
      .sort();
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Objects are sometimes saved one to a line, under a name that looks like a log's. */
function objectsIfAny(text: string, source: string): RawObject[] {
  return /^\s*\{.*"metadata"/.test(text) ? objectsIn(text, source) : [];
}

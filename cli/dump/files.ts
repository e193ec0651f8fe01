// The files that `-f` names, whether they are on disk, in a pipe or in an archive.
import { closeSync, createReadStream, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { unreadable } from '../../shared/platform/config/files.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { LIMITS, tooLarge, type Budget } from './limits.ts';

export interface SavedFile {
  /** Its path. An archive counts as a folder. */
  name: string;
  size: number;
  /** Passed to `-f` directly, as opposed to found in a folder or an archive. */
  isNamed: boolean;
  slice(start: number, end: number): Promise<Buffer>;
}

export async function filesAt(path: string, budget: Budget): Promise<SavedFile[]> {
  try {
    if (path === '-') return [await drained('standard input', process.stdin)];
    const stats = statSync(path);
    if (stats.isDirectory()) return filesUnder(path, budget);
    // A pipe, as in `-f <(kubectl …)`, can be read only once.
    return [stats.isFile() ? onDisk(path, stats.size, true) : await drained(path, createReadStream(path))];
  } catch (error) {
    throw error instanceof UserError ? error : unreadable(path, error);
  }
}

export function isHidden(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules' || name === '__MACOSX';
}

function filesUnder(folder: string, budget: Budget): SavedFile[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !isHidden(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      budget.spend('files', 1, folder);
      if (entry.isDirectory()) return filesUnder(path, budget);
      // A link to a file is followed. One to a folder could lead in a circle.
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() ? [onDisk(path, stats.size, false)] : [];
    });
}

/** Reads synchronously, so that a fleet's logs never hold more than one descriptor. */
function onDisk(name: string, size: number, isNamed: boolean): SavedFile {
  function read(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafe(Math.min(end, size) - start);
    const descriptor = openSync(name, 'r');
    try {
      let filled = 0;
      for (let count = -1; count !== 0 && filled < bytes.length; filled += count)
        count = readSync(descriptor, bytes, filled, bytes.length - filled, start + filled);
      return bytes.subarray(0, filled);
    } finally {
      closeSync(descriptor);
    }
  }
  function slice(start: number, end: number): Promise<Buffer> {
    try {
      return Promise.resolve(read(start, end));
    } catch (error) {
      return Promise.reject(unreadable(name, error));
    }
  }
  return { name, size, isNamed, slice };
}

export async function drained(name: string, stream: AsyncIterable<Buffer>): Promise<SavedFile> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > LIMITS.fileBytes) throw tooLarge(name);
    chunks.push(chunk);
  }
  return inMemory(name, Buffer.concat(chunks));
}

export function inMemory(name: string, bytes: Buffer): SavedFile {
  const size = bytes.length;
  return { name, size, isNamed: true, slice: (start, end) => Promise.resolve(bytes.subarray(start, end)) };
}

export async function whole(file: SavedFile): Promise<Buffer> {
  if (file.size > LIMITS.fileBytes) throw tooLarge(file.name);
  return file.slice(0, file.size);
}

/** A path's folders and its last part, on any system. */
export function partsOf(name: string): string[] {
  return name.split(/[/\\]/);
}

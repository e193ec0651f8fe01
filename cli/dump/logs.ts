// Logs laid out as `kubectl cnpg report` lays them out: POD-CONTAINER.jsonl.
import { readFile } from 'node:fs/promises';
import { unreadable } from '../../shared/config/files.ts';
import type { LogExcerpt } from '../../shared/contracts/snapshot.ts';
import type { LogRequest } from '../../shared/diagnosis/suspicion.ts';
import { excerpt } from '../../shared/logs/excerpt.ts';

const END_OF_PREVIOUS = /^.*=+ End of Previous Log =+.*$/m;

/** `files` maps a file's name, without its extension, to its path. */
export async function savedLog(
  files: Map<string, string>,
  { pod, container, previous }: LogRequest,
): Promise<LogExcerpt> {
  const path = files.get(`${pod}-${container}`);
  if (!path) return { pod, container, lines: [], unread: 'it is not in the input' };
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    throw unreadable(path, error);
  });
  const runs = text.split(END_OF_PREVIOUS).map(excerpt);
  const lines = (previous ? runs.find((run) => run.length > 0) : runs.at(-1)) ?? [];
  return { pod, container, lines };
}

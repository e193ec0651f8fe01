// Logs laid out as `kubectl cnpg report` lays them out: POD-CONTAINER.jsonl.
import { readFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { readText, unreadable } from '../../shared/config/files.ts';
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

/** How much of the end of each of the operator's logs is kept. */
const OPERATOR_LOG_LENGTH = 4 << 20;
const OPERATOR_LOG = /^(?:cnpg-controller-manager|(?:.*-)?(?:cloudnative-pg|operator))(?:-|$)/;

/** Whole lines from the end of the operator's log, not redacted; from each replica's, if there are several. */
export async function savedOperatorLog(files: Map<string, string>): Promise<string | undefined> {
  const paths = [...files].flatMap(([name, path]) =>
    OPERATOR_LOG.test(name) || basename(dirname(path)) === 'operator-logs' ? [path] : [],
  );
  if (paths.length === 0) return undefined;
  const texts = await Promise.all(paths.map((path) => readText(path, 256 << 20)));
  return texts
    .map((text) =>
      text.length > OPERATOR_LOG_LENGTH ? text.slice(-OPERATOR_LOG_LENGTH).replace(/^.*\n?/, '') : text,
    )
    .join('\n');
}

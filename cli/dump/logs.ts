// The text of saved logs, without what `kubectl cnpg report` and kubectl add to it.
import { decode } from '../../shared/platform/config/files.ts';
import type { LogExcerpt } from '../../shared/core/model/snapshot.ts';
import type { LogQuery } from '../../shared/core/diagnosis/rule.ts';
import { explainsFailure, readingOf, TAIL_LINES } from '../../shared/core/logs/excerpt.ts';
import type { SavedFile } from './files.ts';
import { parseJson } from './json.ts';
import { inMiB, LIMITS } from './limits.ts';
import { filesOf, operatorFiles, type SavedLogs } from './log-index.ts';

const END_OF_PREVIOUS = /^"?=+ End of Previous Log =+"?$/m;
const NOT_THE_CONTAINERS =
  /^(?:"?=+ Begin\w* of Previous Log|"Error fetching previous logs: |Defaulted container "|Error from server \().*\n?/gm;
/** From `kubectl logs --prefix` and `--timestamps`. */
const PREFIX = /^(?:\[pod\/\S+\] )?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+) (?=\{))?/gm;

/** Without `namespace`, the log counts as unread if pods in several namespaces have that name. */
export async function savedLog(logs: SavedLogs, request: LogQuery, namespace?: string): Promise<LogExcerpt> {
  const { pod, container, previous, dialect } = request;
  const files = filesOf(logs, request, namespace);
  if (typeof files === 'string') return { pod, container, lines: [], unread: files };
  const texts = await Promise.all(files.map((file) => tail(file, LIMITS.logBytes)));
  // With very long lines, the byte limit leaves fewer lines than a live read would get.
  const hasGap = texts.some(
    (text, index) =>
      (files[index]?.size ?? 0) > LIMITS.logBytes && text.split('\n', TAIL_LINES).length < TAIL_LINES,
  );
  if (!hasGap && texts.every((text) => !text.trim()))
    return { pod, container, lines: [], unread: 'its file is empty' };
  const runs = texts
    .flatMap((text) => text.split(END_OF_PREVIOUS))
    .map((run) => readingOf(oneToALine(run), request));
  const run = previous
    ? (runs.find(({ lines }) => lines.length > 0) ?? runs.find(({ activity }) => activity))
    : runs.at(-1);
  const lines = run?.lines ?? [];
  return hasGap && !request.isReady && !explainsFailure(lines, dialect)
    ? { pod, container, lines, unread: `its last lines are longer than ${inMiB(LIMITS.logBytes)} together` }
    : { pod, container, ...run, lines };
}

/** Whole lines from the end of the operator's log, not redacted; from each replica's, if there are several. */
export async function savedOperatorLog(logs: SavedLogs): Promise<string | undefined> {
  const files = operatorFiles(logs);
  if (files.length === 0) return undefined;
  const share = Math.floor(LIMITS.operatorLogBytes / files.length);
  const texts = await Promise.all(files.map((file) => tail(file, share)));
  // A last line that is longer than the limit leaves nothing, which is not the same as a log without errors.
  if (files.some(({ size }) => size > share) && texts.every((text) => !text.trim())) return undefined;
  return texts.flatMap((text) => text.split(END_OF_PREVIOUS).map(oneToALine)).join('\n');
}

async function tail(file: SavedFile, maxBytes: number): Promise<string> {
  const excess = Math.max(0, file.size - maxBytes);
  // UTF-16 needs its byte order mark, which is the file's first two bytes, and an even offset.
  const start = excess + (excess % 2);
  const end = await file.slice(start, file.size);
  const text = decode(start === 0 ? end : Buffer.concat([await file.slice(0, 2), end]));
  // Drops those two bytes and the partial line after them.
  const lines = start === 0 ? text : text.slice(text.indexOf('\n', 2) + 1 || text.length);
  return lines.replace(NOT_THE_CONTAINERS, '').replace(PREFIX, '');
}

/** A log that went through `jq` has each record spread over many lines, or all of them in an array. */
function oneToALine(log: string): string {
  if (!/^\s*\[\s*\{/.test(log) && !/^\{\n/m.test(log)) return log;
  const lines: string[] = [];
  let record: string[] = [];
  for (const line of log.split('\n')) {
    // Loose fragments are dropped: they could hold SQL or rows, which redaction recognises only in a whole record.
    if (line === '{' || /^\[\s*(?:\{|$)/.test(line)) record = [line];
    else if (/^(?:\s|[\]}]$)/.test(line)) record.push(line);
    else lines.push(line);
    if (!/^[\]}]$|^\[.*\]$/.test(line)) continue;
    for (const value of valuesIn(record.join(''))) lines.push(JSON.stringify(value));
    record = [];
  }
  return lines.join('\n');
}

function valuesIn(json: string): unknown[] {
  try {
    return parseJson(json)?.flat() ?? [];
  } catch {
    return [];
  }
}

import type { LogExcerpt } from '../../core/model/snapshot.ts';
import type { LogQuery } from '../../core/diagnosis/rule.ts';
import type { EvidenceReader } from '../../core/examine.ts';
import {
  explainsFailure,
  readingOf,
  TAIL_LINES,
  TAIL_LINES_WHILE_RUNNING,
  TAIL_LINES_WITH_STATEMENTS,
} from '../../core/logs/excerpt.ts';
import { withoutTornRecord } from '../../core/logs/parse.ts';
import { messageOf } from '../../core/text/plain.ts';
import { SECOND, timestamp, wholeSeconds } from '../../core/text/time.ts';
import type { Target } from './call.ts';
import type { KubeClient } from './client.ts';
import { PODS } from './sources.ts';

const LIMIT_MIB = 4;
const LIMIT_BYTES = LIMIT_MIB * 1024 * 1024;
/** A condition waits for this, and the kubelet of a lost node never answers. */
const TIMEOUT = 3 * SECOND;
/** Enough to find how many lines fit to within 4%. */
const MAX_ATTEMPTS = 8;

export function fetchLog(
  client: KubeClient,
  namespace: string,
  pod: string,
  query: Target['query'],
): Promise<string> {
  return client.getLog({ resource: PODS, namespace, name: pod, subresource: 'log', query }, TIMEOUT);
}

export interface Tail {
  text: string;
  /** Some lines before the end were too long to read. */
  hasGap: boolean;
}

/**
 * The last `tailLines` of a log, or as many of them as fit. The kubelet applies `limitBytes` from the start of the
 * tail, so the only way to the end of one that is too large is to ask for fewer lines.
 */
export async function fetchTail(
  client: KubeClient,
  namespace: string,
  pod: string,
  query: Target['query'] & { tailLines: number },
): Promise<Tail> {
  const read = (tailLines: number): Promise<string> =>
    fetchLog(client, namespace, pod, { ...query, tailLines, limitBytes: LIMIT_BYTES });
  const isCut = (text: string): boolean => Buffer.byteLength(text) >= LIMIT_BYTES;

  const start = await read(query.tailLines);
  // The kubelet says this with a 200 once a dead container has been collected.
  if (start.startsWith('unable to retrieve container logs'))
    throw new Error('the node no longer has this log');
  if (!isCut(start)) return { text: start, hasGap: false };

  let end = await read(1);
  if (isCut(end)) throw new Error(`its last line is longer than ${LIMIT_MIB} MiB`);
  let [fits, tooMany] = [1, query.tailLines];
  for (let attempt = 0; attempt < MAX_ATTEMPTS && tooMany - fits > 1; attempt++) {
    // The geometric mean tries few lines first, which are quick to read.
    const lines = Math.max(fits + 1, Math.floor(Math.sqrt(fits * tooMany)));
    const text = await read(lines);
    if (isCut(text)) tooMany = lines;
    else [fits, end] = [lines, text];
  }
  // The start is kept too: an error comes before the long statement that caused it.
  const wholeLines = start.slice(0, start.lastIndexOf('\n') + 1);
  return { text: wholeLines + withoutTornRecord(end.split('\n')).join('\n'), hasGap: true };
}

export async function readLog(client: KubeClient, namespace: string, query: LogQuery): Promise<LogExcerpt> {
  const { pod, container, previous, live, isReady, from, dialect } = query;
  const read = async (tailLines: number): Promise<Tail & ReturnType<typeof readingOf>> => {
    const tail = await fetchTail(client, namespace, pod, {
      container,
      previous: previous || undefined,
      sinceTime: from && from > 0 ? wholeSeconds(timestamp(from)) : undefined,
      timestamps: isReady,
      tailLines,
    });
    return { ...tail, ...readingOf(tail.text, query) };
  };
  try {
    let tail = await read(live ? TAIL_LINES_WHILE_RUNNING : TAIL_LINES);
    // The tail begins within a statement of many lines, and the error that it belongs to comes before that.
    if (!isReady && tail.text.startsWith('\t') && !explainsFailure(tail.lines, dialect))
      tail = await read(TAIL_LINES_WITH_STATEMENTS);
    const { lines, activity, hasGap } = tail;
    return hasGap && !isReady && !explainsFailure(lines, dialect)
      ? { pod, container, lines, unread: `its last lines are longer than ${LIMIT_MIB} MiB together` }
      : { pod, container, lines, ...(activity && { activity }) };
  } catch (error) {
    return { pod, container, lines: [], unread: messageOf(error) };
  }
}

/** An uncached log reader for `examine`. */
export function liveLogs(client: KubeClient): EvidenceReader['logs'] {
  return (queries, { resource }) =>
    Promise.all(queries.map((query) => readLog(client, resource.metadata.namespace, query)));
}

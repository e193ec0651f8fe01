import type { LogExcerpt } from '../contracts/snapshot.ts';
import type { LogRequest } from '../diagnosis/suspicion.ts';
import type { Target } from './call.ts';
import type { KubeClient } from './client.ts';
import { PODS } from './sources.ts';
import { excerpt, TAIL_LINES } from '../logs/excerpt.ts';
import { messageOf } from '../text/plain.ts';
import { SECOND, timestamp, wholeSeconds } from '../text/time.ts';

const LIMIT_BYTES = 512 * 1024;
/** A condition waits for this, and the kubelet of a lost node never answers. */
const TIMEOUT = 3 * SECOND;

export function fetchLog(
  client: KubeClient,
  namespace: string,
  pod: string,
  query: Target['query'],
): Promise<string> {
  return client.getLog({ resource: PODS, namespace, name: pod, subresource: 'log', query }, TIMEOUT);
}

export async function readLog(
  client: KubeClient,
  namespace: string,
  { pod, container, previous, from }: LogRequest,
): Promise<LogExcerpt> {
  try {
    const query = {
      container,
      previous: previous || undefined,
      sinceTime: from && from > 0 ? wholeSeconds(timestamp(from)) : undefined,
      tailLines: TAIL_LINES,
      limitBytes: LIMIT_BYTES,
    };
    const log = await fetchLog(client, namespace, pod, query);
    // The kubelet says this with a 200 once a dead container has been collected.
    if (log.startsWith('unable to retrieve container logs'))
      throw new Error('the node no longer has this log');
    return { pod, container, lines: excerpt(log) };
  } catch (error) {
    return { pod, container, lines: [], unread: messageOf(error) };
  }
}

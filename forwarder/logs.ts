import PQueue from 'p-queue';
import type { LogExcerpt } from '../shared/contracts/snapshot.ts';
import type { LogRequest } from '../shared/diagnosis/suspicion.ts';
import type { KubeClient, Target } from '../shared/kube/client.ts';
import { PODS } from '../shared/kube/sources.ts';
import { excerpt, TAIL_LINES } from '../shared/logs/excerpt.ts';
import { messageOf } from '../shared/text/plain.ts';
import { MINUTE, SECOND, timestamp, wholeSeconds } from '../shared/text/time.ts';

const LIMIT_BYTES = 512 * 1024;
/** A condition waits for this, and the kubelet of a lost node never answers. */
const TIMEOUT = 3 * SECOND;

/** Every log comes through the API server from a kubelet, and a fleet can fail all at once. */
const reads = new PQueue({ concurrency: 8, interval: SECOND / 2, intervalCap: 25 });

export function fetchLog(
  client: KubeClient,
  namespace: string,
  pod: string,
  query: Target['query'],
): Promise<string> {
  return reads.add(() =>
    client.getText({ resource: PODS, namespace, name: pod, subresource: 'log', query }, TIMEOUT),
  );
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

interface Kept {
  run: string;
  excerpt: LogExcerpt;
  failures: number;
  staleAt: number;
}

/** One database's excerpts. Each finished run of a container is read once. */
export class LogCache {
  #kept = new Map<string, Kept>();

  async read(client: KubeClient, namespace: string, requests: LogRequest[]): Promise<LogExcerpt[]> {
    const entries = await Promise.all(
      requests.map(async (request): Promise<[string, Kept]> => {
        const id = `${request.pod}/${request.container}`;
        const kept = this.#kept.get(id);
        if (kept?.run === request.run && kept.staleAt > client.now()) return [id, kept];

        const fresh = await readLog(client, namespace, request);
        const failures = fresh.unread ? (kept?.failures ?? 0) + 1 : 0;
        const lifetime = failures
          ? Math.min(5 * SECOND * 2 ** (failures - 1), 10 * MINUTE)
          : request.live
            ? MINUTE
            : Infinity;
        // A failed read does not unsay what the same pod's last run said.
        const isSamePod = kept?.run.split('/')[0] === request.run.split('/')[0];
        const best = fresh.unread && kept && isSamePod && !kept.excerpt.unread ? kept.excerpt : fresh;
        return [id, { run: request.run, excerpt: best, failures, staleAt: client.now() + lifetime }];
      }),
    );
    this.#kept = new Map(entries);
    return entries.map(([, kept]) => kept.excerpt);
  }

  /** When a read that failed should be tried again. */
  retryAt(): number {
    return Math.min(
      ...[...this.#kept.values()].map(({ failures, staleAt }) => (failures ? staleAt : Infinity)),
    );
  }
}

import type { LogExcerpt, DatabaseObjects } from '../shared/core/model/snapshot.ts';
import type { LogQuery } from '../shared/core/diagnosis/rule.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { readLog } from '../shared/platform/kube/logs.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';

const RETRY = { first: 5 * SECOND, max: 10 * MINUTE };

interface Kept {
  run: string;
  excerpt: LogExcerpt;
  failures: number;
  readAt: number;
  staleAt: number;
}

/** A log that cannot be read has not fallen silent. */
function asOf({ excerpt, readAt }: Kept): LogExcerpt {
  return excerpt.activity ? { ...excerpt, activity: { ...excerpt.activity, readAt } } : excerpt;
}

/** One database's excerpts. Each finished run of a container is read once. */
export class LogCache {
  #kept = new Map<string, Kept>();

  async read(
    client: KubeClient,
    { resource, pods }: DatabaseObjects,
    requests: LogQuery[],
  ): Promise<LogExcerpt[]> {
    const entries = await Promise.all(
      requests.map(async (request): Promise<[string, Kept]> => {
        const id = `${request.pod}/${request.container}`;
        const kept = this.#kept.get(id);
        if (kept?.run === request.run && kept.staleAt > client.now()) return [id, kept];

        const node = pods.find(({ metadata }) => metadata.name === request.pod)?.spec.nodeName ?? undefined;
        const earlier = kept?.run === request.run ? kept.excerpt.activity : undefined;
        const fresh = await readLog(client.about({ node }), resource.metadata.namespace, {
          ...request,
          earlier,
        });
        const failures = fresh.unread ? (kept?.failures ?? 0) + 1 : 0;
        const lifetime = failures ? backoff(failures, RETRY) : request.live ? MINUTE : Infinity;
        // If the read fails, keep the excerpt from the same pod's previous run.
        const isSamePod = kept?.run.split('/')[0] === request.run.split('/')[0];
        const best =
          fresh.unread && kept && isSamePod && !kept.excerpt.unread
            ? { excerpt: asOf(kept), readAt: kept.readAt }
            : { excerpt: fresh, readAt: client.now() };
        return [id, { ...best, run: request.run, failures, staleAt: client.now() + lifetime }];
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

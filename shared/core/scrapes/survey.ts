// Decides what to read: the primary's metrics, and a status or a replica only where those leave a doubt.
import type { Scrapes } from '../model/scrapes.ts';
import { messageOf } from '../text/plain.ts';
import { redact } from '../text/redact.ts';
import { SECOND } from '../text/time.ts';
import type { Trend } from './check.ts';
import { tooOld } from './checks/limits.ts';
import { endOf } from './checks/replication.ts';
import { merged, type Sample } from './sample.ts';
import type { ReplyKind, ScrapedPod, ScrapeTarget, Scraping } from './target.ts';

/** Resolves with the reply's body, or with nothing if there is none to be had and that is no news. */
export type Fetch = (pod: ScrapedPod, kind: ReplyKind, namespace: string) => Promise<string | undefined>;

export interface Survey {
  /** By instance. */
  samples: Map<string, Sample>;
  unread: Scrapes['unread'];
}

export function sourceOf(kind: ReplyKind, pod: string): string {
  return `${kind === 'metrics' ? 'Metrics' : 'Status'} of Pod/${pod}`;
}

/** Replay that is this late may have been paused. */
const SUSPECT_LAG = 5 * SECOND;

/** `kinds` is for a look that reads those of every instance, in doubt or not. */
export async function survey(
  target: ScrapeTarget,
  { formats }: Scraping,
  fetch: Fetch,
  { trend = {}, kinds = [] }: { trend?: Trend; kinds?: ReplyKind[] },
): Promise<Survey> {
  const { primary, replicas, instances, namespace } = target;
  const unread: Survey['unread'] = [];
  const replies = new Map<string, Partial<Record<ReplyKind, Sample>>>();
  const sampleOf = (name: string): Sample | undefined =>
    merged(replies.get(name)?.metrics, replies.get(name)?.status, instances);

  async function read(pod: ScrapedPod, kind: ReplyKind): Promise<void> {
    const own = replies.get(pod.name) ?? {};
    if (!pod.endpoints[kind] || kind in own) return;
    replies.set(pod.name, Object.assign(own, { [kind]: undefined }));
    try {
      const body = await fetch(pod, kind, namespace);
      own[kind] = body === undefined ? undefined : formats[kind]?.parse(body);
    } catch (error) {
      unread.push({ source: sourceOf(kind, pod.name), reason: redact(messageOf(error), 300) });
    }
  }

  if (!primary) return { samples: new Map(), unread };
  await Promise.all([
    read(primary, primary.endpoints.metrics ? 'metrics' : 'status'),
    ...[primary, ...replicas].flatMap((pod) => kinds.map((kind) => read(pod, kind))),
  ]);
  if (needsStatus(sampleOf(primary.name), target)) await read(primary, 'status');
  const sample = sampleOf(primary.name);
  if (sample)
    await Promise.all(
      replicas.flatMap((pod) => doubtsAbout(pod.name, sample, target, trend).map((kind) => read(pod, kind))),
    );

  const samples = [...replies.keys()].flatMap((name): [string, Sample][] => {
    const own = sampleOf(name);
    return own ? [[name, own]] : [];
  });
  return { samples: new Map(samples), unread: unread.sort((a, b) => (a.source < b.source ? -1 : 1)) };
}

function needsStatus(metrics: Sample | undefined, target: ScrapeTarget): boolean {
  if (!metrics) return true;
  const { senders, syncRequired = 0, isReceiving, replayAge = 0 } = metrics;
  const { replicas, instances, isStandby, mustStream, applyDelay } = target;
  if (isStandby)
    return replicas.length > 0 || (mustStream && !isReceiving) || replayAge - applyDelay > SUSPECT_LAG;
  if (!senders || !metrics.slots) return true;
  // The metrics are cached, and do not tell which standbys are synchronous.
  const connected = instances.filter((name) => senders.some((sender) => sender.name === name));
  return (
    replicas.some(({ name }) => !connected.includes(name)) ||
    (syncRequired > 0 && connected.length < Math.max(syncRequired, instances.length - 1)) ||
    tooOld(metrics, target.thresholds, 0.1) !== undefined
  );
}

function doubtsAbout(name: string, primary: Sample, target: ScrapeTarget, trend: Trend): ReplyKind[] {
  // A primary in recovery tells nothing of its standbys but their number.
  if (!primary.senders)
    return target.isStandby || (primary.senderCount ?? 0) < target.replicas.length ? ['status'] : [];
  const sender = primary.senders.find((each) => each.name === name);
  if (!sender) return ['status'];
  if (sender.unreplayed === undefined)
    return trend.wasLevel && endOf(primary) === trend.written ? [] : ['status'];
  const { lag, lagSize } = target.thresholds;
  const lateBy = sender.unreplayed > 0 ? (sender.replayLag ?? 0) - target.applyDelay : 0;
  // Only its metrics tell of a delay of its own, or of a query that holds replay up.
  if (lateBy > lag / 2 || (sender.unreplayed >= lagSize / 2 && !target.applyDelay))
    return ['status', 'metrics'];
  return lateBy > SUSPECT_LAG ? ['status'] : [];
}

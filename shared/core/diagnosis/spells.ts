// How rules read a log's activity, and which logs of ready pods are read.
import type { LogActivity, Spell } from '../model/log-activity.ts';
import type { Pod } from '../model/objects.ts';
import { conditionOf, containersOf, isReady } from '../model/pods.ts';
import { TOPICS, type Topic } from '../logs/topics.ts';
import { instant, MINUTE } from '../text/time.ts';
import type { Database } from './database.ts';
import { isPlugin, logOf } from './evidence.ts';
import type { LogRequest, RuleResult } from './rule.ts';

type LogName = Pick<LogRequest, 'pod' | 'container'>;

/** Between two steps of replay there may be a slow download, or a long restartpoint. */
export const PROGRESS_LASTS = 15 * MINUTE;

/** The log of a pod's main container while the pod is ready, and so has no failure to explain. */
export function readyLogOf(pod: Pod | undefined, database: Database): LogRequest | undefined {
  if (!pod || !isReady(pod)) return undefined;
  const running = containersOf(pod).filter(({ state }) => state?.running);
  const container =
    running.find(({ name }) => name === database.container) ??
    running.find(({ name }) => /bouncer|pooler/.test(name));
  if (!container) return undefined;
  // What the last read showed is forgotten with a new spec, since a busy log may not show that it was mended.
  const run = [pod.metadata.uid, container.restartCount, database.snapshot.resource.metadata.generation];
  return { ...logOf(pod, container, true), run: run.join('/'), isReady: true };
}

export function readyLogs(database: Database): LogRequest[] {
  const { snapshot, serving, instances, deleting } = database;
  if (!snapshot.isThorough || !serving || deleting) return [];
  const pods = [...instances.flatMap(({ pod, fenced }) => (fenced ? [] : [pod])), ...snapshot.poolerPods];
  return [...pods.flatMap((pod) => readyLogOf(pod, database) ?? []), ...restorerLogs(database)];
}

/** A replica cluster's primary may follow through a plugin, which logs its failures in its own sidecar. */
export function restorerLogs(database: Database): LogRequest[] {
  const { pod } = database.instances.find(({ isPrimary }) => isPrimary) ?? {};
  const own = database.isStandby ? readyLogOf(pod, database) : undefined;
  if (!pod || !own) return [];
  return containersOf(pod)
    .filter((container) => container.state?.running && isPlugin(container, database))
    .map(({ name }) => ({ ...own, container: name }));
}

export function activityOf(
  { snapshot, now }: Database,
  log: LogName,
): (LogActivity & { ahead: number }) | undefined {
  const { activity } =
    snapshot.logs.find(({ pod, container }) => pod === log.pod && container === log.container) ?? {};
  // A node's clock may be ahead, and a dump's log may be newer than its objects.
  return activity && { ...activity, ahead: Math.max(0, activity.endsAt - now) };
}

export interface Ongoing extends Pick<RuleResult, 'since' | 'seenUntil' | 'evidence'> {
  line: string;
  count: number;
}

/** Trouble that a log still shows. What it showed before `from` had another cause. */
export function ongoing(database: Database, log: LogName, topic: Topic, from = 0): Ongoing | undefined {
  const activity = activityOf(database, log);
  const spell = activity?.spells.find((each) => each.topic === topic);
  if (!activity || !spell || spell.last < from) return undefined;
  const { readAt = database.now, ahead } = activity;
  if (readAt + ahead - spell.last > silenceThatEnds(spell, topic)) return undefined;
  const { gap, leastSigns = 1 } = TOPICS[topic];
  const lastedUntil = spell.count < leastSigns ? spell.first : spell.last;
  return {
    line: spell.text,
    count: spell.count,
    evidence: [{ source: `Log of ${log.pod}/${log.container}`, text: spell.text }],
    since: Math.max(spell.first, from) - ahead,
    seenUntil: gap === Infinity ? undefined : lastedUntil - ahead,
  };
}

/** Retries may come ever more slowly, but each wait is at most twice the last. */
function silenceThatEnds({ pause }: Spell, topic: Topic): number {
  const { gap, isLasting } = TOPICS[topic];
  return isLasting ? gap : Math.min(gap, 2 * pause + 2 * MINUTE);
}

/** The last step of work that a log shows, and for how long it has been seen to show no other. */
export function progressOf(
  database: Database,
  log: LogName | undefined,
): { time: number; text: string; idleFor: number } | undefined {
  const activity = log && activityOf(database, log);
  if (!activity?.progress) return undefined;
  const time = activity.progress.time - activity.ahead;
  return { time, text: activity.progress.text, idleFor: (activity.readAt ?? database.now) - time };
}

/** Until then, replicas and poolers had no primary to reach. */
export function servingSince({ instances }: Database): number {
  const pod = instances.find(({ isPrimary }) => isPrimary)?.pod;
  return pod ? instant(conditionOf(pod, 'Ready')?.lastTransitionTime) : 0;
}

/** What every finding has that rests on a ready pod's log alone. */
export function fromReadyLog(
  { pod, container }: LogName,
  { since, seenUntil, evidence }: Ongoing,
): Pick<RuleResult, 'object' | 'since' | 'seenUntil' | 'evidence' | 'background' | 'readyLog'> {
  const object = { kind: 'Pod', name: pod };
  return { object, since, seenUntil, evidence, background: true, readyLog: { pod, container } };
}

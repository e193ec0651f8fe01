import type { Cause } from '../model/causes.ts';
import type { Evidence } from '../model/diagnosis.ts';
import { isAbout, lastSeen } from '../model/kube-events.ts';
import type { ContainerStatus, Exit, KubeEvent, Metadata, Pod } from '../model/objects.ts';
import {
  containersOf,
  createdAt,
  hasEnded,
  lastActiveAt,
  lastExit,
  specOf,
  unreadySince,
} from '../model/pods.ts';
import { OVERCOME, recognise } from '../logs/recognise.ts';
import type { Step } from '../logs/signatures/signature.ts';
import { instant } from '../text/time.ts';
import type { Database, Instance } from './database.ts';
import type { LogRequest } from './rule.ts';
import { quote } from './wording.ts';

/** Begins a piece of evidence that names a gap, and is followed by the reason. */
export const NOT_READ = 'not read, so the cause may be more specific: ';

/** Newest first. */
export function eventsAbout(
  { snapshot }: Database,
  kind: string,
  { metadata }: { metadata: Metadata },
  ...reasons: string[]
): KubeEvent[] {
  return snapshot.events.filter((event) => reasons.includes(event.reason) && isAbout(event, kind, metadata));
}

/** The pod that is now meant to start: the instance's own, or its Job's current attempt. */
export function startingPod({ pod, setup }: Instance): Pod | undefined {
  const candidate = pod ?? (setup?.state === 'unfinished' ? setup.attempts.at(-1) : undefined);
  return candidate && !hasEnded(candidate) && !candidate.metadata.deletionTimestamp ? candidate : undefined;
}

/** The log of the container's last finished run, or with `live` of the one in progress. */
export function logOf(pod: Pod, container: ContainerStatus, live = false): LogRequest {
  return {
    pod: pod.metadata.name,
    container: container.name,
    previous: !live && !container.state?.terminated,
    run: `${pod.metadata.uid}/${live ? 'live' : (lastExit(container)?.finishedAt ?? container.restartCount)}`,
    live,
  };
}

/** The log that tells of the container's trouble: the run in progress, or else the last. */
export function currentLogOf(pod: Pod, container: ContainerStatus, from: number): LogRequest {
  return container.state?.running ? { ...logOf(pod, container, true), from } : logOf(pod, container);
}

/** A plugin archives and restores in a sidecar, and its errors may show only there. */
export function isPlugin({ name }: ContainerStatus, { pluginPrefix }: Database): boolean {
  return pluginPrefix !== undefined && name.startsWith(pluginPrefix);
}

export interface Explanation {
  /** Absent when nothing recognises the failure. */
  known?: { cause: Cause; meaning: string; advice?: string };
  evidence: Evidence[];
  /** Says that the log could not be read. It belongs after all other evidence. */
  gaps: Evidence[];
  logs: LogRequest[];
}

/** Quotes the first of these logs that matches a signature. If none does, quotes the last line of the first that has one. */
export function explainLogs(database: Database, logs: LogRequest[], ...steps: Step[]): Explanation {
  const read = logs.map((request) => {
    const log = database.snapshot.logs.find(
      ({ pod, container }) => pod === request.pod && container === request.container,
    );
    const match = steps.map((during) => recognise(log?.lines ?? [], during, database.logs)).find(Boolean);
    const source = `Log of ${request.pod}/${request.container}`;
    return {
      source,
      known: match?.signature,
      text: match?.line ?? log?.lines.findLast((line) => !line.startsWith(OVERCOME)),
      unread: log?.unread,
    };
  });
  const best = read.find(({ known }) => known) ?? read.find(({ text }) => text);
  const gap = best?.known ? undefined : read.find(({ unread }) => unread);
  return {
    known: best?.known,
    evidence: best?.text ? [{ source: best.source, text: best.text }] : [],
    gaps: gap ? [{ source: gap.source, text: `${NOT_READ}${gap.unread ?? ''}` }] : [],
    logs,
  };
}

/** Why a container ended: by how it exited where that is telling, otherwise by its log. */
export function explainExit(
  database: Database,
  { pod, container, exit }: { pod: Pod; container: ContainerStatus; exit: Exit },
  during: Step,
): Explanation {
  const plugins =
    during === 'run'
      ? []
      : containersOf(pod).filter((other) => other !== container && isPlugin(other, database));
  const fromLog = explainLogs(
    database,
    [logOf(pod, container), ...plugins.map((plugin) => currentLogOf(pod, plugin, 0))],
    during,
  );
  const status = {
    source: `Container ${container.name} of Pod/${pod.metadata.name}`,
    text: `exited with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}${exit.message ? `: ${exit.message}` : ''}`,
  };
  if (exit.reason === 'OOMKilled') {
    const limit = specOf(pod, container.name)?.resources?.limits?.memory;
    const meaning = limit
      ? `was killed for exceeding its memory limit of ${limit}`
      : 'was killed when its node ran out of memory';
    return { known: { cause: 'OutOfMemory', meaning }, evidence: [status], gaps: [], logs: [] };
  }
  const evidence = [...fromLog.evidence, status];
  const byCode = container.name === database.container && database.exitCodes?.[exit.exitCode];
  if (byCode) return { ...fromLog, known: byCode, evidence, gaps: [] };
  // A container that could not be started has no log, and the runtime says why.
  const byRuntime = !fromLog.known && recognise([exit.message ?? ''], during, database.logs)?.signature;
  return byRuntime
    ? { ...fromLog, known: byRuntime, evidence: [status], gaps: [] }
    : { ...fromLog, evidence };
}

/** The operator's last error about this database, unless it is from before `since`. */
export function fromOperatorLog(
  { snapshot }: Database,
  since: number,
): Pick<Explanation, 'evidence' | 'gaps'> {
  const { lines = [], unread } = snapshot.operatorLog ?? {};
  const line = lines.findLast(({ time }) => instant(time) >= since);
  const source = "The operator's log";
  return {
    evidence: line ? [{ source, text: line.text }] : [],
    gaps: unread && !line ? [{ source, text: `${NOT_READ}${unread}` }] : [],
  };
}

/** Whatever kept the operator from creating an object before this moment is over. */
export function lastCreatedAt({
  snapshot: { resource, pods, jobs, claims, statefulSets },
}: Database): number {
  return Math.max(...[resource, ...pods, ...jobs, ...claims, ...statefulSets].map(createdAt));
}

/** Warnings since the pod last changed, other than about scheduling, for which its condition speaks. */
export function warningsAbout(pod: Pod, { snapshot }: Database): Evidence[] {
  return snapshot.events
    .filter(
      (event) =>
        isAbout(event, 'Pod', pod.metadata) &&
        event.type === 'Warning' &&
        event.reason !== 'FailedScheduling',
    )
    .filter((event) => lastSeen(event) >= Math.max(unreadySince(pod), lastActiveAt(pod)))
    .slice(0, 2)
    .map(quote);
}

export function unreadFieldsOf({ snapshot, ref }: Database): Evidence[] {
  return (snapshot.resource.unreadFields ?? []).map(({ path, reason }) => ({
    source: `Field ${path} of ${ref.kind}/${ref.name}`,
    text: `${NOT_READ}${reason}`,
  }));
}

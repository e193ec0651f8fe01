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
import { BUS_ERROR, WRONG_PROCESSOR } from '../logs/signatures/host.ts';
import { BAD_SYSTEM_CALL, NOT_EXECUTABLE, NOT_IN_IMAGE, NOT_STARTED } from '../logs/signatures/runtime.ts';
import type { Signature, Step } from '../logs/signatures/signature.ts';
import { directness, isSameError } from '../logs/weight.ts';
import { instant } from '../text/time.ts';
import type { Database, Instance, Known } from './database.ts';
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
  known?: Known & Pick<Signature, 'meaning' | 'vague'>;
  evidence: Evidence[];
  /** Other errors in the quoted log, such as the one that led up to it. */
  related?: Evidence[];
  /** Says that the log could not be read. It belongs after all other evidence. */
  gaps: Evidence[];
  logs: LogRequest[];
}

/**
 * Quotes the log whose signature comes first, as a cause does before what it brings about. If none knows more than the
 * step that failed, quotes the last line that is a program's own rather than its caller's.
 */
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
      place: match ? database.logs.signatures.indexOf(match.signature) : 0,
      text: match?.line ?? log?.lines.findLast((line) => !line.startsWith(OVERCOME)),
      lines: log?.lines ?? [],
      unread: log?.unread,
    };
  });
  const [first] = read.filter(({ known }) => known).sort((a, b) => a.place - b.place);
  const known = first?.known;
  const best =
    known && !known.vague
      ? first
      : (read.find(({ text }) => text && directness(text) === 'program') ??
        first ??
        read.find(({ text }) => text));
  const gap = known ? undefined : read.find(({ unread }) => unread);
  return {
    known: known && { ...known, line: best?.text },
    evidence: best?.text ? [{ source: best.source, text: best.text }] : [],
    related: best && relatedTo(best),
    gaps: gap ? [{ source: gap.source, text: `${NOT_READ}${gap.unread ?? ''}` }] : [],
    logs,
  };
}

const RELATED_LINES = 2;

function relatedTo({
  source,
  text = '',
  lines,
}: {
  source: string;
  text?: string;
  lines: string[];
}): Evidence[] {
  return lines
    .filter((line) => !line.startsWith(OVERCOME) && !isSameError(line, text))
    .slice(-RELATED_LINES)
    .map((line) => ({ source, text: line }));
}

/** The words of a server, or of its manager, that a plugin has let down. */
const BLAMES_PLUGIN = /rpc error|could not restore file|restore_command|WAL files are archived/;

export function explainWithPlugins(
  database: Database,
  own: LogRequest,
  plugins: LogRequest[],
  during: Step,
): Explanation {
  const logs = [own, ...plugins];
  if (during !== 'run') return explainLogs(database, logs, during);
  // A server runs on while its plugin fails, so the plugin's log counts only if the server's own points to it.
  const alone = { ...explainLogs(database, [own], during), logs };
  const said = [...alone.evidence, ...(alone.related ?? [])];
  if ((alone.known && !alone.known.vague) || !said.some(({ text }) => BLAMES_PLUGIN.test(text))) return alone;
  const { known, evidence } = explainLogs(database, plugins, 'archive');
  return known ? { known, evidence: [...evidence, ...alone.evidence], gaps: [], logs } : alone;
}

/** A shell's two codes for a program that it cannot run, and 128 plus SIGILL, SIGBUS and SIGSYS. */
const EXIT_CODES: Partial<Record<number, Explanation['known']>> = {
  126: NOT_EXECUTABLE,
  127: NOT_IN_IMAGE,
  132: WRONG_PROCESSOR,
  135: BUS_ERROR,
  159: BAD_SYSTEM_CALL,
};

interface Ended {
  pod: Pod;
  container: ContainerStatus;
  exit: Exit;
}

function statusOf({ pod, container, exit }: Ended): Evidence {
  return {
    source: `Container ${container.name} of Pod/${pod.metadata.name}`,
    text: `exited with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}${exit.message ? `: ${exit.message}` : ''}`,
  };
}

function outOfMemory(ended: Ended, who: string): Explanation {
  const limit = specOf(ended.pod, ended.container.name)?.resources?.limits?.memory;
  const why = limit ? `for exceeding its memory limit of ${limit}` : 'when its node ran out of memory';
  return {
    known: { cause: 'OutOfMemory', meaning: `${who} killed ${why}` },
    evidence: [statusOf(ended)],
    gaps: [],
    logs: [],
  };
}

/** Why a container ended: by how it exited where that is telling, otherwise by its log. */
export function explainExit(database: Database, ended: Ended, during: Step): Explanation {
  const { pod, container, exit } = ended;
  if (exit.reason === 'OOMKilled') return outOfMemory(ended, 'was');
  const plugins = containersOf(pod).filter((other) => other !== container && isPlugin(other, database));
  const fromLog = explainWithPlugins(
    database,
    logOf(pod, container),
    plugins.map((plugin) => currentLogOf(pod, plugin, during === 'run' ? instant(exit.startedAt) : 0)),
    during,
  );
  const status = statusOf(ended);
  const evidence = [...fromLog.evidence, status, ...(fromLog.related ?? [])];
  const byCode = container.name === database.container && database.exitCodes?.[exit.exitCode];
  if (byCode) return { ...fromLog, known: byCode, evidence, gaps: [] };

  // A restore runs in the plugin's sidecar, and the Job's own container only sees it vanish.
  for (const plugin of during === 'run' ? [] : plugins) {
    const killed = lastExit(plugin);
    if (killed?.reason === 'OOMKilled')
      return outOfMemory({ pod, container: plugin, exit: killed }, `had its sidecar ${plugin.name}`);
  }
  // A container that could not be started has no log, and the runtime says why.
  const neverRan = /^(?:StartError|ContainerCannotRun)$/.test(exit.reason ?? '');
  if (fromLog.known && !neverRan) return { ...fromLog, evidence };
  const byRuntime =
    recognise([exit.message ?? ''], during, database.logs)?.signature ?? (neverRan ? NOT_STARTED : undefined);
  if (byRuntime)
    return { ...fromLog, known: { ...byRuntime, line: status.text }, evidence: [status], gaps: [] };
  return { ...fromLog, known: EXIT_CODES[exit.exitCode], evidence };
}

/** The operator's last error about this database, unless it is from before `since`. */
export function fromOperatorLog(
  { snapshot }: Database,
  since: number,
): Pick<Explanation, 'evidence' | 'gaps'> {
  const { lines = [], unread } = snapshot.operatorLog ?? {};
  const line = lines.findLast(({ time, about }) => !about && instant(time) >= since);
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

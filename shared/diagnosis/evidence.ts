import type { Cause, Evidence } from '../contracts/diagnosis.ts';
import type { ContainerStatus, Exit, KubeEvent, Metadata, Pod } from '../contracts/objects.ts';
import { recognise } from '../logs/signatures.ts';
import type { Database, Instance, Purpose } from '../operators/model.ts';
import { isAbout } from '../snapshot/events.ts';
import { hasEnded, lastExit, specOf } from '../snapshot/pods.ts';
import type { LogRequest } from './suspicion.ts';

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

export interface Explanation {
  /** Absent when nothing recognises the failure. */
  known?: { cause: Cause; meaning: string };
  evidence: Evidence[];
  /** Says that the log could not be read. It belongs after all other evidence. */
  gaps: Evidence[];
}

export function explainLog(
  { snapshot }: Database,
  request: LogRequest,
  during: Purpose | 'run',
): Explanation {
  const log = snapshot.logs.find(
    ({ pod, container }) => pod === request.pod && container === request.container,
  );
  const source = `Log of ${request.pod}/${request.container}`;
  const match = recognise(log?.lines ?? [], during);
  const text = match?.line ?? log?.lines.at(-1);
  return {
    known: match?.signature,
    evidence: text ? [{ source, text }] : [],
    gaps: log?.unread ? [{ source, text: `not read, so the cause may be more specific: ${log.unread}` }] : [],
  };
}

/** The instance manager exits with this when the WAL volume is full. */
const EXIT_NO_WAL_SPACE = 4;

/** Why a container ended: by how it exited where that is telling, otherwise by its log. */
export function explainExit(
  database: Database,
  { pod, container, exit }: { pod: Pod; container: ContainerStatus; exit: Exit },
  during: Purpose | 'run',
): Explanation {
  const fromLog = explainLog(database, logOf(pod, container), during);
  const status = {
    source: `Container ${container.name} of Pod/${pod.metadata.name}`,
    text: `exited with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}${exit.message ? `: ${exit.message}` : ''}`,
  };
  if (exit.reason === 'OOMKilled') {
    const limit = specOf(pod, container.name)?.resources?.limits?.memory;
    const meaning = limit
      ? `was killed for exceeding its memory limit of ${limit}`
      : 'was killed when its node ran out of memory';
    return { known: { cause: 'OutOfMemory', meaning }, evidence: [status], gaps: [] };
  }
  const evidence = [...fromLog.evidence, status];
  if (exit.exitCode === EXIT_NO_WAL_SPACE && container.name === database.container) {
    return { known: { cause: 'DiskFull', meaning: 'has no disk space left for WAL' }, evidence, gaps: [] };
  }
  return { ...fromLog, evidence };
}

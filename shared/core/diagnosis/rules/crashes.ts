import { CAUSES, type Cause } from '../../model/causes.ts';
import type { ContainerStatus, Exit, Pod } from '../../model/objects.ts';
import { containersOf, lastExit, specOf, unreadySince } from '../../model/pods.ts';
import { counted } from '../../text/plain.ts';
import { instant, MINUTE, SECOND } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import { explainExit, isPlugin, logOf, startingPod } from '../evidence.ts';
import type { InstanceRule } from '../rule.ts';
import { readLog, refTo } from '../wording.ts';

/** From this many restarts on, a container that keeps dying gets no grace. */
const RESTARTS_IN_A_LOOP = 3;
/** A run this long was not part of a loop. */
const STABLE_RUN = 5 * MINUTE;
/** Nobody asks for a restart this soon after a start. */
const FAILED_START = 15 * SECOND;
/** Exit codes from here on mean that a signal ended the process. */
const SIGNALLED = 128;

export const crashing: InstanceRule = (instance, database) => {
  const pod = instance.pod ?? startingPod(instance);
  if (!pod || instance.ready || pod.metadata.deletionTimestamp) return undefined;
  // In a Job's pod only a sidecar is restarted, and while it fails the Job counts no failure.
  const crashed = containersOf(pod).filter(
    (container) => (instance.pod ?? container.restartCount > 0) && hasCrashed(container, pod, database.now),
  );
  // PostgreSQL does not start without its plugins, so a plugin that crashes comes first.
  const container =
    crashed.find((each) => isPlugin(each, database)) ??
    crashed.find(({ name }) => name === database.container) ??
    crashed[0];
  if (!container) return undefined;

  const exit = lastExit(container);
  const log = logOf(pod, container);
  const { known, evidence, gaps, logs } = exit
    ? explainExit(database, { pod, container, exit }, activityOf(container, instance, database))
    : { known: undefined, evidence: [], gaps: [], logs: [log] };
  const cause = known?.cause ?? (isPlugin(container, database) ? 'PluginUnavailable' : 'CrashLoop');
  const status = {
    source: `Status of Pod/${pod.metadata.name}`,
    text: exit
      ? `${container.name} has had ${counted(container.restartCount, 'restart')}`
      : `${container.name} is in CrashLoopBackOff`,
  };
  const who =
    container.name === database.container ? instance.name : `container ${container.name} of ${instance.name}`;
  return {
    cause,
    object: refTo('Pod', pod),
    what: `${who} ${known?.meaning ?? 'keeps crashing'}`,
    evidence: [...evidence, status, ...gaps],
    fix: [...adviceFor(known ?? { cause }, instance, database), readLog(database, log)],
    since: instance.roleless?.since ?? unreadySince(pod),
    grace: isLooping(container, exit) ? 0 : undefined,
    conclusive: exit && isConclusive(cause, exit),
    provisioning: !database.hasServed || instance.isNew,
    terminal: CAUSES[cause].terminal,
    logs,
  };
};

/** The log of a long run that was killed may hold an error that the server lived through, and will again. */
function isConclusive(cause: Cause, { startedAt, finishedAt, exitCode }: Exit): boolean {
  const { stopsEveryStart, terminal } = CAUSES[cause];
  const hasFailedToStart = instant(finishedAt) - instant(startedAt) < MINUTE;
  return Boolean(stopsEveryStart) && exitCode < SIGNALLED && (hasFailedToStart || Boolean(terminal));
}

function isBackingOff(container: ContainerStatus): boolean {
  return container.state?.waiting?.reason === 'CrashLoopBackOff';
}

function hasCrashed(container: ContainerStatus, pod: Pod, now: number): boolean {
  if (isBackingOff(container)) return true;
  const exit = lastExit(container);
  if (!exit || container.ready) return false;
  // A clean exit is a restart that someone asked for, or an init container that is done. But an instance manager also
  // exits with 0 when PostgreSQL refuses to start.
  if (exit.exitCode === 0 && isOneOff(container, pod)) return false;
  if (exit.exitCode === 0 && isLooping(container, exit)) return true;
  if (exit.exitCode === 0 && instant(exit.finishedAt) - instant(exit.startedAt) >= FAILED_START) return false;
  const running = container.state?.running;
  if (!running) return true;
  // A pod's status keeps the last exit for ever. It counts only if it made the pod unready, and the new run is young.
  const beganThisSpell = instant(exit.finishedAt) >= unreadySince(pod) - MINUTE;
  return beganThisSpell && (exit.reason === 'OOMKilled' || now - instant(running.startedAt) < STABLE_RUN);
}

function isLooping(container: ContainerStatus, exit: Exit | undefined): boolean {
  const diedYoung = exit !== undefined && instant(exit.finishedAt) - instant(exit.startedAt) < STABLE_RUN;
  return container.restartCount >= RESTARTS_IN_A_LOOP && (isBackingOff(container) || diedYoung);
}

function isOneOff(container: ContainerStatus, pod: Pod): boolean {
  const isInit = pod.status.initContainerStatuses?.includes(container) ?? false;
  return isInit && specOf(pod, container.name)?.restartPolicy !== 'Always';
}

/** Newer operators prepare the data in an init container of the instance's own pod. */
function activityOf(
  container: ContainerStatus,
  { pod }: Instance,
  database: Database,
): Database['origin'] | 'run' {
  if (!pod || !isOneOff(container, pod)) return 'run';
  return database.hasServed ? 'clone' : database.origin;
}

const RELAPSE_WINDOW = 15 * MINUTE;

/** It comes up, serves for some minutes and is killed again, so it is never unready for long. */
export const killedAgainAndAgain: InstanceRule = (instance, database) => {
  const { pod } = instance;
  const container = pod && containersOf(pod).find(({ name }) => name === database.container);
  const exit = container && lastExit(container);
  if (!pod || !container || exit?.reason !== 'OOMKilled' || container.restartCount < RESTARTS_IN_A_LOOP)
    return undefined;
  const lasted = instant(exit.finishedAt) - instant(exit.startedAt);
  const until = instant(exit.finishedAt) + RELAPSE_WINDOW;
  if (lasted < MINUTE || lasted > RELAPSE_WINDOW || database.now >= until || pod.metadata.deletionTimestamp)
    return undefined;
  const { known, evidence } = explainExit(database, { pod, container, exit }, 'run');
  return {
    cause: 'OutOfMemory',
    object: refTo('Pod', pod),
    what: `${instance.name} ${known?.meaning ?? 'was killed'}, and not for the first time`,
    evidence,
    fix: adviceFor(known, instance, database),
    since: instant(exit.finishedAt),
    grace: 0,
    until,
  };
};

// For instances that are not ready when no other rule knows why.
import type { Fix } from '../../model/diagnosis.ts';
import type { Pod } from '../../model/objects.ts';
import { containersOf, lastActiveAt, runningContainer, unreadySince } from '../../model/pods.ts';
import { REPLAYING } from '../../logs/topics.ts';
import { HOUR, instant, MINUTE } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance, Setup } from '../database.ts';
import {
  currentLogOf,
  explainLogs,
  explainWithPlugins,
  isPlugin,
  startingPod,
  warningsAbout,
} from '../evidence.ts';
import type { InstanceRule, RuleResult } from '../rule.ts';
import { progressOf, PROGRESS_LASTS } from '../spells.ts';
import { afterEditing, onlyIf, step } from '../steps/spec.ts';
import { describe, kubectl, operatorSays, readLog, refTo } from '../wording.ts';
import { withBrokenStream } from './replication.ts';
import { awaitsArchive, COPY_LIMIT, setupHangs } from './setup.ts';
import { podMissing, stalled, START_ALLOWANCE } from './stalled.ts';

/** A replica, or a first start after a restore, may have much WAL to replay before it answers. */
const REPLAY_LIMIT = 15 * MINUTE;
/** pg_upgrade links files rather than copying them, and nothing serves while it runs. */
const UPGRADE_ALLOWANCE = HOUR;

export const unexplained: InstanceRule = (instance, database) => {
  const { pod, setup } = instance;
  if (instance.ready || database.snapshot.unread.pods) return undefined;
  const starting = startingPod(instance);
  if (setup && !pod && starting?.status.phase === 'Running')
    return setup.purpose === 'upgrade'
      ? upgradeRunsOn(setup, starting, database)
      : setupHangs(instance, starting, database);
  if (instance.preparing && pod?.status.phase === 'Pending') return setupHangs(instance, pod, database);
  if (pod && (pod.status.phase !== 'Pending' || (database.hasServed && !instance.isNew)))
    return notReady(instance, pod, database);
  if (!starting && instance.awaited.length === 0 && setup?.state !== 'unfinished') return undefined;
  // A major upgrade stops every instance for as long as its Job takes.
  if (
    !setup &&
    database.instances.some((other) => other.setup?.purpose === 'upgrade' && other.setup.state !== 'complete')
  )
    return undefined;
  return instance.isNew || setup?.state === 'unfinished' || !database.hasServed
    ? stalled(instance, database)
    : podMissing(instance, database);
};

function upgradeRunsOn({ job, container }: Setup, pod: Pod, database: Database): RuleResult {
  const { name } = job.metadata;
  return {
    cause: 'ProvisioningStalled',
    object: refTo('Job', job),
    what: `its major upgrade does not finish: Job ${name} is still running`,
    evidence: operatorSays(database),
    fix: [
      {
        risk: 'read',
        text: 'Change nothing while pg_upgrade runs, and delete neither the Job nor a volume. See how far it has come.',
        command: kubectl(database, `logs job/${name} -c ${container}`),
      },
    ],
    since: lastActiveAt(pod),
    allowance: UPGRADE_ALLOWANCE,
    routine: true,
  };
}

function notReady(instance: Instance, pod: Pod, database: Database): RuleResult | undefined {
  const { name, preparing, roleless } = instance;
  const container = runningContainer(pod, database.container);
  const isStopping = Boolean(pod.metadata.deletionTimestamp);
  const since = roleless?.since ?? unreadySince(pod);
  const log = container && !isStopping ? currentLogOf(pod, container, since - MINUTE) : undefined;
  // Between two attempts at its first start, a pod that sets itself up does not say that it is preparing.
  const isSettingUp = preparing || (roleless && !database.hasServed);
  const steps = isSettingUp ? [database.hasServed ? ('clone' as const) : database.origin] : [];
  const plugins = containersOf(pod)
    .filter((each) => isPlugin(each, database))
    .map((each) => currentLogOf(pod, each, since - MINUTE));
  const explanation =
    log && !isSettingUp
      ? explainWithPlugins(database, log, plugins, 'run')
      : explainLogs(database, log ? [log] : [], ...steps, 'run');
  const { evidence, related = [], gaps, logs } = explanation;
  // The pods' labels say whether there is a leader. A log line about that may be out of date.
  const progress = progressOf(database, log);
  // A replica that replays from the archive also fails to stream, until it has come near enough.
  const isRestoring = progress && REPLAYING.test(progress.text) && progress.idleFor < MINUTE;
  const isCatchingUp = explanation.known?.cause === 'WALUnavailable' && isRestoring;
  const known = explanation.known?.cause === 'NoLeader' || isCatchingUp ? undefined : explanation.known;
  if (!known && roleless && database.leaderlessSince !== undefined && !preparing) return undefined;

  if (!known && preparing && log && awaitsArchive(database, log, 'clone'))
    return setupHangs(instance, pod, database);

  const isReplaying =
    (container?.started === false || instance.replaying) &&
    (!instance.isPrimary || database.activity === 'Bootstrapping');
  const patience = preparing ? COPY_LIMIT : isReplaying ? REPLAY_LIMIT : undefined;
  const refusal = containersOf(pod).find(({ state }) => state?.waiting?.reason?.endsWith('Error'))?.state
    ?.waiting?.message;
  const status = {
    source: `Status of Pod/${name}`,
    text:
      roleless?.status ??
      `${isStopping ? 'terminating' : (pod.status.phase ?? 'Pending')} and not ready${refusal ? `: ${refusal}` : ''}`,
  };
  const result: RuleResult = {
    cause: known?.cause ?? 'InstancesNotReady',
    object: refTo('Pod', pod),
    what: `${name} ${known?.meaning ?? (isStopping ? 'does not finish stopping' : 'is not ready')}`,
    // The first piece goes into conditions, and an unrecognised line of a running log changes too often for that.
    evidence: known
      ? [...evidence, status, ...related]
      : [status, ...warningsAbout(pod, database), ...evidence, ...related, ...gaps],
    fix: [
      ...adviceFor(known, instance, database),
      log ? readLog(database, log) : describe(database, 'pod', name, 'See what the pod is waiting for.'),
      ...(known ? [] : unstick(instance, pod, database)),
    ],
    since: Math.max(since, instant(database.snapshot.witnessed.instructedAt)),
    stepLimit: known ? undefined : patience,
    notBefore: progress && !known ? progress.time + PROGRESS_LASTS : undefined,
    allowance: allowanceFor(pod, database),
    routine: preparing && !known,
    provisioning: !database.hasServed,
    logs,
  };
  return known || preparing || !log ? result : withBrokenStream(result, log, instance, database);
}

function unstick(instance: Instance, pod: Pod, database: Database): Fix[] {
  if (pod.metadata.deletionTimestamp)
    return [
      step(
        'change',
        'End what holds it: a client, the archiver, a finalizer or its node. Do not force the pod away while PostgreSQL may still write to its volume.',
      ),
    ];
  return [
    step('change', 'Mend what it waits for. Delete no volume.'),
    ...onlyIf('it makes no progress', afterEditing(instance, database)),
  ];
}

function allowanceFor(pod: Pod, database: Database): number {
  const isRestarting = database.activity === 'Restarting' || database.activity === 'Upgrading';
  if (pod.metadata.deletionTimestamp) return database.shutdownAllowance;
  if (pod.status.phase === 'Pending' && pod.spec.nodeName) return START_ALLOWANCE;
  return isRestarting ? database.shutdownAllowance : 0;
}

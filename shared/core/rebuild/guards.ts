// What must hold before a replica's volumes may be destroyed. The advice, the command and the function all use this table.
import { conditionOf, containersOf } from '../model/pods.ts';
import { homeNodesOf } from '../diagnosis/rules/nodes.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import { counted } from '../text/plain.ts';
import { formatDuration, instant, latest, SECOND } from '../text/time.ts';
import { dataClaimOf, isMendable, logLinesOf, positionsOf, type RebuildCandidate } from './candidate.ts';
import { operatorObjection } from './operator.ts';
import { uniqueDataObjection } from './unique-data.ts';

export interface Check {
  name: string;
  /** What holds if it passes. */
  claim: string;
  /** Why it does not pass. It goes into findings, so it holds no age. */
  objection?: string;
  /** When time alone removes the objection. */
  until?: number;
}

type Objection = string | false | undefined | { text: string; until: number };
export type Guard<Subject> = [name: string, claim: string, object: (subject: Subject) => Objection];

export function runGuards<Subject>(guards: Guard<Subject>[], subject: Subject): Check[] {
  return guards.map(([name, claim, object]) => {
    const found = object(subject) || undefined;
    return typeof found === 'object'
      ? { name, claim, objection: found.text, until: found.until }
      : { name, claim, objection: found };
  });
}

export function failing(checks: Check[]): Check[] {
  return checks.filter(({ objection }) => objection);
}

export function objections(checks: Check[]): string {
  return failing(checks)
    .map(({ objection }) => objection)
    .join('; ');
}

/** No guard reads these. */
const UNGUARDED_FIELDS = /^spec\.(?:affinity|resources)\./;

function readable({ database: { snapshot }, instance }: RebuildCandidate): Objection {
  const part = (['pods', 'claims', 'jobs'] as const).find((each) => snapshot.unread[each]);
  if (part) return `the ${part} could not be read`;
  const field = snapshot.resource.unreadFields?.find(({ path }) => !UNGUARDED_FIELDS.test(path));
  if (field) return `${field.path} of the Cluster could not be read`;
  const log = snapshot.logs.find(({ pod, unread }) => pod === instance.name && unread);
  return log && `the log of ${log.pod} could not be read`;
}

function replica(candidate: RebuildCandidate): Objection {
  const { status } = candidate.cluster;
  const { name, pod } = candidate.instance;
  if (name === status.currentPrimary) return `${name} is the primary`;
  if (name === status.targetPrimary) return `${name} is to become the primary`;
  const { labels } = pod?.metadata ?? {};
  const passesForPrimary =
    [labels?.['cnpg.io/instanceRole'], labels?.role].includes('primary') ||
    positionsOf(candidate).own?.inRecovery === false ||
    status.instancesReportedState?.[name]?.isPrimary;
  return passesForPrimary ? `${name} still passes for a primary` : undefined;
}

function waitFor(since: number, { settings, database }: RebuildCandidate, what: string): Objection {
  const until = since + settings.primaryStableFor;
  return (
    database.now < until && {
      text: `${what} less than ${formatDuration(settings.primaryStableFor)} ago`,
      until,
    }
  );
}

function noHandover(candidate: RebuildCandidate): Objection {
  const { status } = candidate.cluster;
  const isUnderWay =
    status.currentPrimary !== status.targetPrimary ||
    Boolean(status.currentPrimaryFailingSinceTimestamp) ||
    candidate.database.activity === 'Switchover' ||
    status.switchReplicaClusterStatus?.inProgress;
  if (isUnderWay) return 'a switchover or failover is under way';
  return waitFor(
    latest(status.currentPrimaryTimestamp, status.targetPrimaryTimestamp),
    candidate,
    'the primary changed',
  );
}

function primaryStable(candidate: RebuildCandidate): Objection {
  const { database, cluster, troubles } = candidate;
  const primary = database.instances.find(({ name }) => name === cluster.status.currentPrimary);
  const readyAt = primary?.pod && conditionOf(primary.pod, 'Ready')?.lastTransitionTime;
  if (!primary?.ready || !readyAt) return 'no primary is ready';
  if (positionsOf(candidate).primary?.inRecovery && !database.isStandby)
    return `${primary.name} is in recovery`;
  // A pod's readiness outlasts its node for a while.
  const { nodes, unread } = database.snapshot;
  const nodeName = primary.pod?.spec.nodeName;
  const node = nodes.find(({ metadata }) => metadata.name === nodeName);
  if (node ? conditionOf(node, 'Ready')?.status !== 'True' : nodeName && !unread.nodes)
    return `the node of ${primary.name} is ${node ? 'not ready' : 'gone'}`;
  const trouble = troubles.find(({ instance }) => instance === primary);
  if (trouble) return `${primary.name} has trouble of its own (${trouble.cause})`;
  return waitFor(instant(readyAt), candidate, `${primary.name} became ready`);
}

function quorum(candidate: RebuildCandidate): Objection {
  const {
    cluster: { spec },
    database,
    instance,
  } = candidate;
  const { followers } = positionsOf(candidate).primary ?? {};
  const { synchronous } = spec.postgresql ?? {};
  const needed = Math.max(
    spec.minSyncReplicas ?? 0,
    synchronous && synchronous.dataDurability !== 'preferred' ? (synchronous.number ?? 1) : 0,
  );
  const left = database.instances.filter(
    (other) =>
      other !== instance && other.ready && !other.isPrimary && (followers?.includes(other.name) ?? true),
  );
  return (
    left.length < needed &&
    `commits need ${counted(needed, 'synchronous replica')}, and ${left.length} would be left`
  );
}

/** A crashing container runs for a moment each time. One that lasts longer may have been mended. */
const BRIEF_RUN = 30 * SECOND;

function mendable(candidate: RebuildCandidate): Objection {
  const { trouble, instance, database } = candidate;
  const { name, pod, ready } = instance;
  if (positionsOf(candidate).primary?.followers?.includes(name)) return `${name} streams from the primary`;
  if (ready) return !(trouble?.readyLog && isMendable(trouble)) && `${name} is ready`;
  if (!pod) return `${name} has no pod`;
  if (!trouble) return `nothing is known to be wrong with ${name}`;
  if (!isMendable(trouble)) return `a fresh copy does not mend ${trouble.cause}`;
  if (trouble.cause === 'NodeLost') {
    const { nodes, unread } = database.snapshot;
    const isGone = (home: string): boolean =>
      !unread.nodes && !nodes.some(({ metadata }) => metadata.name === home);
    const lost = homeNodesOf(instance).filter(isGone);
    if (lost.length === 0) return `the volume of ${name} may come back with its node`;
    // That a volume is local is only a guess from its driver's name.
    const isTied = pod.spec.nodeName
      ? lost.includes(pod.spec.nodeName)
      : /volume node affinity|PersistentVolume's node affinity/.test(
          conditionOf(pod, 'PodScheduled')?.message ?? '',
        );
    return !isTied && `the volume of ${name} may be usable on another node`;
  }
  const running = containersOf(pod).find((each) => each.name === database.container)?.state?.running;
  const isJudgedByThisRun = trouble.logs?.some(({ live }) => live);
  return running && !isJudgedByThisRun && database.now - instant(running.startedAt) > BRIEF_RUN
    ? `${name} has started again, and may come up`
    : undefined;
}

function noRecurrence(candidate: RebuildCandidate): Objection {
  const mentions = logLinesOf(candidate)
    .join('\n')
    .matchAll(/(?:requested|new|recovery|target) timeline (\d{1,10})/g);
  const wanted = Math.max(0, ...[...mentions].map(([, timeline]) => Number(timeline)));
  const { timelineID } = candidate.cluster.status;
  if (wanted <= (timelineID ?? 0)) return undefined;
  return timelineID
    ? `it asks for timeline ${wanted} and the primary is on ${timelineID}, so a copy would find the same stray history in the WAL archive`
    : `it asks for timeline ${wanted}, and the primary's is not known`;
}

function lasted({ trouble, brokenSince, settings, database }: RebuildCandidate): Objection {
  const until = Math.max(brokenSince + settings.after, trouble?.dueAt ?? 0);
  return (
    trouble &&
    database.now < until && {
      text: `the trouble has not yet lasted ${formatDuration(settings.after)}`,
      until,
    }
  );
}

function ownsVolume({ instance }: RebuildCandidate): Objection {
  const isWhole = dataClaimOf(instance)?.status.phase === 'Bound' && instance.unfinishedClaims.length === 0;
  return !isWhole && `${instance.name} has no finished, bound data volume`;
}

function atRest({ cluster, database }: RebuildCandidate): Objection {
  const { annotations } = cluster.metadata;
  const isIgnored = [cluster, ...database.snapshot.namespaces].some(
    ({ metadata }) => metadata.annotations?.['pgwhy.io/ignore'] === 'true',
  );
  const states = {
    'being deleted': database.deleting,
    hibernated: annotations?.['cnpg.io/hibernation'] === 'on',
    fenced: !/^\s*(?:\[\s*\])?\s*$/.test(annotations?.['cnpg.io/fencedInstances'] ?? ''),
    'being upgraded or restarted': database.activity === 'Upgrading' || database.activity === 'Restarting',
    'not being reconciled': database.operator.suspended,
    'in a node maintenance window': database.nodeMaintenance,
    'to be ignored by pgwhy': isIgnored,
  };
  const [state] = Object.entries(states).find(([, holds]) => holds) ?? [];
  return state && `the cluster is ${state}`;
}

/** The operator makes no replacement until all the others are ready. */
function othersWell({ database: { instances, wanted }, instance }: RebuildCandidate): Objection {
  const broken = instances.find((other) => other !== instance && !other.isPrimary && !other.ready);
  if (broken) return `${broken.name} is not ready either, and the operator would recreate neither`;
  return (
    instances.length !== wanted &&
    `the cluster has ${counted(instances.length, 'instance')} and should have ${wanted}`
  );
}

function unclaimed({ database }: RebuildCandidate): Objection {
  const taken = database.instances.find(({ pod }) => {
    const annotations = pod?.metadata.annotations;
    return annotations?.[ANNOTATIONS.unrecoverable] !== undefined && !annotations[ANNOTATIONS.marker];
  });
  return taken && `someone has already put ${ANNOTATIONS.unrecoverable} on ${taken.name}`;
}

export const GUARDS: Guard<RebuildCandidate>[] = [
  ['readable', 'Everything could be read', readable],
  ['replica', 'It is a replica', replica],
  ['no-handover', 'No change of primary is under way or just over', noHandover],
  ['primary-stable', 'The primary has been ready for a while', primaryStable],
  ['quorum', 'Synchronous replication keeps its quorum', quorum],
  ['mendable', 'A fresh copy mends its trouble', mendable],
  ['no-recurrence', 'The copy would not meet the same trouble', noRecurrence],
  ['no-unique-data', 'It holds no commit that the primary lacks', uniqueDataObjection],
  ['lasted', 'The trouble has lasted', lasted],
  ['volume', 'It has a volume to replace', ownsVolume],
  ['at-rest', 'The cluster is not paused, changing or being deleted', atRest],
  ['others-well', 'The other replicas are ready', othersWell],
  ['unclaimed', 'Nobody else has asked the operator', unclaimed],
  ['operator', 'This operator will act in this state', operatorObjection],
];

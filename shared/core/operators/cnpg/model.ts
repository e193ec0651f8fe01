import type { Pod } from '../../model/objects.ts';
import { conditionOf, createdAt, deletionBeganAt, isReady, lastActiveAt } from '../../model/pods.ts';
import type { Part, DatabaseObjects } from '../../model/snapshot.ts';
import type { Activity, Database, DatabaseFacts, Instance } from '../../diagnosis/database.ts';
import { instant, latest, SECOND } from '../../text/time.ts';
import { withAwaited } from './awaited.ts';
import { findInstances, instancePods } from './instances.ts';
import { isFenced, isHibernated, isStandby, isSuspended, transitionOf } from './intent.ts';
import { activities, causeOfPhase, HEALTHY_PHASE, PHASE_MEANINGS, UNRECOVERABLE_PHASE } from './phases.ts';
import { refine } from './reconciler-errors.ts';
import { safeguardsOf } from './safeguards.ts';
import type { CnpgCluster, CnpgSnapshot } from './schemas.ts';

const DEFAULT_SMART_SHUTDOWN_SECONDS = 180;

export function model(snapshot: CnpgSnapshot): DatabaseFacts {
  const cluster = snapshot.resource;
  const { spec, status } = cluster;
  const pods = instancePods(snapshot);
  const primary = status.currentPrimary || pods.find(isLabelledPrimary)?.metadata.name;
  const serving = !snapshot.unread.pods && isReady(pods.find((pod) => pod.metadata.name === primary));
  const hasServed = serving || Boolean(status.currentPrimary) || status.phase === HEALTHY_PHASE;
  const instances = withAwaited(
    snapshot,
    findInstances(snapshot, primary ?? (status.targetPrimary || undefined)),
    hasServed,
  );
  const movedAt = progressedAt(snapshot, instances);
  const switchover = switchoverOf(cluster, movedAt);

  return {
    isStandby: isStandby(cluster),

    origin: originOf(cluster),
    wanted: spec.instances,
    instances,
    hasServed,
    serving,

    pause: isHibernated(cluster, pods)
      ? 'Hibernated'
      : isFenced(cluster, primary ?? '*')
        ? 'Fenced'
        : undefined,
    activity: switchover ? 'Switchover' : activityOf(cluster, instances, hasServed),
    switchover,
    shutdownAllowance: (spec.smartShutdownTimeout ?? DEFAULT_SMART_SHUTDOWN_SECONDS) * SECOND,
    nodeMaintenance: spec.nodeMaintenanceWindow?.inProgress ?? false,
    progressedAt: movedAt,
    transition: transitionOf(snapshot, instances, movedAt),
    ...safeguardsOf(cluster),
    operator: {
      phase: status.phase || undefined,
      claimsHealthy: status.phase === HEALTHY_PHASE,
      suspended: isSuspended(cluster),
      error: refine(errorOf(snapshot), snapshot),
      doesFailover: true,
    },
  };
}

function originOf({ spec: { bootstrap } }: CnpgCluster): Database['origin'] {
  if (bootstrap?.recovery) return 'restore';
  if (bootstrap?.pg_basebackup) return 'clone';
  return bootstrap?.initdb?.import ? 'import' : 'create';
}

function isLabelledPrimary({ metadata: { labels } }: Pod): boolean {
  return (labels?.['cnpg.io/instanceRole'] ?? labels?.role) === 'primary';
}

function switchoverOf({ status }: CnpgCluster, movedAt: number): Database['switchover'] {
  const { currentPrimary: from, targetPrimary: to } = status;
  if (!from || !to || from === to) return undefined;
  return {
    from,
    to: to === 'pending' ? undefined : to,
    since: instant(status.targetPrimaryTimestamp) || movedAt,
    isPlanned: status.phase === 'Switchover in progress',
  };
}

function activityOf(
  { status }: CnpgCluster,
  instances: Instance[],
  hasServed: boolean,
): Activity | undefined {
  // The first primary names itself a moment before it is ready, while the Job that made it is still there.
  const isFirstStart = instances.some(
    ({ isPrimary, setup, pod }) => isPrimary && setup && setup.purpose !== 'upgrade' && !isReady(pod),
  );
  const named = activities.get(status.phase ?? '');
  return hasServed ? (named ?? (isFirstStart ? 'Bootstrapping' : undefined)) : 'Bootstrapping';
}

function errorOf({ resource: cluster, witnessed }: CnpgSnapshot): Database['operator']['error'] {
  const text = [cluster.status.phase, cluster.status.phaseReason].filter(Boolean).join(': ');
  const cause = causeOfPhase(text);
  // Ready does not move between two phases that are both unhealthy.
  const since = latest(
    witnessed.phaseChangedAt,
    cluster.metadata.creationTimestamp,
    conditionOf(cluster, 'Ready')?.lastTransitionTime,
  );
  const follows = UNRECOVERABLE_PHASE.test(text) ? 'primary' : undefined;
  return (
    cause && {
      cause,
      source: `Phase of Cluster/${cluster.metadata.name}`,
      text,
      since,
      follows,
      explain: PHASE_MEANINGS[cause],
    }
  );
}

function progressedAt({ resource: cluster, witnessed }: CnpgSnapshot, instances: Instance[]): number {
  const moments = instances.flatMap(({ pod, setup, claims }) => [
    ...claims.map(createdAt),
    ...(setup
      ? [createdAt(setup.job), instant(setup.job.status.completionTime), ...setup.attempts.map(lastActiveAt)]
      : []),
    ...(pod ? [createdAt(pod), deletionBeganAt(pod) ?? 0] : []),
    pod && isReady(pod) ? instant(conditionOf(pod, 'Ready')?.lastTransitionTime) : 0,
  ]);
  return Math.max(
    latest(
      cluster.metadata.creationTimestamp,
      cluster.editedAt,
      cluster.status.currentPrimaryTimestamp,
      cluster.status.targetPrimaryTimestamp,
      conditionOf(cluster, 'Ready')?.lastTransitionTime,
      witnessed.movedAt,
      witnessed.instructedAt,
    ),
    ...moments,
  );
}

/** The operator and the Job controller both leave out a count that is zero. */
export function showsNone(part: Part, { resource: cluster, jobs }: DatabaseObjects<CnpgSnapshot>): boolean {
  const { metadata, status } = cluster;
  // A manifest that was never applied has no counts to leave out, and a suspended operator's are frozen.
  if ((!metadata.creationTimestamp && !status.phase) || isSuspended(cluster)) return false;
  switch (part) {
    case 'jobs':
      return !status.jobCount;
    case 'claims':
      return !status.pvcCount && !status.instances;
    case 'pods':
      return (
        !status.readyInstances &&
        Object.values(status.instancesStatus ?? {}).every((names) => !names?.length) &&
        jobs.length >= (status.jobCount ?? 0) &&
        jobs.every((job) => !job.status.active)
      );
    default:
      return false;
  }
}

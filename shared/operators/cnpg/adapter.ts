import type { CnpgCluster } from '../../contracts/cnpg.ts';
import type { Pod } from '../../contracts/objects.ts';
import type { Part, Picture, SnapshotOf } from '../../contracts/snapshot.ts';
import { isBeingDeleted } from '../../snapshot/deletion.ts';
import { typeOf } from '../../snapshot/parts.ts';
import { conditionOf, createdAt, deletionBeganAt, isReady, lastActiveAt } from '../../snapshot/pods.ts';
import { instant, latest, SECOND } from '../../text/time.ts';
import type { Activity, Adapter, Database, Instance, Vocabulary } from '../model.ts';
import { withAwaited } from './awaited.ts';
import { findInstances, instancePods } from './instances.ts';
import { instructions, isFenced, isHibernated, isStandby, isSuspended, transitionOf } from './intent.ts';
import { activities, causeOfPhase, HEALTHY_PHASE, UNRECOVERABLE_PHASE } from './phases.ts';
import { safeguardsOf } from './safeguards.ts';

const DEFAULT_SMART_SHUTDOWN_SECONDS = 180;

const resource = { group: 'postgresql.cnpg.io', version: 'v1', plural: 'clusters', kind: 'Cluster' };

export const cnpg: Adapter = {
  title: 'CloudNativePG',
  resource,
  parts: ['jobs', 'backups', 'schedules'],
  holdsConditions: true,
  hasNormalNews: false,
  labelling: ({ cnpg: { operatorLabels } }) => ({
    name: 'cnpg.io/cluster',
    required: {},
    excluded: 'cnpg.io/poolerName',
    operator: [operatorLabels ?? { 'app.kubernetes.io/name': 'cloudnative-pg' }],
  }),
  instructions: (picture: Picture<'cnpg'>) => instructions(picture.resource),
  phaseOf: (picture: Picture<'cnpg'>) => picture.resource.status.phase ?? '',
  seemsDown: ({ resource: { status }, pods }: Picture<'cnpg'>) =>
    Boolean(status.currentPrimary) &&
    !isReady(pods.find(({ metadata }) => metadata.name === status.currentPrimary)),
  showsNone,
  model,
};

const vocabulary: Vocabulary = {
  exitCodes: {
    4: { cause: 'DiskFull', meaning: 'has no disk space left for WAL' },
    5: { cause: 'PluginUnavailable', meaning: 'lacks the sidecar of its WAL archive plugin' },
  },
  fields: {
    volumeSize: 'spec.storage.size or spec.walStorage.size',
    user: 'spec.postgresUID and spec.postgresGID',
    placement: 'spec.affinity',
    pullSecrets: 'spec.imagePullSecrets',
    podMetadata: 'spec.inheritedMetadata',
  },
  listBackups: 'get backups.postgresql.cnpg.io',
  operatorLog: 'kubectl -n cnpg-system logs -l app.kubernetes.io/name=cloudnative-pg --tail=200',
};

function model(snapshot: SnapshotOf<'cnpg'>): Database {
  const cluster = snapshot.resource;
  const { metadata, spec, status } = cluster;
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
  const handover = handoverOf(cluster, movedAt);

  return {
    snapshot,
    now: instant(snapshot.observedAt),
    namespace: metadata.namespace,
    name: metadata.name,
    ref: { kind: 'Cluster', name: metadata.name },
    resourceType: typeOf(resource),
    vocabulary,
    isStandby: isStandby(cluster),
    container: 'postgres',
    origin: spec.bootstrap?.recovery ? 'restore' : spec.bootstrap?.pg_basebackup ? 'clone' : 'create',
    wanted: spec.instances,
    instances,
    hasServed,
    serving,
    deleting: isBeingDeleted(snapshot),
    pause: isHibernated(cluster, pods)
      ? 'Hibernated'
      : isFenced(cluster, primary ?? '*')
        ? 'Fenced'
        : undefined,
    activity: handover ? 'Switchover' : activityOf(cluster, instances, hasServed),
    handover,
    shutdownAllowance: (spec.smartShutdownTimeout ?? DEFAULT_SMART_SHUTDOWN_SECONDS) * SECOND,
    nodeMaintenance: spec.nodeMaintenanceWindow?.inProgress ?? false,
    progressedAt: movedAt,
    transition: transitionOf(snapshot, instances, movedAt),
    ...safeguardsOf(cluster),
    operator: {
      phase: status.phase || undefined,
      claimsHealthy: status.phase === HEALTHY_PHASE,
      suspended: isSuspended(cluster),
      error: errorOf(snapshot),
      doesFailover: true,
    },
  };
}

function isLabelledPrimary({ metadata: { labels } }: Pod): boolean {
  return (labels?.['cnpg.io/instanceRole'] ?? labels?.role) === 'primary';
}

function handoverOf({ status }: CnpgCluster, movedAt: number): Database['handover'] {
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

function errorOf({ resource: cluster, witnessed }: SnapshotOf<'cnpg'>): Database['operator']['error'] {
  const text = [cluster.status.phase, cluster.status.phaseReason].filter(Boolean).join(': ');
  const cause = causeOfPhase(text);
  // Ready does not move between two phases that are both unhealthy.
  const since = latest(
    witnessed.phaseChangedAt,
    cluster.metadata.creationTimestamp,
    conditionOf(cluster, 'Ready')?.lastTransitionTime,
  );
  const follows = UNRECOVERABLE_PHASE.test(text) ? 'primary' : undefined;
  return cause && { cause, source: `Phase of Cluster/${cluster.metadata.name}`, text, since, follows };
}

function progressedAt({ resource: cluster, witnessed }: SnapshotOf<'cnpg'>, instances: Instance[]): number {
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
function showsNone(part: Part, { resource: cluster, jobs }: Picture<'cnpg'>): boolean {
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

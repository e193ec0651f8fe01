// The status is the result of the operator's last operation, not liveness. Patroni's labels say who serves.
import { lastSeen } from '../../model/kube-events.ts';
import {
  createdAt,
  deletionBeganAt,
  isReady,
  lastActiveAt,
  runningContainer,
  unreadySince,
} from '../../model/pods.ts';
import type { Part, DatabaseObjects } from '../../model/snapshot.ts';
import type { DatabaseFacts, Instance } from '../../diagnosis/database.ts';
import { latest, MINUTE } from '../../text/time.ts';
import type { PatroniPod } from '../patroni/member.ts';
import { errorOf, warningsOf } from './errors.ts';
import { CONTAINER, findInstances, instancePods, isLeader, roleOf, rolesChangedAt } from './instances.ts';
import type { ZalandoSnapshot } from './schemas.ts';
import { lastStepAt, ownEvents } from './steps.ts';

/** The operator's default `pod_terminate_grace_period`. */
const SHUTDOWN_ALLOWANCE = 5 * MINUTE;
/** The operator makes the StatefulSet, and that its first pod and claim, within this time of the resource. */
const FIRST_MOMENTS = 10 * MINUTE;

export function model(snapshot: ZalandoSnapshot): DatabaseFacts {
  const { spec, status } = snapshot.resource;
  const phase = status.PostgresClusterStatus || undefined;
  const [statefulSet] = snapshot.statefulSets;
  // The operator's configuration can hold the number above or below what the spec asks for.
  const wanted = statefulSet?.spec.replicas ?? spec.numberOfInstances;
  const pods = instancePods(snapshot);
  const serving = !snapshot.unread.pods && pods.some((pod) => isLeader(pod) && isReady(pod));
  const hasServed = pods.some((pod) => roleOf(pod) ?? pod.patroni?.timeline) || hasEverRun(snapshot);
  const instances = findInstances(snapshot, wanted, hasServed);
  const movedAt = Math.max(progressedAt(snapshot, instances), lastStepAt(snapshot));
  // With a readiness probe, a member that waits for a leader is not ready.
  const isLeaderless = !serving && pods.some((pod) => isReady(pod) || (hasServed && runsPatroni(pod)));
  const error = errorOf(snapshot, { instances, serving, wanted, progressedAt: movedAt });

  return {
    statefulSet,
    isStandby: Boolean(spec.standby),
    origin: spec.clone?.timestamp || spec.standby ? 'restore' : spec.clone?.cluster ? 'clone' : 'create',
    wanted,
    instances,
    hasServed,
    serving,

    pause: spec.numberOfInstances === 0 && wanted === 0 ? 'Hibernated' : undefined,
    activity: !hasServed ? 'Bootstrapping' : isLeaderless ? 'Switchover' : undefined,
    leaderlessSince: isLeaderless
      ? Math.max(movedAt, rolesChangedAt(snapshot), lastSwitchover(snapshot))
      : undefined,
    certificates: [],
    warnings: warningsOf(snapshot).filter(({ cause }) => cause !== error?.cause),
    shutdownAllowance: SHUTDOWN_ALLOWANCE,
    nodeMaintenance: false,
    progressedAt: movedAt,
    operator: {
      phase,
      claimsHealthy: phase === 'Running',
      suspended: false,
      error,
      doesFailover: false,
    },
  };
}

function runsPatroni(pod: PatroniPod): boolean {
  const isUp = runningContainer(pod, CONTAINER) !== undefined;
  return isUp && !pod.metadata.deletionTimestamp;
}

/** A later sync sets `Running` over a database whose creation never finished, so the objects must bear it out. */
function hasEverRun(snapshot: ZalandoSnapshot): boolean {
  const { resource: database, claims, unread } = snapshot;
  if (/^(?:Creating|CreateFailed|)$/.test(database.status.PostgresClusterStatus ?? '')) return false;
  if (ownEvents(snapshot, 'StatefulSet').some(({ message }) => message === 'Pods are ready')) return true;
  const isOriginal = (object: Parameters<typeof createdAt>[0]): boolean =>
    createdAt(object) - createdAt(database) < FIRST_MOMENTS;
  const pods = instancePods(snapshot);
  if (pods.length > 0 && pods.every((pod) => isOriginal(pod) && pod.status.phase === 'Pending')) return false;
  if (unread.claims || pods.some(({ status }) => status.phase === 'Running'))
    return !ownEvents(snapshot, 'Create').some(({ type }) => type === 'Warning');
  return claims.some((claim) => claim.status.phase !== 'Pending' || !isOriginal(claim));
}

function lastSwitchover(snapshot: ZalandoSnapshot): number {
  return Math.max(0, ...ownEvents(snapshot, 'Switchover').map(lastSeen));
}

function progressedAt(
  { resource: database, statefulSets, witnessed }: ZalandoSnapshot,
  instances: Instance[],
): number {
  const moments = instances.flatMap(({ pod, claims }) => [
    ...claims.map(createdAt),
    ...(pod ? [createdAt(pod), deletionBeganAt(pod) ?? 0, unreadySince(pod)] : []),
    pod && isReady(pod) ? lastActiveAt(pod) : 0,
  ]);
  return Math.max(
    createdAt(database),
    latest(witnessed.movedAt, witnessed.instructedAt),
    ...statefulSets.map(createdAt),
    ...moments,
  );
}

export function showsNone(
  part: Part,
  { resource: database, statefulSets }: DatabaseObjects<ZalandoSnapshot>,
): boolean {
  const [statefulSet] = statefulSets;
  if (statefulSet) return part === 'pods' && !statefulSet.status.replicas;
  // The operator sets a status before it creates anything.
  const isUntouched = Boolean(database.metadata.creationTimestamp) && !database.status.PostgresClusterStatus;
  return isUntouched && ['pods', 'claims', 'statefulSets'].includes(part);
}

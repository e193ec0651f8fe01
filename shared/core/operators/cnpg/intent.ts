// Hibernation, fencing and other states that someone asked for.
import type { Pod } from '../../model/objects.ts';
import { conditionOf } from '../../model/pods.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';
import { instant, latest, MINUTE, SECOND } from '../../text/time.ts';
import { activities, HEALTHY_PHASE } from './phases.ts';
import type { CnpgCluster, CnpgSnapshot } from './schemas.ts';

/** The annotation alone is only a request: the operator waits for a healthy phase before it stops anything. */
export function isHibernated(cluster: CnpgCluster, pods: Pod[]): boolean {
  if (cluster.metadata.annotations?.['cnpg.io/hibernation'] !== 'on') return false;
  const condition = conditionOf(cluster, 'cnpg.io/hibernation');
  if (condition) return condition.reason !== 'WaitingForHealthy';
  return cluster.status.phase === HEALTHY_PHASE && pods.every((pod) => pod.metadata.deletionTimestamp);
}

export function isFenced(cluster: CnpgCluster, instance: string): boolean {
  try {
    const names: unknown = JSON.parse(cluster.metadata.annotations?.['cnpg.io/fencedInstances'] ?? '[]');
    return Array.isArray(names) && (names.includes('*') || names.includes(instance));
  } catch {
    // The operator, too, takes invalid JSON for no fence.
    return false;
  }
}

export function isSuspended(cluster: CnpgCluster): boolean {
  return cluster.metadata.annotations?.['cnpg.io/reconciliationLoop'] === 'disabled';
}

export function isStandby({ metadata, spec: { replica } }: CnpgCluster): boolean {
  return replica?.enabled ?? Boolean(replica?.primary && replica.primary !== (replica.self || metadata.name));
}

export function instructions({ spec, metadata }: CnpgCluster): string {
  const toOperator = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith('cnpg.io/'));
  return JSON.stringify([spec.instances, toOperator]);
}

const DEFAULT_STOP_DELAY_SECONDS = 1800;
const ROLE_CHANGE_LIMIT = 15 * MINUTE;
const STEP_LIMIT = 30 * MINUTE;

/** A change under way that no single pod is holding up. */
export function transitionOf(
  { resource: cluster, witnessed }: CnpgSnapshot,
  instances: Instance[],
  progressedAt: number,
): Database['transition'] {
  const { metadata, spec, status } = cluster;
  if (isSuspended(cluster)) return undefined;
  const hibernation = conditionOf(cluster, 'cnpg.io/hibernation');
  const left = instances.filter(({ pod }) => pod).map(({ name }) => name);
  if (hibernation && isHibernated(cluster, []) && left.length > 0) {
    return {
      what: 'its hibernation does not finish',
      cause: 'InstancesNotReady',
      evidence: { source: `Pods of Cluster/${metadata.name}`, text: `${left.join(', ')} still there` },
      since: Math.max(instant(hibernation.lastTransitionTime), progressedAt),
      limit: (spec.stopDelay ?? DEFAULT_STOP_DELAY_SECONDS) * SECOND,
    };
  }
  if (status.switchReplicaClusterStatus?.inProgress) {
    return {
      what: 'its demotion to a replica cluster does not finish',
      cause: 'FailoverStuck',
      evidence: {
        source: `Status of Cluster/${metadata.name}`,
        text: 'switchReplicaClusterStatus.inProgress',
      },
      since: latest(conditionOf(cluster, 'ReplicaClusterSwitch')?.lastTransitionTime) || progressedAt,
      limit: ROLE_CHANGE_LIMIT,
    };
  }
  const activity = activities.get(status.phase ?? '');
  const isBusy = instances.some(({ ready, fenced }) => !ready || fenced);
  if (!activity || activity === 'Bootstrapping' || isBusy || status.currentPrimary !== status.targetPrimary)
    return undefined;
  const isRoleChange = activity === 'Switchover';
  return {
    what: `the operator does not get past "${status.phase ?? ''}"`,
    cause: isRoleChange ? 'FailoverStuck' : 'OperatorError',
    evidence: {
      source: `Phase of Cluster/${metadata.name}`,
      text: [status.phase, status.phaseReason].filter(Boolean).join(': '),
    },
    since: Math.max(progressedAt, instant(witnessed.phaseChangedAt)),
    limit: isRoleChange ? ROLE_CHANGE_LIMIT : STEP_LIMIT,
  };
}

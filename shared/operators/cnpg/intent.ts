// States that someone asked for.
import type { CnpgCluster, Pod } from '../../contracts/objects.ts';
import { conditionOf } from '../../snapshot/pods.ts';
import { HEALTHY_PHASE } from './phases.ts';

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

export function instructions(cluster: CnpgCluster): string {
  return JSON.stringify([cluster.spec.instances, cluster.metadata.annotations ?? {}]);
}

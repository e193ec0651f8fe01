// The operator creates claims, Jobs and instance pods itself, and a refusal of those leaves no Event.
// Knowing what it must create next is what lets quota arithmetic stand in for one.
import type { PodSpec } from '../../model/objects.ts';
import { hasEnded, isReady } from '../../model/pods.ts';
import type { Instance, MissingObject, Setup } from '../../diagnosis/database.ts';
import { isFenced } from './intent.ts';
import type { CnpgCluster, CnpgSnapshot, Storage } from './schemas.ts';

/** The instances with what each waits for, and the next new one if its turn has come. */
export function withAwaited(snapshot: CnpgSnapshot, instances: Instance[], hasServed: boolean): Instance[] {
  const { resource: cluster, unread } = snapshot;
  if (unread.pods || unread.jobs) return instances;
  // The operator adds one instance at a time, only when the rest are ready, and never starts afresh over lost data.
  const isTurnOfNext =
    !unread.claims &&
    instances.length < cluster.spec.instances &&
    instances.every(({ pod }) => isReady(pod)) &&
    (instances.length > 0 || !hasServed);
  const all = isTurnOfNext ? [...instances, nextInstance(cluster, instances)] : instances;
  return all.map((instance) => ({ ...instance, awaited: awaitedBy(instance, snapshot) }));
}

function nextInstance(cluster: CnpgCluster, instances: Instance[]): Instance {
  const taken = new Set(instances.map(({ name }) => name));
  let serial = 1;
  while (taken.has(`${cluster.metadata.name}-${serial}`)) serial++;
  const name = `${cluster.metadata.name}-${serial}`;
  return {
    name,
    isPrimary: taken.size === 0,
    fenced: isFenced(cluster, name),
    ready: false,
    isNew: true,
    claims: [],
    unfinishedClaims: [],
    awaited: [],
  };
}

function awaitedBy(instance: Instance, snapshot: CnpgSnapshot): MissingObject[] {
  const { name, setup, pod, isNew } = instance;
  if (pod || setup?.state === 'failed' || setup?.attempts.some(({ status }) => status.phase === 'Running'))
    return [];
  const claims = isNew && !snapshot.unread.claims ? missingClaims(instance, snapshot) : [];
  if (setup?.state === 'unfinished') return [...claims, ...nextAttempt(setup)];
  const job: MissingObject[] = isNew ? [{ kind: 'Job', name }] : [];
  return [...claims, ...job, { kind: 'Pod', name, spec: podSpec(snapshot.resource) }];
}

function nextAttempt({ job, attempts }: Setup): MissingObject[] {
  // A pod that exists is already counted in the quota's usage.
  const hasPod =
    attempts.some((pod) => !hasEnded(pod) || pod.status.phase === 'Succeeded') || job.status.active;
  return hasPod || job.spec.suspend
    ? []
    : [{ kind: 'Pod', name: job.metadata.name, spec: job.spec.template.spec }];
}

function podSpec({ spec }: CnpgCluster): PodSpec {
  return {
    containers: [{ name: 'postgres', resources: spec.resources }],
    priorityClassName: spec.priorityClassName,
    affinity: {
      podAffinity: spec.affinity?.additionalPodAffinity,
      podAntiAffinity: spec.affinity?.additionalPodAntiAffinity,
    },
  };
}

function missingClaims({ name }: Instance, { resource: { spec }, claims }: CnpgSnapshot): MissingObject[] {
  const volumes: [string, Storage | null | undefined][] = [
    [name, spec.storage],
    [`${name}-wal`, spec.walStorage],
    ...(spec.tablespaces ?? []).map((tablespace): [string, Storage] => [
      `${name}-tbs-${tablespace.name.replace(/^_/, '1').replace(/[_$]/g, '-').toLowerCase()}`,
      tablespace.storage,
    ]),
  ];
  // With no class named anywhere, the class that the existing claims were given is the default one.
  const namesAClass = volumes.some(([, storage]) => classOf(storage));
  const defaultClass = namesAClass ? undefined : claims[0]?.spec.storageClassName;

  return volumes.flatMap(([claimName, storage]): MissingObject[] => {
    if (!storage || claims.some(({ metadata }) => metadata.name === claimName)) return [];
    const size = storage.size || storage.pvcTemplate?.resources?.requests?.storage;
    const claimSpec = {
      ...storage.pvcTemplate,
      storageClassName: classOf(storage) ?? defaultClass,
      resources: { requests: size ? { storage: size } : null },
    };
    return [{ kind: 'PersistentVolumeClaim', name: claimName, spec: claimSpec }];
  });
}

function classOf(storage: Storage | null | undefined): string | null | undefined {
  return storage?.storageClass ?? storage?.pvcTemplate?.storageClassName;
}

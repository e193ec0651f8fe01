// What an object would add to a quota's usage, counted the way quota admission counts it.
import type { ClaimSpec, PodSpec } from '../../model/objects.ts';
import type { MissingObject } from '../database.ts';
import { parseQuantity } from './quantity.ts';

/** Thousandths, by the name that a quota gives the resource. */
export type Usage = Map<string, bigint>;

type Resources = PodSpec['resources'];
const ONE = 1000n;

export function usageOf(object: MissingObject): Usage {
  switch (object.kind) {
    case 'Pod':
      return podUsage(object.spec);
    case 'PersistentVolumeClaim':
      return claimUsage(object.spec);
    case 'Job':
      return new Map([['count/jobs.batch', ONE]]);
    case 'StatefulSet':
      return new Map([['count/statefulsets.apps', ONE]]);
  }
}

function podUsage(spec: PodSpec): Usage {
  const usage: Usage = new Map([
    ['pods', ONE],
    ['count/pods', ONE],
  ]);
  for (const resource of resourceNames(spec)) {
    const overhead = parseQuantity(spec.overhead?.[resource]) ?? 0n;
    // A limit with no request is also the request.
    const requested = (of: Resources): bigint | undefined =>
      parseQuantity(of?.requests?.[resource] ?? of?.limits?.[resource]);
    const limited = (of: Resources): bigint | undefined => parseQuantity(of?.limits?.[resource]);
    const request =
      (parseQuantity(spec.resources?.requests?.[resource]) ??
        (peak(spec, requested) || requested(spec.resources)) ??
        0n) + overhead;
    const limit = limited(spec.resources) ?? peak(spec, limited);

    usage.set(`requests.${resource}`, request);
    if (!resource.includes('/')) usage.set(resource, request);
    if (limit > 0n && /^(cpu|memory|ephemeral-storage)$/.test(resource))
      usage.set(`limits.${resource}`, limit + overhead);
  }
  return usage;
}

function allResources(spec: PodSpec): Resources[] {
  return [
    spec.resources,
    ...[...spec.containers, ...(spec.initContainers ?? [])].map(({ resources }) => resources),
  ];
}

function resourceNames(spec: PodSpec): Set<string> {
  return new Set(
    allResources(spec).flatMap((of) => Object.keys({ ...of?.requests, ...of?.limits, ...spec.overhead })),
  );
}

/** Init containers run one at a time; a sidecar keeps running beside everything that starts after it. */
function peak(spec: PodSpec, amountIn: (of: Resources) => bigint | undefined): bigint {
  let sidecars = 0n;
  let highest = 0n;
  for (const { resources, restartPolicy } of spec.initContainers ?? []) {
    const amount = amountIn(resources) ?? 0n;
    if (sidecars + amount > highest) highest = sidecars + amount;
    if (restartPolicy === 'Always') sidecars += amount;
  }
  const running = spec.containers.reduce((sum, { resources }) => sum + (amountIn(resources) ?? 0n), sidecars);
  return running > highest ? running : highest;
}

export function isBestEffort(spec: PodSpec): boolean {
  return allResources(spec).every((of) =>
    [of?.requests, of?.limits].every((list) => !parseQuantity(list?.cpu) && !parseQuantity(list?.memory)),
  );
}

function claimUsage({ resources, storageClassName }: ClaimSpec): Usage {
  const size = parseQuantity(resources?.requests?.storage) ?? 0n;
  const prefixes = storageClassName ? ['', `${storageClassName}.storageclass.storage.k8s.io/`] : [''];
  return new Map([
    ['count/persistentvolumeclaims', ONE],
    ...prefixes.flatMap((prefix): [string, bigint][] => [
      [`${prefix}persistentvolumeclaims`, ONE],
      [`${prefix}requests.storage`, size],
    ]),
  ]);
}

// The few objects that matter, of parts that can have many.
import type { Metadata, Pod } from '../model/objects.ts';
import { createdAt, isReady } from '../model/pods.ts';

const READY_KEPT = 2;
const UNREADY_KEPT = 3;

/** A Deployment's pods are named DEPLOYMENT-HASH-SUFFIX. */
export function fewOfEachDeployment(pods: Pod[]): Pod[] {
  const counts = new Map<string, number>();
  return pods.filter((pod) => {
    const key = `${pod.metadata.name.replace(/(?:-[^-]*){2}$/, '')}/${String(isReady(pod))}`;
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return count <= (isReady(pod) ? READY_KEPT : UNREADY_KEPT);
  });
}

/** Oldest first. */
export function newest<T extends { metadata: Metadata }>(objects: T[], count: number): T[] {
  return objects.toSorted((a, b) => createdAt(a) - createdAt(b)).slice(-count);
}

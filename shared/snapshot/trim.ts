import { parseOrThrow } from '../contracts/errors.ts';
import { claim, cnpgCluster, event, job, pod, quota } from '../contracts/objects.ts';
import type { Part, Resource, Snapshot } from '../contracts/snapshot.ts';

export type Slot = Part | 'resource';

/** A trimmed object, tagged with its place in a snapshot. */
export type Trimmed =
  { slot: 'resource'; object: Resource } | { [P in Part]: { slot: P; object: Snapshot[P][number] } }[Part];

const schemas = { resource: cnpgCluster, pods: pod, jobs: job, claims: claim, quotas: quota, events: event };

export const KINDS: Record<Slot, string> = {
  resource: 'Cluster',
  pods: 'Pod',
  jobs: 'Job',
  claims: 'PersistentVolumeClaim',
  quotas: 'ResourceQuota',
  events: 'Event',
};

/** An object as Kubernetes gives it, of which nothing is yet known to be there. */
export interface RawObject {
  apiVersion?: string;
  kind?: string;
  metadata?: {
    name?: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    labels?: Partial<Record<string, string>>;
  };
}

export function trim(slot: Slot, raw: RawObject): Trimmed {
  const what = `${KINDS[slot]} ${raw.metadata?.namespace ?? ''}/${raw.metadata?.name ?? ''}`;
  return { slot, object: parseOrThrow(schemas[slot], raw, what) } as Trimmed;
}

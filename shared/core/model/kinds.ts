// The kinds of object in a snapshot, and what ties each to a database.
import type { Parts } from './snapshot.ts';

export interface ApiResource {
  group: string;
  version: string;
  plural: string;
  kind: string;
}

/** By a label, by `spec.cluster.name`, by the object that it is about, or shared with other databases. */
type Tie = 'label' | 'reference' | 'subject' | 'namespace' | 'node' | 'operator';

export type PartKind = ApiResource & { tie: Tie };

export const partKind = (group: string, name: string, tie: Tie): PartKind => ({
  group,
  version: 'v1',
  plural: `${name.toLowerCase()}s`,
  kind: name,
  tie,
});

export const KINDS: Record<keyof Parts, PartKind> = {
  pods: partKind('', 'Pod', 'label'),
  jobs: partKind('batch', 'Job', 'label'),
  claims: partKind('', 'PersistentVolumeClaim', 'label'),
  quotas: partKind('', 'ResourceQuota', 'namespace'),
  events: partKind('', 'Event', 'subject'),
  statefulSets: partKind('apps', 'StatefulSet', 'label'),
  revisions: partKind('apps', 'ControllerRevision', 'label'),
  nodes: partKind('', 'Node', 'node'),
  namespaces: partKind('', 'Namespace', 'namespace'),
  operatorPods: partKind('', 'Pod', 'operator'),
  operatorDeployments: partKind('apps', 'Deployment', 'operator'),
};

/** The parts whose Events are evidence. */
export const SUBJECTS = ['pods', 'jobs', 'claims', 'statefulSets'] as const;

/** The resource type as kubectl takes it. */
export function typeOf({ group, plural }: Pick<ApiResource, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}

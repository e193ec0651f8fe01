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

export interface PartKind extends ApiResource {
  tie: Tie;
  /**
   * A database can do without it, and an older operator may not define it. So it is no gap in the evidence if its CRD
   * is not installed, or if a dump or a stored snapshot lacks it.
   */
  isOptional?: boolean;
  /** For an operator's own part: its Events are evidence. */
  hasEvents?: boolean;
}

export const partKind = (group: string, name: string, tie: Tie): PartKind => ({
  group,
  version: 'v1',
  plural: `${name.toLowerCase()}s`,
  kind: name,
  tie,
});

export const optionalKind = (group: string, name: string, tie: Tie): PartKind => ({
  ...partKind(group, name, tie),
  isOptional: true,
});

export const KINDS: Record<keyof Parts, PartKind> = {
  pods: partKind('', 'Pod', 'label'),
  jobs: partKind('batch', 'Job', 'label'),
  claims: partKind('', 'PersistentVolumeClaim', 'label'),
  quotas: partKind('', 'ResourceQuota', 'namespace'),
  events: partKind('', 'Event', 'subject'),
  statefulSets: partKind('apps', 'StatefulSet', 'label'),
  revisions: partKind('apps', 'ControllerRevision', 'label'),
  budgets: optionalKind('policy', 'PodDisruptionBudget', 'label'),
  poolerPods: optionalKind('', 'Pod', 'label'),
  poolerDeployments: optionalKind('apps', 'Deployment', 'label'),
  backupCronJobs: optionalKind('batch', 'CronJob', 'label'),
  backupJobs: optionalKind('batch', 'Job', 'label'),
  backupPods: optionalKind('', 'Pod', 'label'),
  nodes: partKind('', 'Node', 'node'),
  namespaces: partKind('', 'Namespace', 'namespace'),
  operatorPods: partKind('', 'Pod', 'operator'),
  operatorDeployments: partKind('apps', 'Deployment', 'operator'),
};

/** Of Kubernetes' own parts, those whose Events are evidence. */
export const COMMON_SUBJECTS = [
  'pods',
  'jobs',
  'claims',
  'statefulSets',
  'poolerPods',
  'backupJobs',
  'backupPods',
] as const;

/** The resource type as kubectl takes it. */
export function typeOf({ group, plural }: Pick<ApiResource, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}

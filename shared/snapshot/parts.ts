// The kinds of object in a snapshot, and what ties each to a database.
import type { Part } from '../contracts/snapshot.ts';

export interface ApiResource {
  group: string;
  version: string;
  plural: string;
  kind: string;
}

/** By a label, by `spec.cluster.name`, by the object that it is about, or shared with other databases. */
type Tie = 'label' | 'reference' | 'subject' | 'namespace' | 'node' | 'operator';

const kind = (group: string, name: string, tie: Tie): ApiResource & { tie: Tie } => ({
  group,
  version: 'v1',
  plural: `${name.toLowerCase()}s`,
  kind: name,
  tie,
});

export const PARTS: Record<Part, ApiResource & { tie: Tie }> = {
  pods: kind('', 'Pod', 'label'),
  jobs: kind('batch', 'Job', 'label'),
  claims: kind('', 'PersistentVolumeClaim', 'label'),
  quotas: kind('', 'ResourceQuota', 'namespace'),
  events: kind('', 'Event', 'subject'),
  statefulSets: kind('apps', 'StatefulSet', 'label'),
  revisions: kind('apps', 'ControllerRevision', 'label'),
  backups: kind('postgresql.cnpg.io', 'Backup', 'reference'),
  schedules: kind('postgresql.cnpg.io', 'ScheduledBackup', 'reference'),
  nodes: kind('', 'Node', 'node'),
  namespaces: kind('', 'Namespace', 'namespace'),
  operatorPods: kind('', 'Pod', 'operator'),
  operatorDeployments: kind('apps', 'Deployment', 'operator'),
};

/** The parts whose Events are evidence. */
export const SUBJECTS = ['pods', 'jobs', 'claims', 'statefulSets'] as const;

/** The resource type as kubectl takes it. */
export function typeOf({ group, plural }: Pick<ApiResource, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}

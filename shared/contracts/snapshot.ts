import * as z from 'zod';
import { backup, cnpgCluster, schedule } from './cnpg.ts';
import { name, text, time } from './fields.ts';
import {
  claim,
  deployment,
  event,
  job,
  namespace,
  node,
  pod,
  quota,
  revision,
  statefulSet,
} from './objects.ts';
import { postgresql } from './zalando.ts';

export const operatorName = z.enum(['cnpg', 'zalando']);
export type OperatorName = z.infer<typeof operatorName>;

/** The kinds of object that surround a database's resource. */
export const parts = z.object({
  pods: z.array(pod),
  jobs: z.array(job),
  claims: z.array(claim),
  quotas: z.array(quota),
  events: z.array(event),
  statefulSets: z.array(statefulSet),
  revisions: z.array(revision),
  backups: z.array(backup),
  schedules: z.array(schedule),
  /** Those that its pods and claims name. */
  nodes: z.array(node),
  /** Its own. */
  namespaces: z.array(namespace),
  operatorPods: z.array(pod),
  operatorDeployments: z.array(deployment),
});
export type Parts = z.infer<typeof parts>;
export const part = parts.keyof();
export type Part = z.infer<typeof part>;

const logExcerpt = z.object({
  pod: name,
  container: name,
  lines: z.array(text),
  /** Why the log could not be read. */
  unread: text.optional(),
});
export type LogExcerpt = z.infer<typeof logExcerpt>;

/** The operator's errors about this database, oldest first. */
const operatorLog = z.object({ lines: z.array(z.object({ time, text })), unread: text.optional() });
export type OperatorLog = z.infer<typeof operatorLog>;

const surroundings = parts.extend({
  /** By the API server's clock. */
  observedAt: time,
  logs: z.array(logExcerpt),
  operatorLog: operatorLog.optional(),
  /** Parts that could not be read, each with the reason. What is missing from them is unknown, not absent. */
  unread: z.partialRecord(part, text),
  /** What was cut, in order, to fit the bus. */
  trimmed: z.array(z.string()).optional(),
  /** Changes that leave no timestamp on any object, so only a watcher can date them. */
  witnessed: z.object({
    /** An object went away, an obstacle was lifted, or watching began. */
    movedAt: time.optional(),
    /** Someone scaled, fenced, hibernated or resumed the database. */
    instructedAt: time.optional(),
    /** The operator's phase changed, or the roles that Patroni gives the pods. */
    phaseChangedAt: time.optional(),
    /** Since when it has been both unavailable and under suspicion, without a break. */
    unservedSince: time.optional(),
    /** Since when it has been failing, or not failing, as it is now. Earlier snapshots that said so may be lost or late. */
    steadySince: time.optional(),
  }),
});

/** The whole small picture of one database. It holds no Secret and no env value. */
export const snapshot = z.discriminatedUnion('operator', [
  surroundings.extend({ operator: z.literal('cnpg'), resource: cnpgCluster }),
  surroundings.extend({ operator: z.literal('zalando'), resource: postgresql }),
]);
export type Snapshot = z.infer<typeof snapshot>;

export type Unread = Snapshot['unread'];
export type Resource = Snapshot['resource'];
export type SnapshotOf<Operator extends OperatorName> = Extract<Snapshot, { operator: Operator }>;
/** The Kubernetes objects of one database. */
export type Picture<Operator extends OperatorName = OperatorName> = Operator extends unknown
  ? Pick<SnapshotOf<Operator>, 'operator' | 'resource' | Part>
  : never;

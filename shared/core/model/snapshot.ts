import * as z from 'zod';
import { edit } from './diagnosis.ts';
import { allLabels, condition, name, only, text, time } from './fields.ts';
import { INSTRUCTIONS } from './annotations.ts';
import { logActivity } from './log-activity.ts';
import {
  budget,
  claim,
  cronJob,
  deployment,
  event,
  job,
  metadata,
  namespace,
  node,
  pod,
  quota,
  revision,
  statefulSet,
  unreadFields,
  type Metadata,
} from './objects.ts';
import { scrapes } from './scrapes.ts';

/** Kubernetes' own kinds of object around a database's resource. An operator may add kinds of its own. */
export const parts = z.object({
  pods: z.array(pod),
  jobs: z.array(job),
  claims: z.array(claim),
  quotas: z.array(quota),
  events: z.array(event),
  statefulSets: z.array(statefulSet),
  revisions: z.array(revision),
  budgets: z.array(budget),

  /** Of each connection pooler a few, those that are not ready first. */
  poolerPods: z.array(pod),
  poolerDeployments: z.array(deployment),
  /** Where an operator takes backups with a CronJob. Of its Jobs and their pods, the latest few. */
  backupCronJobs: z.array(cronJob),
  backupJobs: z.array(job),
  backupPods: z.array(pod),

  /** Those that its pods and claims name. */
  nodes: z.array(node),
  /** Only the database's own. */
  namespaces: z.array(namespace),
  operatorPods: z.array(pod),
  operatorDeployments: z.array(deployment),
});
export type Parts = z.infer<typeof parts>;
/** A key of `Parts`, or of an operator's own parts. */
export type Part = string;

const logExcerpt = z.object({
  pod: name,
  container: name,
  lines: z.array(text),
  activity: logActivity.optional(),
  /** Why the log could not be read. */
  unread: text.optional(),
});
export type LogExcerpt = z.infer<typeof logExcerpt>;

/** The operator's errors about this database, oldest first. */
const operatorLog = z.object({
  lines: z.array(
    z.object({
      time,
      text,
      /** If it was repeated: since when, and how many times in all. */
      repeated: z.object({ since: time, count: z.number() }).optional(),
      /** `KIND/NAME`, for a line that tells why the operator waits, or is about an object beside the database. */
      about: text.optional(),
    }),
  ),
  unread: text.optional(),
});
export type OperatorLog = z.infer<typeof operatorLog>;

/** What a snapshot holds besides objects. */
export const observation = z.object({
  /** By the API server's clock. */
  observedAt: time,
  logs: z.array(logExcerpt),
  operatorLog: operatorLog.optional(),
  /** Absent unless the instances are to be scraped. */
  scrapes: scrapes.optional(),
  /** Logs are read even where the objects show nothing wrong: those of ready pods, and the operator's. */
  isThorough: z.boolean().optional(),
  /** No earlier diagnosis is kept that this one would replace. A forwarder never sets it. */
  isSingleLook: z.boolean().optional(),
  /** Parts that could not be read, each with the reason. What is missing from them is unknown, not absent. */
  unread: z.partialRecord(z.string(), text),
  /** What was cut, in order, to fit the bus. */
  trimmed: z.array(z.string()).optional(),
  /** Changes that leave no timestamp on any object, so only a watcher can date them. */
  witnessed: z.object({
    /** An object went away, an obstacle was lifted, or watching began. */
    movedAt: time.optional(),
    /** Someone scaled, fenced, hibernated or resumed the database. */
    instructedAt: time.optional(),
    /** The operator's phase changed, or the roles of the pods. */
    phaseChangedAt: time.optional(),
    /** Since when it has been unavailable with a finding or a candidate for one, without a break. */
    unservedSince: time.optional(),
    /** Since when it has been failing, or not failing, as it is now. Earlier snapshots that said so may be lost or late. */
    steadySince: time.optional(),
    /** When each trouble began that no object dates, by the stage of the rule that sees it. */
    firstSeen: z.partialRecord(z.string(), time).optional(),
    watchedSince: time.optional(),
    /** The latest edits to its resource since then, newest first. */
    edits: z.array(edit).optional(),
  }),
});

type Observation = z.infer<typeof observation>;

/** What every operator's resource has. Its own schema extends this. */
export const resource = z.object({
  metadata: metadata.extend({
    generation: z.number().nullish(),
    labels: allLabels.nullish(),
    annotations: only(...INSTRUCTIONS).nullish(),
  }),
  /** When anyone who owns a part of the spec last wrote, if the object tells. */
  editedAt: time.nullish(),
  /** The last write of each of a few managers, newest first. */
  edits: z.array(edit).optional(),
  /** The whole spec without what may be secret, for a watcher to compare. It is not sent over the bus. */
  settings: z.unknown().optional(),
  unreadFields,
  status: z.object({ conditions: z.array(condition).nullish() }).prefault({}),
});
export type Resource = z.infer<typeof resource>;

/** All that is known of one database at one time. It holds no Secret and no env value. */
export type Snapshot = Parts & Observation & { operator: string; resource: Resource };
export type Unread = Snapshot['unread'];

/** The Kubernetes objects of one database. */
export type DatabaseObjects<Own extends Snapshot = Snapshot> = Omit<Own, keyof Observation>;

/** For code that handles every part alike, an operator's own included. */
export function objectsIn(objects: DatabaseObjects, part: Part): { metadata: Metadata }[] {
  return (objects as unknown as Partial<Record<Part, { metadata: Metadata }[]>>)[part] ?? [];
}

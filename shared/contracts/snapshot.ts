import * as z from 'zod';
import { name, text, time } from './fields.ts';
import { claim, cnpgCluster, event, job, pod, quota } from './objects.ts';

export const operatorName = z.enum(['cnpg']);
export type OperatorName = z.infer<typeof operatorName>;

/** The kinds of object that surround a database's resource. */
export const part = z.enum(['pods', 'jobs', 'claims', 'quotas', 'events']);
export type Part = z.infer<typeof part>;

const logExcerpt = z.object({
  pod: name,
  container: name,
  lines: z.array(text),
  /** Why the log could not be read. */
  unread: text.optional(),
});
export type LogExcerpt = z.infer<typeof logExcerpt>;

/** The whole small picture of one database. It holds no Secret and no env value. */
export const snapshot = z.object({
  operator: operatorName,
  /** By the API server's clock. */
  observedAt: time,
  resource: cnpgCluster,
  pods: z.array(pod),
  jobs: z.array(job),
  claims: z.array(claim),
  quotas: z.array(quota),
  events: z.array(event),
  logs: z.array(logExcerpt),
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
    /** The operator's phase changed. */
    phaseChangedAt: time.optional(),
    /** Since when it has been both unavailable and under suspicion, without a break. */
    unservedSince: time.optional(),
    /** Since when it has been failing, or not failing, as it is now. Earlier snapshots that said so may be lost or late. */
    steadySince: time.optional(),
  }),
});
export type Snapshot = z.infer<typeof snapshot>;

export type Unread = Snapshot['unread'];
export type Resource = Snapshot['resource'];
/** The Kubernetes objects of one database. */
export type Picture = Pick<Snapshot, 'operator' | 'resource' | Part>;

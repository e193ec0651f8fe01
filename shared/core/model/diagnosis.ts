import * as z from 'zod';
import { cause, type Cause } from './causes.ts';
import { name, reference, text, time } from './fields.ts';

export const health = z.enum(['Healthy', 'Progressing', 'Paused', 'Degraded', 'Blocked', 'Down', 'Unknown']);
export type Health = z.infer<typeof health>;

export const severity = z.enum(['info', 'warning', 'critical']);
export type Severity = z.infer<typeof severity>;

/** `disruptive` cuts clients off, and `destructive` deletes data. */
const risk = z.enum(['read', 'change', 'disruptive', 'destructive']);
export type Risk = z.infer<typeof risk>;

export const finding = z.object({
  cause,
  severity,
  object: z.object({ kind: z.string(), name: z.string() }),
  summary: z.string(),
  /** When the trouble began. Absent in format 1, and where nothing tells. */
  since: time.optional(),
  /** The decisive piece comes first. */
  evidence: z.array(z.object({ source: z.string(), text: z.string() })),
  /** In the order in which to take them. A step that was stored in format 1 has no `risk`. */
  fix: z.array(z.object({ text: z.string(), command: z.string().optional(), risk: risk.optional() })),
});
export type Finding = z.infer<typeof finding>;
export type ObjectRef = Finding['object'];
export type Evidence = Finding['evidence'][number];
/** A step as it is stored and shown. */
export type StoredFix = Finding['fix'][number];
/** A step as a rule gives it. */
export type Fix = StoredFix & { risk: Risk };

/** Why a finding stands where it does. */
export interface Ranking {
  /** What the rule that found it looks at. */
  stage: string;
  because: string;
  /** What else was seen, and is no finding of its own. */
  folded: { cause: Cause; object: ObjectRef; because: string }[];
}

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
});
export type Condition = z.infer<typeof condition>;

export const databaseRef = z.object({ operator: z.string(), namespace: name, name, uid: z.string() });
export type DatabaseRef = z.infer<typeof databaseRef>;

/** A finding, with what it takes to uphold it while its evidence cannot be read. Times are in milliseconds. */
export const lastKnown = finding.pick({ cause: true, object: true, evidence: true, fix: true }).extend({
  what: z.string(),
  stage: z.string().optional(),
  since: z.number(),
  until: z.number().optional(),
  instance: z.string().optional(),
  /** The instance's pod, and how far that had come. */
  attempt: z.string().optional(),
  /** The parts that were unread when it was found, and that it therefore does not rest on. */
  foundWithout: z.array(z.string()).optional(),
  provisioning: z.boolean().optional(),
  terminal: z.enum(['job', 'data']).optional(),
  /** The database had no other copy of its data. */
  wasLastCopy: z.boolean().optional(),
  background: z.boolean().optional(),
  outage: z.boolean().optional(),
  readyLog: z.object({ pod: z.string(), container: z.string() }).optional(),
  check: z.string().optional(),
  explains: z.array(cause).optional(),
});
export type LastKnown = z.infer<typeof lastKnown>;

/** A value is absent where it is not known, or may be a secret. */
const fieldChange = z.object({ field: reference, from: reference.optional(), to: reference.optional() });
export type FieldChange = z.infer<typeof fieldChange>;

/** Where it is not known which of a manager's fields it changed, `field` is their common parent. */
export const edit = z.object({
  time,
  manager: text.optional(),
  ...fieldChange.shape,
  /** Those fields, if they are few. */
  among: z.array(fieldChange).optional(),
});
export type Edit = z.infer<typeof edit>;

/** An edit to a database, or to an object beside it. */
export const change = edit.extend({ object: finding.shape.object });
export type Change = z.infer<typeof change>;

export const diagnosis = z.object({
  health,
  summary: z.string(),
  /** Root cause first. */
  findings: z.array(finding),
  conditions: z.array(condition),
  /** The edits shortly before its trouble, newest first. */
  changes: z.array(change).optional(),
  /** Causes that were seen but are still within their grace period. */
  pending: z.array(cause),
  /** It is down for a reason that leaves no doubt. */
  isConclusive: z.literal(true).optional(),
  /** Only in a stored diagnosis. It outlasts a spell of `Unknown`. */
  lastKnown: z.array(lastKnown).optional(),
});
export type Diagnosis = z.infer<typeof diagnosis>;

export function isFailing(state: Health): boolean {
  return state === 'Degraded' || state === 'Blocked' || state === 'Down';
}

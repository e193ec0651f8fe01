import * as z from 'zod';
import { cause } from './causes.ts';
import { databaseRef, diagnosis } from './diagnosis.ts';
import { busEvent, order } from './events.ts';
import { time } from './fields.ts';
import { incidentState, removal } from './incident.ts';
import { onCallState } from './on-call.ts';

const labels = z.record(z.string(), z.string());

/** The labels and annotations that routes and silences match on. */
export const tags = z.object({
  labels,
  silencedUntil: z.string().optional(),
  /** As last read. Absent if it has never been readable. */
  namespace: z
    .object({ labels, silencedUntil: z.string().optional(), channel: z.string().optional() })
    .optional(),
});
export type Tags = z.infer<typeof tags>;

/** All that is stored about one database. */
export const databaseState = z.object({
  database: databaseRef,
  /** The order of the newest event applied. */
  order,
  observedAt: time,
  generation: z.number().optional(),
  diagnosis: diagnosis.optional(),
  /** The last root cause reported. It is kept while the health is Unknown. */
  cause: cause.optional(),
  incidents: incidentState,
  tags: tags.optional(),
  /** Absent until someone acknowledges or silences. */
  onCall: onCallState.optional(),
  /** Makes this a tombstone, which keeps a late snapshot from reviving the database. */
  removed: removal.optional(),
  /** Events stored with this state and not yet known to be published. */
  outbox: z.array(busEvent),
});
export type DatabaseState = z.infer<typeof databaseState>;

/** What the watchdog knows of a site. Its times are the watchdog's own. */
export const siteState = z.object({
  order,
  heardAt: time,
  syncedAt: time,
  problem: z.string().optional(),
  retired: z.boolean(),
  /** When its open incidents were last offered to the receivers again. */
  repeatedAt: time.optional(),
  incidents: incidentState,
  outbox: z.array(busEvent),
});
export type SiteState = z.infer<typeof siteState>;

/** A patch of a database's conditions that is about to be sent, or was and has no audit record yet. */
const intent = z.object({
  id: z.string(),
  time: z.number(),
  incidentId: z.string().optional(),
  /** The text for its audit record. */
  changes: z.string(),
  /** What the database has once the patch is applied. */
  conditions: diagnosis.shape.conditions,
  generation: z.number().optional(),
});
export type Intent = z.infer<typeof intent>;

/** Intents are stored in the leases table under their own keys, since the conditions function may write no other table. */
export const lease = z.object({
  until: z.number(),
  intent: intent.optional(),
  /** The time of the last intent's record. */
  recordedAt: z.number().optional(),
});
export type Lease = z.infer<typeof lease>;

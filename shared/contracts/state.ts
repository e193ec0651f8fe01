import * as z from 'zod';
import { cause, databaseRef, diagnosis } from './diagnosis.ts';
import { busEvent, order } from './events.ts';
import { time } from './fields.ts';
import { incidentState, removal } from './incident.ts';

/** All that is stored about one database. */
export const databaseState = z.object({
  database: databaseRef,
  /** Of the newest message applied. */
  order,
  observedAt: time,
  generation: z.number().optional(),
  diagnosis: diagnosis.optional(),
  /** The last root cause reported. It outlasts spells in which pgwhy cannot tell. */
  cause: cause.optional(),
  incidents: incidentState,
  /** Makes this a tombstone, which keeps a late snapshot from reviving the database. */
  removed: removal.optional(),
  /** Events stored with this state and not yet known to be published. */
  outbox: z.array(busEvent),
});
export type DatabaseState = z.infer<typeof databaseState>;

/** What one receiver has been told of one incident. */
export const delivery = z.object({
  /** The service's handle on the conversation, once there is one. */
  handle: z.record(z.string(), z.string()).optional(),
  /** The revision of the incident that the receiver has, and its cause and severity then. */
  told: z.object({ revision: z.number(), headline: z.string(), closed: z.boolean() }).optional(),
  /** A message that may or may not have arrived. */
  attempt: z.object({ marker: z.string(), at: time }).optional(),
});
export type Delivery = z.infer<typeof delivery>;

/** The one key of the `sites` table. */
export const SITE_KEY = 'site';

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

export const lease = z.object({ until: z.number() });
export type Lease = z.infer<typeof lease>;

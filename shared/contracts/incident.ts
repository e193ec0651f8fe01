import * as z from 'zod';
import { databaseRef, finding, health } from './diagnosis.ts';
import { time } from './fields.ts';

export const removal = z.enum(['deleted', 'unwatched']);
export type Removal = z.infer<typeof removal>;

export const incident = z.object({
  id: z.string(),
  /** Absent when the incident is about the whole site. */
  database: databaseRef.optional(),
  /** Rises with each change that people should see. */
  revision: z.number(),
  /** When the problem was first seen, which is before the incident opened. */
  startedAt: time,
  health,
  finding,
  ending: z
    .object({ as: z.enum(['recovered', 'paused', ...removal.options]), at: time, summary: z.string() })
    .optional(),
});
export type Incident = z.infer<typeof incident>;
export type Ending = NonNullable<Incident['ending']>;

/** What the incident state machine remembers of one database. */
export const incidentState = z.object({
  /** The open incident, or else the last one. */
  incident: incident.optional(),
  /** The one before it, whose end a receiver must hear first. */
  previous: incident.optional(),
  failingSince: time.optional(),
  clearSince: time.optional(),
});
export type IncidentState = z.infer<typeof incidentState>;

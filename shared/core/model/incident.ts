import * as z from 'zod';
import { cause } from './causes.ts';
import { change, databaseRef, finding, health } from './diagnosis.ts';
import { time } from './fields.ts';

export const removal = z.enum(['deleted', 'unwatched']);
export type Removal = z.infer<typeof removal>;

/** Something that happened to a database, for the threads and tickets of its incident. */
export const note = z.object({
  id: z.string(),
  time,
  text: z.string(),
  /** It tells of an acknowledgement or a silence, so no silence holds it back. */
  isOnCall: z.boolean().optional(),
});
export type Note = z.infer<typeof note>;

export const incident = z.object({
  id: z.string(),
  /** Absent when the incident is about the whole site. */
  database: databaseRef.optional(),
  /** Rises with each change that people should see. */
  revision: z.number(),
  /** When the problem was first seen, which is before the incident opened. */
  startedAt: time,
  /** When it opened, or last reopened. */
  openedAt: time,
  /** When the trouble began, if the finding now tells of a later time or of none. */
  since: time.optional(),
  /** When its latest relapse was first seen. */
  relapsedAt: time.optional(),
  /** How often it has reopened. */
  relapses: z.number().optional(),
  /** It keeps reopening, or going back to an earlier cause. */
  flapping: z.boolean().optional(),
  /** The latest ones, oldest first. */
  notes: z.array(note).optional(),
  health,
  /** The first root cause. */
  finding,
  /** One for each further root cause, in order. */
  otherFindings: z.array(finding).optional(),
  /** The edits shortly before it, newest first. */
  changes: z.array(change).optional(),
  acknowledgement: z
    .object({
      by: z.string(),
      at: time,
      /** The incident has turned critical or gained a cause since. */
      isOutdated: z.boolean().optional(),
    })
    .optional(),
  /** The database's own silence, while one stands. */
  silence: z
    .object({
      until: time,
      by: z.string().optional(),
      reason: z.string().optional(),
      endsOnRecovery: z.boolean().optional(),
    })
    .optional(),
  /** Causes that have ended while another went on. */
  formerCauses: z.array(cause).optional(),
  /** When it last turned critical, if that was after it opened. */
  worsenedAt: time.optional(),
  ending: z
    .object({ as: z.enum(['recovered', 'paused', ...removal.options]), at: time, summary: z.string() })
    .optional(),
});
export type Incident = z.infer<typeof incident>;
export type Acknowledgement = NonNullable<Incident['acknowledgement']>;
export type Silence = NonNullable<Incident['silence']>;
export type Ending = NonNullable<Incident['ending']>;

/** What the incident state machine remembers of one database. */
export const incidentState = z.object({
  /** The open incident, or else the last one. */
  incident: incident.optional(),
  /** The previous incident. A receiver must get its close before the next one opens. */
  previous: incident.optional(),
  failingSince: time.optional(),
  clearSince: time.optional(),
  /** Each health and cause that the incident has had. */
  seen: z.array(z.string()).optional(),
  /** When it lately reopened or went back to one of those. */
  returns: z.array(time).optional(),
});
export type IncidentState = z.infer<typeof incidentState>;

// What the audit function keeps beside the trail, so that a report need not read all of it. Times are in milliseconds.
// These have no schemas: only pgwhy writes them, and a report reads them by the ten thousand.
import type { Cause } from './causes.ts';
import type { Change, DatabaseRef, Finding, Health } from './diagnosis.ts';
import type { Ending, Note } from './incident.ts';

interface Expiring {
  /** It is deleted once this is older than `audit.retention`. */
  endedAt?: number;
}

/** Without a health, the incident closed. Revision 0 is a step that was read from an audit record. */
export type IncidentStep = [revision: number, time: number, health?: Health];

export interface IncidentSummary extends Expiring {
  id: string;
  database?: DatabaseRef;
  /** The highest that has been applied. */
  revision: number;
  /** When the trouble began, when pgwhy first saw it, and when the incident first opened. */
  since: number;
  startedAt: number;
  openedAt: number;
  /** The last diagnosis at its worst health. */
  worst: { revision: number; health: Health; cause: Cause };
  steps: IncidentStep[];
  relapses?: number;
  acknowledgement?: { by: string; at: string };
  endedAs?: Ending['as'];
}

export interface IncidentEvidence extends Expiring {
  /** Each health and cause that it had, with the last finding for it. */
  findings: { revision: number; firstSeenAt: number; health: Health; finding: Finding }[];
  changes: Change[];
  notes: Note[];
}

/** `idle` is paused, or not yet started. */
export type ServiceState = 'up' | 'down' | 'idle' | 'unknown' | 'unwatched' | 'deleted';
export type Transition = [time: number, state: ServiceState];

export interface DatabaseSummary extends Expiring {
  database: DatabaseRef;
  /** Oldest first. */
  transitions: Transition[];
}

/** `run` tells one unbroken run of the forwarder from the next. */
export type Watch = [run: number, from: number, to: number];

/** When a site was watched, on one day. */
export interface Coverage extends Expiring {
  /** The longest time between two signs of life of one run that is still no gap. */
  tolerance: number;
  watches: Watch[];
}

export interface Summaries {
  /** By the incident's id. */
  incidents: IncidentSummary;
  evidence: IncidentEvidence;
  /** By the database's UID. */
  databases: DatabaseSummary;
  /** By the date. */
  coverage: Coverage;
  /** What has been summarized of a state that is older than summaries: `databases` or `incidents`. */
  imports: Expiring & { of: string };
}
export type SummaryKind = keyof Summaries;

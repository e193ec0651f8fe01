// An incident as `incidents` and `report` print it.
import type { Cause } from '../model/causes.ts';
import type { DatabaseRef, Health } from '../model/diagnosis.ts';
import type { Ending } from '../model/incident.ts';
import type { IncidentSummary } from '../model/summaries.ts';
import { SECOND, timestamp } from '../text/time.ts';

export interface ListedSilence {
  /** Absent if it has no end. */
  until?: string;
  by?: string;
  reason?: string;
  endsOnRecovery?: boolean;
  /** Present if other receivers still hear of the incident. */
  receivers?: string[];
}

export interface ListedIncident {
  id: string;
  site: string;
  /** Absent when the incident is about the whole site. */
  database?: DatabaseRef;
  state: 'open' | Ending['as'];
  health: Health;
  cause: Cause;
  otherCauses?: Cause[];
  summary: string;
  since: string;
  openedAt: string;
  endedAt?: string;
  durationSeconds: number;
  relapses?: number;
  acknowledgedBy?: string;
  acknowledgedAt?: string;
  silence?: ListedSilence;
}

export function listedIncident(site: string, incident: IncidentSummary, now: number): ListedIncident {
  const { id, database, worst, since, openedAt, endedAt, endedAs, relapses, acknowledgement } = incident;
  return {
    id,
    site,
    database,
    state: endedAs ?? 'open',
    health: worst.health,
    cause: worst.cause,
    summary: worst.summary,
    since: timestamp(since),
    openedAt: timestamp(openedAt),
    endedAt: endedAt === undefined ? undefined : timestamp(endedAt),
    durationSeconds: Math.max(0, (endedAt ?? now) - since) / SECOND,
    relapses,
    acknowledgedBy: acknowledgement?.by,
    acknowledgedAt: acknowledgement?.at,
  };
}

// An incident as `incidents` and `report` print it.
import type { Cause } from '../model/causes.ts';
import type { DatabaseRef, Health } from '../model/diagnosis.ts';
import type { Ending } from '../model/incident.ts';
import type { IncidentSummary } from '../model/summaries.ts';
import { DAY, HOUR, MINUTE, SECOND, timestamp } from '../text/time.ts';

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
  /** Only while it is open, and in its own report. */
  summary?: string;
  since: string;
  openedAt: string;
  endedAt?: string;
  durationSeconds: number;
  relapses?: number;
  acknowledgedBy?: string;
  acknowledgedAt?: string;
  /** It has got worse since, so nobody has taken on what it is now. */
  isAcknowledgementOutdated?: boolean;
  silence?: ListedSilence;
}

const dates = new Map<number, string>();
const TWO_DIGITS = Array.from({ length: 60 }, (_, value) => String(value).padStart(2, '0'));
const digits = (value: number): string => TWO_DIGITS[Math.floor(value)] ?? '';

/** To the second. `Date` would take a fifth of the time that a long list does. */
function toSecond(time: number): string {
  const day = Math.floor(time / DAY);
  const rest = time - day * DAY;
  let date = dates.get(day);
  if (!date) dates.set(day, (date = timestamp(time).slice(0, 11)));
  return `${date}${digits(rest / HOUR)}:${digits((rest % HOUR) / MINUTE)}:${digits((rest % MINUTE) / SECOND)}Z`;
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

    since: toSecond(since),
    openedAt: toSecond(openedAt),
    endedAt: endedAt === undefined ? undefined : toSecond(endedAt),
    durationSeconds: Math.max(0, (endedAt ?? now) - since) / SECOND,
    relapses,
    acknowledgedBy: acknowledgement?.by,
    acknowledgedAt: acknowledgement?.at,
  };
}

// Availability and time to recover over a period, by database and by cause.
import type { Cause } from '../model/causes.ts';
import type { DatabaseRef } from '../model/diagnosis.ts';
import { pathOf } from '../model/names.ts';
import type { DatabaseSummary, IncidentSummary } from '../model/summaries.ts';
import { SECOND, timestamp } from '../text/time.ts';
import { difference, type Interval } from './intervals.ts';
import { listedIncident, type ListedIncident } from './listing.ts';
import { measure, WatchClock, type Times } from './uptime.ts';

export interface SiteHistory {
  site: string;
  watched: Interval[];
  databases: DatabaseSummary[];
  incidents: IncidentSummary[];
}

interface Recovery {
  incidents: number;
  recovered: number;
  /** Null if none recovered. */
  timeToRecover: { medianSeconds: number; meanSeconds: number; maxSeconds: number } | null;
}

export interface Availability extends Recovery {
  /** Up, as a share of up and down. Null if it was seen to be neither. */
  availability: number | null;
  /** It includes the degraded time. */
  upSeconds: number;
  degradedSeconds: number;
  downSeconds: number;
  idleSeconds: number;
  unknownSeconds: number;
}

export interface PeriodReport {
  from: string;
  to: string;
  total: Availability;
  sites: { site: string; watchedSeconds: number; unknownSeconds: number; gaps: Gap[] }[];
  /** Most downtime first. */
  databases: ({ site: string; database: DatabaseRef; removed?: string } & Availability)[];
  causes: ({ cause: Cause; downSeconds: number } & Recovery)[];
  longestIncidents: ListedIncident[];
}

export interface Gap {
  from: string;
  to: string;
}

const PARTS = ['up', 'degraded', 'down', 'idle', 'unknown'] as const;
const LONGEST_LISTED = 10;

export function seconds(milliseconds: number): number {
  return Math.round(milliseconds) / SECOND;
}

function gapsIn(period: Interval, watched: Interval[]): Gap[] {
  return difference([period], watched).map(([from, to]) => ({ from: timestamp(from), to: timestamp(to) }));
}

/** The times to recover of some incidents, with NaN for each that has not recovered. */
function recoveryOf(all: number[]): Recovery {
  const times = new Float64Array(all.filter((time) => time >= 0)).sort();
  const { length } = times;
  const middle = ((times[(length - 1) >> 1] ?? 0) + (times[length >> 1] ?? 0)) / 2;
  const timeToRecover = {
    medianSeconds: seconds(middle),
    meanSeconds: seconds(times.reduce((sum, time) => sum + time, 0) / length),
    maxSeconds: seconds(times.at(-1) ?? 0),
  };
  return { incidents: all.length, recovered: length, timeToRecover: length > 0 ? timeToRecover : null };
}

function availabilityOf({ up, degraded, down, idle, unknown }: Times, recovery: Recovery): Availability {
  return {
    availability: up + down > 0 ? up / (up + down) : null,
    upSeconds: seconds(up),
    degradedSeconds: seconds(degraded),
    downSeconds: seconds(down),
    idleSeconds: seconds(idle),
    unknownSeconds: seconds(unknown),
    ...recovery,
  };
}

function byDatabase(incidents: IncidentSummary[], from: number, to: number): Map<string, IncidentSummary[]> {
  const groups = new Map<string, IncidentSummary[]>();
  incidents.forEach((incident) => {
    const { database, since, endedAt = to } = incident;
    if (!database || since >= to || endedAt < from) return;
    if (!groups.get(database.uid)?.push(incident)) groups.set(database.uid, [incident]);
  });
  return groups;
}

export function periodReport(histories: SiteHistory[], period: Interval): PeriodReport {
  const [from, to] = period;
  const total: Times = { up: 0, degraded: 0, down: 0, idle: 0, unknown: 0 };
  const databases: PeriodReport['databases'] = [];
  const causes = new Map<Cause, { down: number; recoveries: number[] }>();
  const longest: { site: string; incident: IncidentSummary; length: number }[] = [];

  const recoveryTime = ({ since, endedAs, endedAt = Infinity }: IncidentSummary): number =>
    endedAs === 'recovered' && endedAt <= to ? endedAt - since : NaN;
  function count(site: string, incident: IncidentSummary, down: number): void {
    let tally = causes.get(incident.worst.cause);
    if (!tally) causes.set(incident.worst.cause, (tally = { down: 0, recoveries: [] }));
    tally.down += down;
    tally.recoveries.push(recoveryTime(incident));
    const length = (incident.endedAt ?? to) - incident.since;
    if (length <= (longest[LONGEST_LISTED - 1]?.length ?? -1)) return;
    longest.push({ site, incident, length });
    longest.sort((a, b) => b.length - a.length).splice(LONGEST_LISTED);
  }

  for (const { site, watched, ...history } of histories) {
    const clock = new WatchClock(watched, period);
    const groups = byDatabase(history.incidents, from, to);
    for (const { database, endedAt, transitions } of history.databases) {
      const incidents = groups.get(database.uid) ?? [];
      if ((endedAt ?? to) < from && incidents.length === 0) continue;
      const times = measure(transitions, incidents, clock, (incident, down) => count(site, incident, down));
      for (const part of PARTS) total[part] += times[part];
      const removed = (endedAt ?? Infinity) <= to ? transitions.at(-1)?.[1] : undefined;
      const recovery = recoveryOf(incidents.map(recoveryTime));
      databases.push(Object.assign({ site, database, removed }, availabilityOf(times, recovery)));
    }
  }

  const all = ([] as number[]).concat(...[...causes.values()].map(({ recoveries }) => recoveries));
  return {
    from: timestamp(from),
    to: timestamp(to),
    total: availabilityOf(total, recoveryOf(all)),
    sites: histories.map(({ site, watched }) => {
      const known = new WatchClock(watched, period).total;
      const gaps = gapsIn(period, watched);
      return { site, watchedSeconds: seconds(known), unknownSeconds: seconds(to - from - known), gaps };
    }),
    databases: databases.sort(
      (a, b) => worstFirst(a, b) || (pathOf(a.database) < pathOf(b.database) ? -1 : 1),
    ),
    causes: [...causes]
      .map(([cause, { down, recoveries }]) => ({
        cause,
        downSeconds: seconds(down),
        ...recoveryOf(recoveries),
      }))
      .sort(worstFirst),
    longestIncidents: longest.map(({ site, incident }) => listedIncident(site, incident, to)),
  };
}

type Burden = Pick<Availability, 'downSeconds' | 'incidents'>;

function worstFirst(a: Burden, b: Burden): number {
  return b.downSeconds - a.downSeconds || b.incidents - a.incidents;
}

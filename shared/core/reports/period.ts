// Availability and time to recover over a period, by database and by cause.
import type { Cause } from '../model/causes.ts';
import { pathOf, type DatabaseRef } from '../model/diagnosis.ts';
import type { DatabaseSummary, IncidentSummary } from '../model/summaries.ts';
import { SECOND, timestamp } from '../text/time.ts';
import { timesOf } from './incident-summary.ts';
import { difference, intersection, lengthOf, union, type Interval } from './intervals.ts';
import { listedIncident, type ListedIncident } from './listing.ts';
import { timesIn } from './watched.ts';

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

const PARTS = ['up', 'degraded', 'down', 'idle', 'unknown'] as const;
type Times = Record<(typeof PARTS)[number], number>;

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

const LONGEST_LISTED = 10;

export function seconds(milliseconds: number): number {
  return Math.round(milliseconds) / SECOND;
}

export function gapsIn(period: Interval, watched: Interval[]): Gap[] {
  return difference([period], watched).map(([from, to]) => ({ from: timestamp(from), to: timestamp(to) }));
}

/** Only an incident that recovered within the period has a time to recover. */
function recoveryOf(incidents: IncidentSummary[], to: number): Recovery {
  const times = Float64Array.from(
    incidents
      .filter(({ endedAs, endedAt = Infinity }) => endedAs === 'recovered' && endedAt <= to)
      .map(({ since, endedAt = since }) => endedAt - since),
  ).sort();
  const { length } = times;
  const middle = ((times[(length - 1) >> 1] ?? 0) + (times[length >> 1] ?? 0)) / 2;
  const timeToRecover = {
    medianSeconds: seconds(middle),
    meanSeconds: seconds(times.reduce((sum, time) => sum + time, 0) / length),
    maxSeconds: seconds(times.at(-1) ?? 0),
  };
  return { incidents: incidents.length, recovered: length, timeToRecover: length > 0 ? timeToRecover : null };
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

/** `downtimes` has one entry for each of the incidents. */
export function measure(
  { transitions }: Pick<DatabaseSummary, 'transitions'>,
  incidents: IncidentSummary[],
  watched: Interval[],
  period: Interval,
): Times & { downtimes: number[] } {
  const existed = difference([period], timesIn(transitions, 'deleted'));
  const seen = intersection(existed, watched);
  const judged = intersection(seen, union(timesIn(transitions, 'up', 'down')));
  const outages = incidents.map((incident) => timesOf(incident, 'Down'));
  const down = intersection(judged, union(timesIn(transitions, 'down').concat(...outages)));
  const up = difference(judged, down);
  const degraded = intersection(up, union(incidents.flatMap((incident) => timesOf(incident, 'Degraded'))));
  const idle = lengthOf(intersection(seen, timesIn(transitions, 'idle')));
  return {
    up: lengthOf(up),
    degraded: lengthOf(degraded),
    down: lengthOf(down),
    idle,
    unknown: lengthOf(existed) - lengthOf(judged) - idle,
    downtimes: outages.map((times) => lengthOf(intersection(times, judged))),
  };
}

function grouped<Key, Item>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function periodReport(histories: SiteHistory[], period: Interval): PeriodReport {
  const [from, to] = period;
  const total: Times = { up: 0, degraded: 0, down: 0, idle: 0, unknown: 0 };
  const databases: PeriodReport['databases'] = [];
  const counted: { site: string; incident: IncidentSummary; down: number; length: number }[] = [];

  for (const { site, watched, ...history } of histories) {
    const during = history.incidents.filter(({ since, endedAt = to }) => since < to && endedAt >= from);
    const byDatabase = grouped(during, ({ database }) => database?.uid);
    for (const summary of history.databases) {
      const { database, endedAt, transitions } = summary;
      const incidents = byDatabase.get(database.uid) ?? [];
      if ((endedAt ?? to) < from && incidents.length === 0) continue;
      const times = measure(summary, incidents, watched, period);
      for (const part of PARTS) total[part] += times[part];
      incidents.forEach((incident, index) => {
        const length = (incident.endedAt ?? to) - incident.since;
        counted.push({ site, incident, down: times.downtimes[index] ?? 0, length });
      });
      const removed = (endedAt ?? Infinity) <= to ? transitions.at(-1)?.[1] : undefined;
      databases.push({ site, database, removed, ...availabilityOf(times, recoveryOf(incidents, to)) });
    }
  }

  const recoveryIn = (some: typeof counted): Recovery =>
    recoveryOf(
      some.map(({ incident }) => incident),
      to,
    );
  const causes = [...grouped(counted, ({ incident }) => incident.worst.cause)].map(([cause, some]) => ({
    cause,
    downSeconds: seconds(some.reduce((sum, { down }) => sum + down, 0)),
    ...recoveryIn(some),
  }));
  return {
    from: timestamp(from),
    to: timestamp(to),
    total: availabilityOf(total, recoveryIn(counted)),
    sites: histories.map(({ site, watched }) => {
      const known = lengthOf(intersection([period], watched));
      const gaps = gapsIn(period, watched);
      return { site, watchedSeconds: seconds(known), unknownSeconds: seconds(to - from - known), gaps };
    }),
    databases: databases.sort(
      (a, b) => worstFirst(a, b) || (pathOf(a.database) < pathOf(b.database) ? -1 : 1),
    ),
    causes: causes.sort(worstFirst),
    longestIncidents: counted
      .sort((a, b) => b.length - a.length)
      .slice(0, LONGEST_LISTED)
      .map(({ site, incident }) => listedIncident(site, incident, to)),
  };
}

type Burden = Pick<Availability, 'downSeconds' | 'incidents'>;

function worstFirst(a: Burden, b: Burden): number {
  return b.downSeconds - a.downSeconds || b.incidents - a.incidents;
}

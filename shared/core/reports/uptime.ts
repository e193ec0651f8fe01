// How long a database was up, down and neither. A report does this for thousands of incidents before V8 has optimized
// any of it, so the loops are plain and allocate little.
import type { Health } from '../model/diagnosis.ts';
import type { IncidentSummary, ServiceState, Transition } from '../model/summaries.ts';
import { MINUTE } from '../text/time.ts';
import { intersection, lengthOf, union, type Interval } from './intervals.ts';

export interface Times {
  /** It includes the degraded time. */
  up: number;
  degraded: number;
  down: number;
  idle: number;
  unknown: number;
}

/** A grace period hides the start of an outage. Trouble that began long before it was not yet an outage. */
const LONGEST_UNSEEN = 10 * MINUTE;

/** The index of the last of the ascending `values` that is at most `limit`, or -1. */
function lastUpTo(values: number[], limit: number): number {
  let low = -1;
  for (let high = values.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if ((values[middle] ?? 0) <= limit) low = middle;
    else high = middle;
  }
  return low;
}

/** A clock that starts at 0, and runs only within the period and while the site was watched. */
export class WatchClock {
  readonly #starts: number[] = [];
  readonly #readings = [0];

  constructor(
    watched: Interval[],
    readonly period: Interval,
  ) {
    for (const [from, to] of intersection([period], watched)) {
      this.#starts.push(from);
      this.#readings.push(this.total + to - from);
    }
  }

  get total(): number {
    return this.#readings.at(-1) ?? 0;
  }

  at(time: number): number {
    const index = lastUpTo(this.#starts, time);
    if (index < 0) return 0;
    const running = (this.#readings[index] ?? 0) + time - (this.#starts[index] ?? 0);
    return Math.min(running, this.#readings[index + 1] ?? 0);
  }
}

/** `onIncident` is told how long the database was down in each of its incidents. */
export function measure(
  transitions: Transition[],
  incidents: IncidentSummary[],
  clock: WatchClock,
  onIncident?: (incident: IncidentSummary, down: number) => void,
): Times {
  const [start, end] = clock.period;
  let [up, down, idle, deleted] = [0, 0, 0, 0];
  // At each transition: the clock, and the time up and down until then.
  const readings = transitions.map((transition) => clock.at(transition[0]));
  const ups: number[] = [];
  const downs: number[] = [];
  transitions.forEach(({ 0: time, 1: state }, index) => {
    ups.push(up);
    downs.push(down);
    const length = (readings[index + 1] ?? clock.total) - (readings[index] ?? 0);
    if (state === 'up') up += length;
    else if (state === 'down') down += length;
    else if (state === 'idle') idle += length;
    else if (state === 'deleted')
      deleted += Math.max(0, Math.min(transitions[index + 1]?.[0] ?? end, end) - Math.max(time, start));
  });
  function timeIn(state: ServiceState, sums: number[], reading: number): number {
    const index = lastUpTo(readings, reading);
    if (index < 0) return 0;
    return (sums[index] ?? 0) + (transitions[index]?.[1] === state ? reading - (readings[index] ?? 0) : 0);
  }

  // An incident can show trouble in what the transitions count as up. These are stretches of that time.
  const outages: Interval[] = [];
  const degradations: Interval[] = [];
  incidents.forEach((incident) => {
    let downtime = 0;
    forEachHealth(incident, (health, since, until) => {
      const from = clock.at(since);
      const to = clock.at(until);
      if (to <= from || (health !== 'Down' && health !== 'Degraded')) return;
      const upFrom = timeIn('up', ups, from);
      const upTo = timeIn('up', ups, to);
      if (upTo > upFrom) (health === 'Down' ? outages : degradations).push([upFrom, upTo]);
      if (health === 'Down')
        downtime += upTo - upFrom + timeIn('down', downs, to) - timeIn('down', downs, from);
    });
    onIncident?.(incident, downtime);
  });
  const lost = lengthOf(union(outages));
  return {
    up: up - lost,
    degraded: degradations.length && lengthOf(union([...outages, ...degradations])) - lost,
    down: down + lost,
    idle,
    unknown: end - start - deleted - up - down - idle,
  };
}

/** An open incident has its last health for ever. */
function forEachHealth(
  { steps, since, startedAt, worst, endedAt = Infinity }: IncidentSummary,
  visit: (health: Health | undefined, from: number, to: number) => void,
): void {
  let from = Math.max(since, startedAt - LONGEST_UNSEEN);
  let current: Health | undefined = steps[0]?.[2] ?? worst.health;
  steps.forEach((step) => {
    if (step[2] === current) return;
    visit(current, from, step[1]);
    from = step[1];
    current = step[2];
  });
  visit(current, from, endedAt);
}

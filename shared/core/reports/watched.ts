// When a site was watched, and what each database was then seen to do. News may come twice, and in any order.
import type { DatabaseRef, Health } from '../model/diagnosis.ts';
import type { Coverage, DatabaseSummary, ServiceState, Transition, Watch } from '../model/summaries.ts';
import { union, type Interval } from './intervals.ts';

/** These keep a summary well within a DynamoDB item. What is dropped becomes unknown. */
const MAX_WATCHES = 2000;
const MAX_TRANSITIONS = 2000;

/** So many of the latest transitions are kept even if they change nothing, since one in between may still come. */
const UNSETTLED = 8;

export interface SignOfLife {
  run: number;
  time: number;
  tolerance: number;
}

function joined(watches: Watch[], tolerance: number): Watch[] {
  const result: Watch[] = [];
  for (const [run, from, to] of watches.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const last = result.at(-1);
    if (last?.[0] === run && from - last[2] <= tolerance) last[2] = Math.max(last[2], to);
    else result.push([run, from, to]);
  }
  return result;
}

export function withSignOfLife(known: Coverage | undefined, { run, time, tolerance }: SignOfLife): Coverage {
  return {
    tolerance,
    watches: joined([...(known?.watches ?? []), [run, time, time]], tolerance).slice(-MAX_WATCHES),
    endedAt: Math.max(time, known?.endedAt ?? 0),
  };
}

/** `days` come oldest first. */
export function watchedTimes(days: Coverage[]): Interval[] {
  // With the day before, for the time around midnight.
  const watches = days.flatMap(({ watches, tolerance }, index) =>
    joined([...(days[index - 1]?.watches ?? []), ...watches], tolerance),
  );
  return union(watches.map(([, from, to]) => [from, to]));
}

/** `Progressing` has none: it may be a first start, a wake-up or a switchover, so what held before still holds. */
export const STATE_OF: Partial<Record<Health, ServiceState>> = {
  Healthy: 'up',
  Degraded: 'up',
  Down: 'down',
  Paused: 'idle',
  Blocked: 'idle',
  Unknown: 'unknown',
};

export function withTransition(
  known: DatabaseSummary | undefined,
  database: DatabaseRef,
  time: number,
  state: ServiceState | undefined,
): DatabaseSummary {
  const earlier = known?.transitions ?? [];
  if (!state || earlier.some((each) => each[0] === time && each[1] === state))
    return known ?? { database, transitions: [] };
  const transitions = [...earlier, [time, state] satisfies Transition]
    .sort((a, b) => a[0] - b[0])
    .filter((each, index, all) => index >= all.length - UNSETTLED || each[1] !== all[index - 1]?.[1])
    .slice(-MAX_TRANSITIONS);
  const [lastAt, last] = transitions.at(-1) ?? [];
  return { database, transitions, endedAt: last === 'deleted' || last === 'unwatched' ? lastAt : undefined };
}

/** Keeps the transition that still held at `time`. */
export function withoutOlderThan(summary: DatabaseSummary, time: number): DatabaseSummary {
  const held = summary.transitions.findLastIndex((each) => each[0] <= time);
  return { ...summary, transitions: summary.transitions.slice(Math.max(0, held)) };
}

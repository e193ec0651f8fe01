// Sets of time, as sorted intervals that do not overlap.
export type Interval = [from: number, to: number];

export function union(intervals: Interval[]): Interval[] {
  const merged: Interval[] = [];
  for (const interval of intervals.toSorted((a, b) => a[0] - b[0])) {
    if (interval[1] <= interval[0]) continue;
    const last = merged.at(-1);
    if (last && interval[0] <= last[1]) last[1] = Math.max(last[1], interval[1]);
    else merged.push([interval[0], interval[1]]);
  }
  return merged;
}

export function intersection(some: Interval[], others: Interval[]): Interval[] {
  const common: Interval[] = [];
  for (let i = 0, j = 0, a = some[0], b = others[0]; a && b; a = some[i], b = others[j]) {
    const [from, to] = [Math.max(a[0], b[0]), Math.min(a[1], b[1])];
    if (from < to) common.push([from, to]);
    if (a[1] < b[1]) i++;
    else j++;
  }
  return common;
}

export function difference(some: Interval[], others: Interval[]): Interval[] {
  const gaps = others.map((other, index): Interval => [others[index - 1]?.[1] ?? -Infinity, other[0]]);
  return intersection(some, [...gaps, [others.at(-1)?.[1] ?? -Infinity, Infinity]]);
}

export function lengthOf(intervals: Interval[]): number {
  return intervals.reduce((sum, interval) => sum + interval[1] - interval[0], 0);
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Milliseconds since the epoch. A missing time counts as long ago. */
export function instant(time: string | null | undefined): number {
  return time ? Date.parse(time) : 0;
}

export function latest(...times: (string | null | undefined)[]): number {
  return times.reduce<number>((newest, time) => Math.max(newest, instant(time)), 0);
}

export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace('.000Z', 'Z');
}

/** The precision that Kubernetes keeps. */
export function wholeSeconds(time: string): string {
  return timestamp(Math.floor(instant(time) / SECOND) * SECOND);
}

/** The two largest units, such as `2h 5m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds >= DAY) return inUnits(milliseconds / DAY, 'd', (milliseconds % DAY) / HOUR, 'h');
  if (milliseconds >= HOUR) return inUnits(milliseconds / HOUR, 'h', (milliseconds % HOUR) / MINUTE, 'm');
  if (milliseconds >= MINUTE)
    return inUnits(milliseconds / MINUTE, 'm', (milliseconds % MINUTE) / SECOND, 's');
  return milliseconds >= SECOND ? `${Math.floor(milliseconds / SECOND)}s` : '0s';
}

function inUnits(count: number, unit: string, rest: number, smaller: string): string {
  return `${Math.floor(count)}${unit}${rest >= 1 ? ` ${Math.floor(rest)}${smaller}` : ''}`;
}

export const NOT_A_TIME = 'not a time such as 2026-11-02T10:00:00Z';

export function isTime(text: string): boolean {
  return /^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:?\d\d)$/.test(text) && !Number.isNaN(Date.parse(text));
}

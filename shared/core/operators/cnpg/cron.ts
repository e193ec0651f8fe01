// Schedules as the operator reads them: seconds first, the day of the week optional, in UTC.
import { DAY, HOUR, MINUTE, SECOND } from '../../text/time.ts';

const DESCRIPTORS = new Map([
  ['@yearly', '0 0 0 1 1 *'],
  ['@annually', '0 0 0 1 1 *'],
  ['@monthly', '0 0 0 1 * *'],
  ['@weekly', '0 0 0 * * 0'],
  ['@daily', '0 0 0 * * *'],
  ['@midnight', '0 0 0 * * *'],
  ['@hourly', '0 0 * * * *'],
]);

interface Field {
  min: number;
  max: number;
  names?: string[];
}

const FIELDS: Field[] = [
  { min: 0, max: 59 },
  { min: 0, max: 59 },
  { min: 0, max: 23 },
  { min: 1, max: 31 },
  { min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { min: 0, max: 6, names: 'sun mon tue wed thu fri sat'.split(' ') },
];

/** The operator looks no further. */
const HORIZON = 5 * 366 * DAY;
const UNITS: Record<string, number> = { h: HOUR, m: MINUTE, s: SECOND };

/** The first run after `after`. Infinity if there is none, and undefined if the schedule cannot be read. */
export function nextRun(schedule: string, after: number): number | undefined {
  if (/^@every (?:\d{1,6}[hms]){1,3}$/.test(schedule)) {
    const parts = [...schedule.matchAll(/(\d{1,6})([hms])/g)];
    return parts.reduce((time, [, count, unit = '']) => time + Number(count) * (UNITS[unit] ?? 0), after);
  }
  const words = (DESCRIPTORS.get(schedule) ?? schedule).trim().toLowerCase().split(/\s+/);
  if (words.length !== 5 && words.length !== 6) return undefined;
  const [seconds, minutes, hours, days, months, weekdays] = FIELDS.map((field, index) =>
    valuesOf(words[index] ?? '*', field),
  );
  if (!seconds || !minutes || !hours || !days || !months || !weekdays) return undefined;

  // Where both kinds of day are restricted, either will do.
  const needsBoth = [words[3], words[5]].some((word = '*') => /[*?]/.test(word));
  for (let day = after - (after % DAY); day < after + HORIZON; day += DAY) {
    const date = new Date(day);
    const fits = [days.includes(date.getUTCDate()), weekdays.includes(date.getUTCDay())];
    if (!months.includes(date.getUTCMonth() + 1) || !(needsBoth ? fits.every(Boolean) : fits.some(Boolean)))
      continue;
    for (const hour of hours)
      for (const minute of minutes) {
        const start = day + hour * HOUR + minute * MINUTE;
        const second = seconds.find((each) => start + each * SECOND > after);
        if (second !== undefined) return start + second * SECOND;
      }
  }
  return Infinity;
}

/** In rising order. */
function valuesOf(word: string, { min, max, names = [] }: Field): number[] | undefined {
  const numberOf = (text: string): number =>
    names.includes(text) ? names.indexOf(text) + min : Number(text);
  const values = new Set<number>();
  for (const part of word.split(',')) {
    const [, first, last, step] = /^([*?]|\w{1,3})(?:-(\w{1,3}))?(?:\/([1-9]\d{0,3}))?$/.exec(part) ?? [];
    if (!first) return undefined;
    const isAny = first === '*' || first === '?';
    const from = isAny ? min : numberOf(first);
    const to = last ? numberOf(last) : isAny || step ? max : from;
    if (!(from >= min && to <= max && from <= to)) return undefined;
    for (let value = from; value <= to; value += Number(step ?? 1)) values.add(value);
  }
  return [...values].sort((a, b) => a - b);
}

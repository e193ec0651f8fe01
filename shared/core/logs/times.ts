// When a line was logged, in milliseconds.
const STAMP =
  /^(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d{1,3})\d{0,6})?(?: ?([+-]\d\d):?(\d\d)?)?/;

/** A time without an offset counts as UTC, which is what containers keep. */
export function timeAtStart(line: string): number | undefined {
  const [, year, month, day, clock, fraction = '0', hours = '+00', minutes = '00'] = STAMP.exec(line) ?? [];
  return (year && Date.parse(`${year}-${month}-${day}T${clock}.${fraction}${hours}:${minutes}`)) || undefined;
}

/** Older Go loggers write seconds since 1970. */
export function timeOfEntry(entry: unknown): number | undefined {
  const { ts, time, timestamp, asctime } = (entry ?? {}) as Record<string, unknown>;
  const value = ts ?? time ?? timestamp ?? asctime;
  if (typeof value === 'number') return value > 0 && value < 1e11 ? Math.round(value * 1000) : undefined;
  return typeof value === 'string' ? timeAtStart(value) : undefined;
}

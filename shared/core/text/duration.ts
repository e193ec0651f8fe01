import parseDuration from 'parse-duration';

/** A bare number other than zero is refused: its unit would be a guess. */
export const DURATION = {
  pattern: /^(?:0|(?:\d+(?:\.\d+)?(?:ms|s|m|h|d|w) ?)+)$/,
  hint: 'expected a duration such as 30s, 5m or 1h30m',
};

export function millisecondsOf(duration: string): number {
  return Math.round(parseDuration(duration) ?? 0);
}

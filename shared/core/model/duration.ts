import parseDuration from 'parse-duration';
import * as z from 'zod';

const HINT = 'expected a duration such as 30s, 5m or 1h30m';
const DURATION = /^(?:0|(?:\d+(?:\.\d+)?(?:ms|s|m|h|d|w) ?)+)$/;

/** Milliseconds. A bare number other than zero is refused: its unit would be a guess. */
export const duration = z
  .union([z.string(), z.literal(0).transform(() => '0s')], HINT)
  .meta({ description: 'a duration such as 30s, 5m or 1h30m', pattern: DURATION.source })
  .pipe(z.string().regex(DURATION, HINT))
  .transform((text) => Math.round(parseDuration(text) ?? 0));

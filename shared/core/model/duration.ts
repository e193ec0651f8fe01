import * as z from 'zod';
import { DURATION, millisecondsOf } from '../text/duration.ts';

/** Milliseconds. */
export const duration = z
  .union([z.string(), z.literal(0).transform(() => '0s')], DURATION.hint)
  .meta({ description: 'a duration such as 30s, 5m or 1h30m', pattern: DURATION.pattern.source })
  .pipe(z.string().regex(DURATION.pattern, DURATION.hint))
  .transform(millisecondsOf);

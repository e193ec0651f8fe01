import * as z from 'zod';
import { thresholds } from '../../core/scrapes/thresholds.ts';
import { HOUR, SECOND } from '../../core/text/time.ts';
import { duration, section } from './values.ts';

const RANGE = 'expected from 1s to 1h';

export const postgresMetrics = section(
  z.strictObject({
    // YAML 1.1, as Helm reads it, takes a bare `off` for false.
    source: z
      .union(
        [z.enum(['auto', 'direct', 'proxy', 'off']), z.literal(false).transform(() => 'off' as const)],
        'expected auto, direct, proxy or off',
      )
      .default('auto'),
    interval: duration.pipe(z.number().min(SECOND, RANGE).max(HOUR, RANGE)).prefault('60s'),
    thresholds: section(thresholds),
  }),
);
export type PostgresMetrics = z.infer<typeof postgresMetrics>;

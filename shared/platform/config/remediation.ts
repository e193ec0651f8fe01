import * as z from 'zod';
import { duration, section } from './values.ts';

const count = z.int().min(1).max(100);

export const remediation = section(
  z.strictObject({
    mode: z.enum(['suggest', 'request', 'auto']).default('suggest'),
    after: duration.prefault('10m'),
    primaryStableFor: duration.prefault('5m'),
    actWithin: duration.pipe(z.number().min(1000, 'expected 1s or more')).prefault('2m'),
    coolDown: duration.prefault('1h'),
    budget: section(
      z.strictObject({
        perDatabase: count.default(2),
        perSite: count.default(5),
        window: duration.prefault('24h'),
      }),
    ),
  }),
);

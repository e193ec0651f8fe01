import * as z from 'zod';
import { address, duration, section } from './values.ts';

export const incidents = section(
  z.strictObject({
    /** The default depends on the diagnosis: see `settleFor`. */
    settle: duration.optional(),
    resolveAfter: duration.prefault('60s'),
    reopenWithin: duration.prefault('15m'),
    /** Zero means never. */
    remindEvery: duration.prefault(0),
    flapping: section(
      z.strictObject({ threshold: z.int().min(1).max(100).default(3), window: duration.prefault('1h') }),
    ),
    storm: section(
      z.strictObject({ threshold: z.int().min(1).max(1000).default(3), window: duration.prefault('1m') }),
    ),
  }),
);

export const links = section(z.strictObject({ runbook: address.optional(), audit: address.optional() }));

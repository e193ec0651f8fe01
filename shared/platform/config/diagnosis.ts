// The sections that bear on a diagnosis.
import * as z from 'zod';
import { databaseCause } from '../../core/model/causes.ts';
import { operatorSettings } from '../../core/operators/operators.ts';
import { remediation } from './remediation.ts';
import { duration, section } from './values.ts';

export const diagnosisSchema = z.object({
  conditions: section(
    z.strictObject({
      enabled: z.boolean().default(true),
      prefix: z
        .string()
        .max(254)
        .regex(
          /^(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*\/)?$/,
          'expected a DNS name and a slash, such as pgwhy.io/',
        )
        .default(''),
      stalled: z.boolean().default(false),
    }),
  ),
  operators: section(operatorSettings),
  grace: section(
    z.strictObject(
      Object.fromEntries(['default', ...databaseCause.options].map((key) => [key, duration.optional()])),
    ),
  ),
  remediation,
});

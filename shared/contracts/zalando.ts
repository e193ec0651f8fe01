// The resource of Zalando's postgres-operator, reduced to the fields that diagnosis reads.
import * as z from 'zod';
import { allLabels, INSTRUCTIONS, only, reference, text, time } from './fields.ts';
import { metadata, unreadFields } from './objects.ts';

export const postgresql = z.object({
  metadata: metadata.extend({
    generation: z.number().nullish(),
    labels: allLabels.nullish(),
    annotations: only(...INSTRUCTIONS).nullish(),
  }),
  /** When anyone who owns a part of the spec last wrote, if the object tells. */
  editedAt: time.nullish(),
  unreadFields,
  spec: z
    .object({
      numberOfInstances: z.number().default(1),
      env: z.array(z.object({ name: reference })).nullish(),
      clone: z.object({ cluster: reference.nullish(), timestamp: text.nullish() }).nullish(),
      standby: z.object({}).nullish(),
    })
    .prefault({}),
  status: z.preprocess(
    // The operator still reads the bare string of its early versions.
    (status) => (typeof status === 'string' ? { PostgresClusterStatus: status } : (status ?? {})),
    z.object({ PostgresClusterStatus: text.nullish(), conditions: z.null().optional().catch(null) }),
  ),
});

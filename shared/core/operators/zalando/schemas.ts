// The resource of Zalando's postgres-operator, reduced to the fields that diagnosis reads.
import * as z from 'zod';
import { reference, text } from '../../model/fields.ts';
import { resource, type Snapshot } from '../../model/snapshot.ts';
import type { PatroniPod } from '../patroni/member.ts';

export const postgresql = resource.extend({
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

export type ZalandoSnapshot = Omit<Snapshot, 'resource' | 'pods'> & {
  resource: z.infer<typeof postgresql>;
  pods: PatroniPod[];
};

export const POSTGRESQLS = {
  group: 'acid.zalan.do',
  version: 'v1',
  plural: 'postgresqls',
  kind: 'postgresql',
};

// The resource of Zalando's postgres-operator, reduced to the fields that diagnosis reads.
import * as z from 'zod';
import { only, quantity, reference, resources, text } from '../../model/fields.ts';
import { INSTRUCTIONS } from '../../model/annotations.ts';
import { resource, type Snapshot } from '../../model/snapshot.ts';
import type { PatroniPod } from '../patroni/member.ts';

/** From 1.14, the operator tries no major upgrade while this is there. Its value is the time of the failure. */
export const UPGRADE_FAILURE = 'last-major-upgrade-failure';

export const postgresql = resource.extend({
  metadata: resource.shape.metadata.extend({ annotations: only(...INSTRUCTIONS, UPGRADE_FAILURE).nullish() }),
  spec: z
    .object({
      numberOfInstances: z.number().default(1),
      env: z.array(z.object({ name: reference })).nullish(),
      clone: z.object({ cluster: reference.nullish(), timestamp: text.nullish() }).nullish(),
      standby: z.object({}).nullish(),
      volume: z.object({ size: quantity.nullish() }).nullish(),
      patroni: z
        .object({ synchronous_mode: z.boolean().nullish(), synchronous_mode_strict: z.boolean().nullish() })
        .nullish(),
      postgresql: z
        .object({
          parameters: z
            .object({
              shared_preload_libraries: text.nullish(),
              recovery_min_apply_delay: quantity.nullish(),
            })
            .nullish(),
        })
        .nullish(),
      dockerImage: reference.nullish(),
      resources: resources.nullish(),
      tolerations: z.array(z.object({})).nullish(),
      enableLogicalBackup: z.boolean().nullish(),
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

/** For recipes, which are given their own operator's databases only. */
export function specOf({ snapshot }: { snapshot: Snapshot }): ZalandoSnapshot['resource']['spec'] {
  return (snapshot as ZalandoSnapshot).resource.spec;
}

export const POSTGRESQLS = {
  group: 'acid.zalan.do',
  version: 'v1',
  plural: 'postgresqls',
  kind: 'postgresql',
};

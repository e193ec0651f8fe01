// The objects of Zalando's postgres-operator, reduced to what risks rest on.
import * as z from 'zod';
import type { Inventory } from '../../../risks/inventory.ts';
import {
  flag,
  kind,
  list,
  nodeAffinity,
  resources,
  scalar,
  spreads,
  strings,
  tolerations,
  verbatim,
  word,
  type Strings,
  type ValueOf,
} from '../../../risks/objects.ts';

const GROUP = 'acid.zalan.do';
const containers = z.array(z.looseObject({ name: z.string(), resources: resources.nullish() })).nullish();

export const POSTGRESQLS = kind(GROUP, 'postgresql', () => ({
  spec: z
    .object({
      numberOfInstances: z.int().nonnegative().nullish(),
      teamId: word,
      dockerImage: word,
      resources: resources.nullish(),
      volume: z.object({ size: scalar.nullish(), storageClass: word, selector: verbatim }).nullish(),
      postgresql: z.object({ version: scalar.nullish(), parameters: strings.nullish() }).nullish(),
      patroni: z
        .object({
          pg_hba: z.array(z.string()).nullish(),
          slots: verbatim,
          synchronous_mode: flag,
          synchronous_mode_strict: flag,
        })
        .nullish(),
      streams: list,
      env: z.array(z.looseObject({ name: z.string(), value: scalar.nullish() })).nullish(),
      envFrom: list,
      enableLogicalBackup: flag,
      clone: z.object({ s3_wal_path: word, s3_endpoint: word }).nullish(),
      standby: z.object({ s3_wal_path: word, gs_wal_path: word }).nullish(),
      sidecars: containers,
      initContainers: containers,
      additionalVolumes: z
        .array(z.object({ name: z.string(), mountPath: word, volumeSource: verbatim }))
        .nullish(),
      nodeAffinity: nodeAffinity.nullish(),
      tolerations: tolerations.nullish(),
      topologySpreadConstraints: spreads.nullish(),
      podPriorityClassName: word,
      podAnnotations: strings.nullish(),
      schedulerName: word,
      spiloRunAsUser: z.number().nullish(),
      spiloRunAsGroup: z.number().nullish(),
      spiloFSGroup: z.number().nullish(),
      tls: z.object({ secretName: word }).nullish(),
    })
    .prefault({}),
}));
export type Postgresql = ValueOf<typeof POSTGRESQLS>;

const SETTINGS =
  /^(?:default_(?:cpu|memory)_(?:request|limit)|docker_image|(?:enable_)?pod_antiaffinity\w*|pod_environment_\w+|pod_priority_class_name|pod_service_account_name|spilo_\w+|wal_\w+_(?:bucket|account)|m(?:in|ax)_instances|set_memory_request_to_limit)$/;

/** The resource groups the ConfigMap's keys under headings. Others than those needed may hold a credential. */
const settings = z.record(z.string(), z.unknown()).transform((all): Strings => {
  const groups = [all, ...Object.values(all)].map((group): Strings => strings.safeParse(group).data ?? {});
  return Object.fromEntries(
    groups.flatMap((group) => Object.entries(group)).filter(([key]) => SETTINGS.test(key)),
  );
});

export const CONFIGURATIONS = kind(GROUP, 'OperatorConfiguration', () => ({ configuration: settings }));
export const CONFIG_MAPS = kind('', 'ConfigMap', () => ({ data: settings.prefault({}) }), {
  onlyNamed: 'postgres-operator',
});

/** The operator's configuration, if exactly one is in sight. */
export function configurationIn(inventory: Inventory): Strings | undefined {
  const [only, other] = [
    ...inventory.all(CONFIGURATIONS).map(({ configuration }) => configuration),
    ...inventory.all(CONFIG_MAPS).map(({ data }) => data),
  ];
  return other ? undefined : only;
}

// Kubernetes' objects, reduced to what risks rest on. Diagnosis drops most of these fields.
import * as z from 'zod';
import { name } from '../model/fields.ts';
import type { ApiResource } from '../model/kinds.ts';
import type { MissingObject } from '../diagnosis/database.ts';

/** YAML leaves `cpu: 4` a number. */
export const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** kubectl reads YAML 1.1, in which `yes` and `off` are booleans too. */
export const flag = z.union([z.boolean(), z.stringbool()]).nullish();
export const word = z.string().nullish();

/** Faster than z.record, which would make a copy first. */
const map = z.custom<Record<string, unknown>>(z.util.isPlainObject, 'expected a map of keys to values');

/** A key with no value is left out, as the API server leaves it out. */
export const strings = map.transform((all) => {
  const kept: Record<string, string> = {};
  for (const key in all) {
    const value = all[key];
    if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
      kept[key] = String(value);
  }
  return kept;
});
export type Strings = z.infer<typeof strings>;
export const list = seldom(z.array(z.unknown()));

/** An optional field that few manifests have. zod leaves it out when it compiles the object around it. */
export function seldom<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodOptional<z.ZodLazy<z.ZodNullable<Schema>>> {
  const nullable = schema.nullable();
  return z.lazy(() => nullable).optional();
}

/** Goes into a dry run as it is. */
export const verbatim = seldom(z.record(z.string(), z.unknown()));

export const metadata = z.object({
  name,
  namespace: name.nullish(),
  uid: word,
  creationTimestamp: word,
  deletionTimestamp: word,
  labels: strings.nullish(),
  annotations: strings.nullish(),
});
export interface Named {
  metadata: z.infer<typeof metadata>;
}

export const resources = z.object({ requests: strings.nullish(), limits: strings.nullish() });
export type Resources = z.infer<typeof resources>;

const requirement = z.object({ key: z.string(), operator: z.string(), values: z.array(scalar).nullish() });
export type Requirement = z.infer<typeof requirement>;

const nodeTerms = z.object({
  nodeSelectorTerms: z.array(
    z.object({
      matchExpressions: z.array(requirement).nullish(),
      matchFields: z.array(requirement).nullish(),
    }),
  ),
});
export type NodeTerms = z.infer<typeof nodeTerms>;

const labelSelector = z.object({
  matchLabels: strings.nullish(),
  matchExpressions: z.array(requirement).nullish(),
});
export type LabelSelector = z.infer<typeof labelSelector>;

const podTerm = z.looseObject({
  topologyKey: z.string(),
  labelSelector: labelSelector.nullish(),
  namespaces: z.array(z.string()).nullish(),
  namespaceSelector: labelSelector.nullish(),
});
export const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(podTerm).nullish(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: z.number(), podAffinityTerm: podTerm }))
    .nullish(),
});
export const nodeAffinity = z.looseObject({
  requiredDuringSchedulingIgnoredDuringExecution: nodeTerms.nullish(),
});
export const tolerations = z.array(
  z.looseObject({ key: word, operator: word, value: scalar.nullish(), effect: word }),
);
export const spreads = z.array(z.looseObject({ topologyKey: z.string(), whenUnsatisfiable: word }));

const container = z.object({
  name: z.string(),
  image: word,
  restartPolicy: word,
  resources: resources.nullish(),
  env: z
    .array(z.object({ name: z.string(), value: scalar.nullish().transform((value) => value && '…') }))
    .nullish(),
  envFrom: z.array(z.object({})).nullish(),
});

export const podSpec = z.object({
  containers: z.array(container).default([]),
  initContainers: z.array(container).nullish(),
  resources: resources.nullish(),
  overhead: strings.nullish(),
  nodeName: word,
  schedulerName: word,
  priority: z.number().nullish(),
  priorityClassName: word,
  activeDeadlineSeconds: z.number().nullish(),
  nodeSelector: strings.nullish(),
  tolerations: tolerations.nullish(),
  topologySpreadConstraints: spreads.nullish(),
  affinity: z
    .object({
      nodeAffinity: nodeAffinity.nullish(),
      podAffinity: podAffinity.nullish(),
      podAntiAffinity: podAffinity.nullish(),
    })
    .nullish(),
});
export type PodSpec = z.infer<typeof podSpec>;

export const conditions = z
  .array(z.object({ type: z.string(), status: scalar, message: word, lastTransitionTime: word }))
  .nullish();

export const claimSpec = z.object({
  storageClassName: word,
  volumeAttributesClassName: word,
  volumeName: word,
  resources: resources.nullish(),
});
export type ClaimSpec = z.infer<typeof claimSpec>;

export interface Kind<Value extends Named = Named> extends ApiResource {
  /** Built when the first object of the kind is met, which for most kinds and inputs is never. */
  schema(): z.ZodType<Value>;
  isClusterWide?: boolean;
  /** Only the objects of this name matter. */
  onlyNamed?: string;
}
export type ValueOf<Of> = Of extends Kind<infer Value> ? Value : never;

export function kind<Shape extends z.ZodRawShape>(
  group: string,
  kindName: string,
  shape: () => Shape,
  more: Partial<Omit<Kind, 'schema'>> = {},
): Kind<Named & z.infer<z.ZodObject<Shape>>> {
  const plural = `${kindName.toLowerCase().replace(/s$/, 'se')}s`;
  const schema = (): z.ZodType<Named & z.infer<z.ZodObject<Shape>>> =>
    z.object({ metadata, ...shape() }) as z.ZodType<Named & z.infer<z.ZodObject<Shape>>>;
  return { group, version: 'v1', kind: kindName, plural, schema, ...more };
}

const WIDE = { isClusterWide: true };

export const PODS = kind('', 'Pod', () => ({
  spec: podSpec.prefault({}),
  status: z.object({ phase: word, conditions }).nullish(),
}));
export type Pod = ValueOf<typeof PODS>;

export const CLAIMS = kind('', 'PersistentVolumeClaim', () => ({ spec: claimSpec.prefault({}) }));
export type Claim = ValueOf<typeof CLAIMS>;

export const JOBS = kind('batch', 'Job', () => ({}));

export const CRON_JOBS = kind('batch', 'CronJob', () => ({
  spec: z.object({ suspend: flag }).nullish(),
  status: z
    .object({ active: z.array(z.object({})).nullish(), lastScheduleTime: word, lastSuccessfulTime: word })
    .nullish(),
}));

const scope = z.object({ scopeName: z.string(), operator: z.string(), values: z.array(scalar).nullish() });
export const QUOTAS = kind('', 'ResourceQuota', () => ({
  spec: z
    .object({
      hard: strings.nullish(),
      scopes: z.array(z.string()).nullish(),
      scopeSelector: z.object({ matchExpressions: z.array(scope).nullish() }).nullish(),
    })
    .prefault({}),
  status: z.object({ hard: strings.nullish(), used: strings.nullish() }).nullish(),
}));

const bounds = strings.nullish();
export const LIMIT_RANGES = kind('', 'LimitRange', () => ({
  spec: z.object({
    limits: z.array(
      z.object({ type: z.string(), default: bounds, defaultRequest: bounds, min: bounds, max: bounds }),
    ),
  }),
}));

export const BUDGETS = kind('policy', 'PodDisruptionBudget', () => ({
  spec: z.object({ selector: labelSelector.nullish() }).prefault({}),
  status: z
    .object({ disruptionsAllowed: z.number().nullish(), expectedPods: z.number().nullish() })
    .nullish(),
}));

export const NAMESPACES = kind('', 'Namespace', () => ({}), WIDE);
export const PRIORITY_CLASSES = kind('scheduling.k8s.io', 'PriorityClass', () => ({}), WIDE);
export const SERVICE_ACCOUNTS = kind('', 'ServiceAccount', () => ({}));

const taint = z.object({ key: z.string(), value: word, effect: z.string() });
export const NODES = kind(
  '',
  'Node',
  () => ({
    spec: z.object({ unschedulable: flag, taints: z.array(taint).nullish() }).nullish(),
    status: z.object({ allocatable: strings.nullish() }).nullish(),
  }),
  WIDE,
);
export type KubeNode = ValueOf<typeof NODES>;

export const STORAGE_CLASSES = kind(
  'storage.k8s.io',
  'StorageClass',
  () => ({ provisioner: word, allowVolumeExpansion: flag }),
  WIDE,
);

export const VOLUMES = kind(
  '',
  'PersistentVolume',
  () => ({
    spec: z.object({
      storageClassName: word,
      capacity: strings.nullish(),
      nodeAffinity: z.object({ required: nodeTerms.nullish() }).nullish(),
    }),
    status: z.object({ phase: word }).nullish(),
  }),
  WIDE,
);

export const COMMON_KINDS: Kind[] = [
  ...[PODS, CLAIMS, JOBS, QUOTAS, LIMIT_RANGES, BUDGETS, SERVICE_ACCOUNTS],
  ...[NAMESPACES, NODES, STORAGE_CLASSES, VOLUMES, PRIORITY_CLASSES],
];

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

/** A pod as the diagnosis' quota arithmetic takes it, whose type leaves a namespace selector empty. */
export function forQuota(podName: string, spec: PodSpec): MissingObject {
  return { kind: 'Pod', name: podName, spec } as MissingObject;
}

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function isReady({ metadata: { deletionTimestamp }, status }: Pod): boolean {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return !deletionTimestamp && ready?.status === 'True';
}

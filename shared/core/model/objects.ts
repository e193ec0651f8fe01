// Kubernetes objects, reduced to the fields that diagnosis reads. Parsing one is what trims it.
import * as z from 'zod';
import {
  allLabels,
  condition,
  name,
  namespaceAnnotations,
  only,
  reference,
  resourceList,
  resources,
  text,
  time,
} from './fields.ts';

/** Kubernetes' own keys that diagnosis reads. Each operator adds its own. */
export const KEPT_KEYS = {
  labels: ['job-name', 'controller-revision-hash'],
  claimAnnotations: ['volume.kubernetes.io/selected-node', 'volume.kubernetes.io/storage-provisioner'],
};

const labels = only(...KEPT_KEYS.labels);

export const metadata = z.object({
  name,
  namespace: name,
  uid: reference,
  creationTimestamp: time.nullish(),
  deletionTimestamp: time.nullish(),
  deletionGracePeriodSeconds: z.number().nullish(),
  labels: labels.nullish(),
  ownerReferences: z.array(z.object({ kind: name, name: reference, uid: reference.nullish() })).nullish(),
});
export type Metadata = z.infer<typeof metadata>;

/** Fields that did not fit their schema and were left out. What they held is unknown, not absent. */
export const unreadFields = z.array(z.object({ path: text, reason: text })).optional();

const container = z.object({
  name,
  image: reference.nullish(),
  restartPolicy: text.nullish(),
  resources: resources.nullish(),
});

const affinityTerm = z.object({
  namespaces: z.array(name).nullish(),
  namespaceSelector: z.object({}).nullish(),
});
export const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(affinityTerm).nullish(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ podAffinityTerm: affinityTerm }))
    .nullish(),
});

const podSpec = z.object({
  containers: z.array(container).default([]),
  initContainers: z.array(container).nullish(),
  resources: resources.nullish(),
  overhead: resourceList.nullish(),
  nodeName: reference.nullish(),
  priorityClassName: reference.nullish(),
  activeDeadlineSeconds: z.number().nullish(),
  affinity: z
    .object({ podAffinity: podAffinity.nullish(), podAntiAffinity: podAffinity.nullish() })
    .nullish(),
});
export type PodSpec = z.infer<typeof podSpec>;

const exit = z.object({
  exitCode: z.number(),
  reason: text.nullish(),
  message: text.nullish(),
  startedAt: time.nullish(),
  finishedAt: time.nullish(),
});
export type Exit = z.infer<typeof exit>;

const containerState = z.object({
  waiting: z.object({ reason: text.nullish(), message: text.nullish() }).nullish(),
  running: z.object({ startedAt: time.nullish() }).nullish(),
  terminated: exit.nullish(),
});

const containerStatus = z.object({
  name,
  ready: z.boolean().nullish(),
  started: z.boolean().nullish(),
  restartCount: z.number().default(0),
  state: containerState.nullish(),
  lastState: containerState.nullish(),
});
export type ContainerStatus = z.infer<typeof containerStatus>;

export const pod = z.object({
  metadata: metadata.extend({ annotations: only().nullish() }),
  spec: podSpec.prefault({}),
  status: z
    .object({
      phase: text.nullish(),
      reason: text.nullish(),
      message: text.nullish(),
      podIP: reference.nullish(),
      conditions: z.array(condition).nullish(),
      initContainerStatuses: z.array(containerStatus).nullish(),
      containerStatuses: z.array(containerStatus).nullish(),
    })
    .prefault({}),
});
export type Pod = z.infer<typeof pod>;

export const job = z.object({
  metadata,
  spec: z.object({
    backoffLimit: z.number().nullish(),
    suspend: z.boolean().nullish(),
    template: z.object({ metadata: z.object({ labels: labels.nullish() }).nullish(), spec: podSpec }),
  }),
  status: z
    .object({
      active: z.number().nullish(),
      failed: z.number().nullish(),
      succeeded: z.number().nullish(),
      completionTime: time.nullish(),
      conditions: z.array(condition).nullish(),
    })
    .prefault({}),
});
export type Job = z.infer<typeof job>;

export const claimSpec = z.object({
  storageClassName: reference.nullish(),
  volumeAttributesClassName: reference.nullish(),
  resources: resources.nullish(),
});
export type ClaimSpec = z.infer<typeof claimSpec>;

export const claim = z.object({
  metadata: metadata.extend({
    annotations: only(...KEPT_KEYS.claimAnnotations).nullish(),
  }),
  spec: claimSpec.prefault({}),
  status: z
    .object({
      phase: text.nullish(),
      capacity: resourceList.nullish(),
      conditions: z.array(condition).nullish(),
      allocatedResourceStatuses: z.object({ storage: text.nullish() }).nullish(),
    })
    .prefault({}),
});
export type Claim = z.infer<typeof claim>;

const scope = z.object({ scopeName: text, operator: text, values: z.array(reference).nullish() });
export type QuotaScope = z.infer<typeof scope>;

export const quota = z.object({
  metadata,
  spec: z
    .object({
      scopes: z.array(text).nullish(),
      scopeSelector: z.object({ matchExpressions: z.array(scope).nullish() }).nullish(),
    })
    .prefault({}),
  status: z.object({ hard: resourceList.nullish(), used: resourceList.nullish() }).prefault({}),
});
export type Quota = z.infer<typeof quota>;

export const event = z.object({
  // An Event's own name is never shown, and may hold characters that other names may not.
  metadata: z.object({ namespace: name, uid: reference, creationTimestamp: time.nullish() }),
  involvedObject: z.object({ kind: text.default(''), name: reference.default(''), uid: reference.nullish() }),
  type: text.nullish(),
  reason: text.default(''),
  message: text.default(''),
  source: z.object({ component: text.nullish() }).nullish(),
  count: z.number().nullish(),
  firstTimestamp: time.nullish(),
  lastTimestamp: time.nullish(),
  eventTime: time.nullish(),
  series: z.object({ lastObservedTime: time.nullish() }).nullish(),
});
export type KubeEvent = z.infer<typeof event>;

export const statefulSet = z.object({
  metadata,
  spec: z.object({
    replicas: z.number().default(1),
    template: z.object({ spec: podSpec.prefault({}) }).prefault({}),
    volumeClaimTemplates: z.array(z.object({ metadata: z.object({ name }), spec: claimSpec })).nullish(),
  }),
  status: z.object({ replicas: z.number().nullish(), updateRevision: reference.nullish() }).prefault({}),
});
export type StatefulSet = z.infer<typeof statefulSet>;

/** One version of a StatefulSet's pod template. The template holds env values, so only a digest of it is kept. */
export const revision = z.object({
  metadata,
  revision: z.number(),
  /** When it last became the current one, if the object tells. */
  revisedAt: time.nullish(),
  /** A hash of the template without its variables. */
  shape: text,
  variables: z.array(z.object({ name: reference, secret: reference.optional() })),
});
export type Revision = z.infer<typeof revision>;

const clusterWide = z.object({ name, uid: reference });

/** Set by a cordon, and by the autoscalers, which drain a node without cordoning it. */
const DRAIN_TAINTS = [
  'node.kubernetes.io/unschedulable',
  'ToBeDeletedByClusterAutoscaler',
  'karpenter.sh/disrupted',
  'karpenter.sh/disruption',
];

export const node = z.object({
  metadata: clusterWide,
  spec: z
    .object({
      unschedulable: z.boolean().nullish(),
      taints: z
        .array(z.object({ key: reference, timeAdded: time.nullish() }))
        .overwrite((all) => all.filter(({ key }) => DRAIN_TAINTS.includes(key)))
        .nullish(),
    })
    .prefault({}),
  status: z
    .object({
      conditions: z
        .array(condition)
        .overwrite((all) => all.filter(({ type }) => type === 'Ready'))
        .nullish(),
    })
    .prefault({}),
});
export type KubeNode = z.infer<typeof node>;

export const namespace = z.object({
  metadata: clusterWide.extend({
    deletionTimestamp: time.nullish(),
    labels: allLabels.nullish(),
    annotations: namespaceAnnotations.nullish(),
  }),
});

export const deployment = z.object({
  metadata,
  spec: z.object({ replicas: z.number().default(1) }).prefault({}),
  status: z
    .object({ readyReplicas: z.number().nullish(), conditions: z.array(condition).nullish() })
    .prefault({}),
});
export type Deployment = z.infer<typeof deployment>;

/** A fleet has two for each database, so even its metadata is cut down. */
export const budget = z.object({
  metadata: metadata.pick({ name: true, namespace: true, uid: true }),
  spec: z.object({ selector: z.object({ matchLabels: labels.nullish() }).nullish() }).prefault({}),
  status: z
    .object({
      disruptionsAllowed: z.number().nullish(),
      currentHealthy: z.number().nullish(),
      desiredHealthy: z.number().nullish(),
      expectedPods: z.number().nullish(),
    })
    .prefault({}),
});
export type Budget = z.infer<typeof budget>;

const containerNames = z.object({ spec: z.object({ containers: z.array(z.object({ name })) }).nullish() });

export const cronJob = z.object({
  metadata,
  spec: z
    .object({
      schedule: text.nullish(),
      timeZone: text.nullish(),
      suspend: z.boolean().nullish(),
      jobTemplate: z.object({ spec: z.object({ template: containerNames.nullish() }).nullish() }).nullish(),
    })
    .prefault({}),
  status: z
    .object({
      active: z.array(z.object({})).nullish(),
      lastScheduleTime: time.nullish(),
      lastSuccessfulTime: time.nullish(),
    })
    .prefault({}),
});
export type CronJob = z.infer<typeof cronJob>;

/** An object as Kubernetes gives it, of which nothing is yet known to be there. */
export interface RawObject {
  apiVersion?: string;
  kind?: string;
  metadata?: {
    name?: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    labels?: Partial<Record<string, string>>;
    annotations?: Partial<Record<string, string>>;
  };
}

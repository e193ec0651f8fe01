// The schemas of a snapshot and its parts, with what the operators add to Kubernetes' objects.
import * as z from 'zod';
import { only } from '../model/fields.ts';
import {
  budget,
  claim,
  deployment,
  job,
  KEPT_KEYS,
  metadata,
  pod,
  quota,
  revision,
  statefulSet,
} from '../model/objects.ts';
import { observation, parts, type Part, type Snapshot } from '../model/snapshot.ts';
import type { Operator } from '../operators/operator.ts';
import { OPERATORS } from '../operators/operators.ts';
import { isOptional, PARTS } from './parts.ts';

const keys = (kind: keyof Operator['keys']): string[] =>
  OPERATORS.flatMap((operator) => operator.keys[kind] ?? []);

const labels = only(...KEPT_KEYS.labels, ...keys('labels')).nullish();
const labelled = { metadata: metadata.extend({ labels }) };
const annotated = (annotations: string[]): { metadata: z.ZodType } => ({
  metadata: labelled.metadata.extend({ annotations: only(...annotations).nullish() }),
});

const operatorsPod = pod.extend({
  ...annotated(keys('podAnnotations')),
  ...Object.fromEntries(
    OPERATORS.flatMap(({ podStatus }) => (podStatus ? [[podStatus.field, podStatus.schema]] : [])),
  ),
});
const template = job.shape.spec.shape.template.extend({ metadata: z.object({ labels }).nullish() });

const operatorsJob = job.extend({ ...labelled, spec: job.shape.spec.extend({ template }) });

const schemas: Partial<Record<Part, z.ZodType>> = {
  ...Object.fromEntries(Object.entries(parts.shape).map(([part, list]) => [part, list.element])),
  pods: operatorsPod,
  operatorPods: operatorsPod,
  poolerPods: pod.extend(annotated([])),
  backupPods: pod.extend(annotated([])),
  jobs: operatorsJob,
  backupJobs: operatorsJob,
  budgets: budget.extend({
    spec: z.object({ selector: z.object({ matchLabels: labels }).nullish() }).prefault({}),
  }),
  poolerDeployments: deployment.extend(labelled),
  statefulSets: statefulSet.extend(labelled),
  revisions: revision.extend(labelled),
  quotas: quota.extend(labelled),
  operatorDeployments: deployment.extend(labelled),
  claims: claim.extend(annotated([...KEPT_KEYS.claimAnnotations, ...keys('claimAnnotations')])),
  ...Object.fromEntries(
    OPERATORS.flatMap(({ ownParts = {} }) =>
      Object.entries(ownParts).map(([part, { schema }]) => [part, schema]),
    ),
  ),
};

export function schemaOf(part: Part): z.ZodType {
  return schemas[part] ?? z.never();
}

/** A snapshot from an earlier release lacks the optional parts, and those of an operator added since. */
const allParts = Object.fromEntries(
  PARTS.map((part) => [
    part,
    part in parts.shape && !isOptional(part) ? z.array(schemaOf(part)) : z.array(schemaOf(part)).default([]),
  ]),
);

const variants = OPERATORS.map(({ name, resource }) =>
  observation.extend({ ...allParts, operator: z.literal(name), resource: resource.schema }),
);

export const snapshotSchema = z.discriminatedUnion(
  'operator',
  variants as [(typeof variants)[number]],
) as unknown as z.ZodType<Snapshot>;

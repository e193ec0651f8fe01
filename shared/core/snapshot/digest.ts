// Facts drawn from fields that are too large, or too secret, to keep.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { time } from '../model/fields.ts';
import type { RawObject } from '../model/objects.ts';

const managed = z.object({
  managedFields: z.array(z.object({ time: time.optional(), fieldsV1: z.looseObject({}).optional() })),
});

/** When an owner of this top-level field last wrote. kubectl leaves `managedFields` out of a dump. */
function writtenAt({ metadata }: RawObject, field: string): string | undefined {
  const owners = managed.safeParse(metadata).data?.managedFields ?? [];
  return owners
    .flatMap((owner) => (owner.time && owner.fieldsV1?.[`f:${field}`] ? [owner.time] : []))
    .sort()
    .at(-1);
}

export function withEditedAt(raw: RawObject): unknown {
  return { ...raw, editedAt: writtenAt(raw, 'spec') };
}

const variable = z.object({
  name: z.string(),
  valueFrom: z.object({ secretKeyRef: z.object({ name: z.string() }).nullish() }).nullish(),
});
const containers = z.array(z.looseObject({ env: z.array(variable).nullish() }));
const revisionData = z.object({
  data: z.object({ spec: z.object({ template: z.looseObject({ spec: z.looseObject({ containers }) }) }) }),
});

export function digestRevision(raw: RawObject): unknown {
  const template = revisionData.safeParse(raw).data?.data.spec.template;
  const withoutVariables = JSON.stringify(template ?? raw.metadata?.name ?? '', (key, value: unknown) =>
    key === 'env' ? undefined : value,
  );
  return {
    ...raw,
    revisedAt: writtenAt(raw, 'revision'),
    shape: createHash('sha256').update(withoutVariables).digest('hex').slice(0, 12),
    variables: (template?.spec.containers[0]?.env ?? []).map(({ name, valueFrom }) => ({
      name,
      secret: valueFrom?.secretKeyRef?.name,
    })),
  };
}

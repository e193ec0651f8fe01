// Facts drawn from fields that are too large, or too secret, to keep.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { RawObject } from '../model/objects.ts';
import { editsIn, ownersOf, settingsIn, type Owner } from './edits.ts';

/** When an owner of this top-level field last wrote. */
function writtenAt(owners: Owner[], field: string): string | undefined {
  return owners
    .flatMap((owner) => (owner.time && owner.fieldsV1?.[`f:${field}`] ? [owner.time] : []))
    .sort()
    .at(-1);
}

export function withEditedAt(raw: RawObject): unknown {
  return { ...raw, editedAt: writtenAt(ownersOf(raw), 'spec') };
}

export function withEdits(raw: RawObject): unknown {
  const [owners, settings] = [ownersOf(raw), settingsIn(raw)];
  return { ...raw, editedAt: writtenAt(owners, 'spec'), edits: editsIn(raw, owners, settings), settings };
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
    revisedAt: writtenAt(ownersOf(raw), 'revision'),
    shape: createHash('sha256').update(withoutVariables).digest('hex').slice(0, 12),
    variables: (template?.spec.containers[0]?.env ?? []).map(({ name, valueFrom }) => ({
      name,
      secret: valueFrom?.secretKeyRef?.name,
    })),
  };
}

import { parseOrThrow } from '../model/parse.ts';
import type { RawObject } from '../model/objects.ts';
import type { Part, Parts, Resource } from '../model/snapshot.ts';
import { operatorNamed, OPERATORS } from '../operators/operators.ts';
import { digestRevision, withEditedAt, withEdits } from './digest.ts';
import { parseLeniently } from './lenient.ts';
import { kindOf } from './parts.ts';
import { schemaOf } from './schema.ts';

/** A part, or `resource`. */
export type Slot = Part;
export type Trimmed = Resource | Parts[keyof Parts][number];

const digests: Partial<Record<Part, (raw: RawObject) => unknown>> = {
  pods: withPodStatus,
  revisions: digestRevision,
};

export function trimPart(part: Part, raw: RawObject): Trimmed {
  const digested = digests[part]?.(raw) ?? (kindOf(part).tie === 'reference' ? withEditedAt(raw) : raw);
  return parseOrThrow(schemaOf(part), digested, describe(kindOf(part).kind, raw)) as Trimmed;
}

export function trimResource(operator: string, raw: RawObject): Resource {
  const { schema, kind } = operatorNamed(operator).resource;
  return parseLeniently(schema, withEdits(raw), describe(kind, raw));
}

function withPodStatus(raw: RawObject): unknown {
  return OPERATORS.reduce((pod, { podStatus }) => {
    const status = podStatus?.read(raw);
    return podStatus && status ? { ...pod, [podStatus.field]: status } : pod;
  }, raw);
}

function describe(kind: string, { metadata }: RawObject): string {
  return `${kind} ${[metadata?.namespace, metadata?.name].filter(Boolean).join('/')}`;
}

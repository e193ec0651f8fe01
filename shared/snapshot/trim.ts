import { cnpgCluster } from '../contracts/cnpg.ts';
import { parseOrThrow } from '../contracts/errors.ts';
import { parts, type OperatorName, type Part, type Parts, type Resource } from '../contracts/snapshot.ts';
import { postgresql } from '../contracts/zalando.ts';
import { digestRevision, withEditedAt, withPatroniStatus } from './digest.ts';
import { PARTS } from './parts.ts';
import { parseLeniently } from './unfit.ts';

export type Slot = Part | 'resource';
export type Trimmed = Resource | Parts[Part][number];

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

const digests: Partial<Record<Part, (raw: RawObject) => unknown>> = {
  pods: withPatroniStatus,
  revisions: digestRevision,
};

export function trimPart(part: Part, raw: RawObject): Trimmed {
  const digested = digests[part]?.(raw) ?? raw;
  return parseOrThrow(parts.shape[part].element, digested, describe(PARTS[part].kind, raw));
}

export function trimResource(operator: OperatorName, raw: RawObject): Resource {
  return operator === 'cnpg'
    ? parseLeniently(cnpgCluster, withEditedAt(raw), describe('Cluster', raw))
    : parseLeniently(postgresql, withEditedAt(raw), describe('postgresql', raw));
}

function describe(kind: string, { metadata }: RawObject): string {
  return `${kind} ${[metadata?.namespace, metadata?.name].filter(Boolean).join('/')}`;
}

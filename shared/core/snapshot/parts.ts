// Every part of a snapshot.
import { COMMON_SUBJECTS, KINDS, type PartKind } from '../model/kinds.ts';
import type { Part, Parts } from '../model/snapshot.ts';
import { OPERATORS } from '../operators/operators.ts';

/** Kubernetes' kinds, and those of every operator. */
const ALL: Record<Part, PartKind> = {
  ...KINDS,
  ...Object.fromEntries(OPERATORS.flatMap(({ ownParts = {} }) => Object.entries(ownParts))),
};

export const PARTS: Part[] = Object.keys(ALL);

export function kindOf(part: Part): PartKind {
  const kind = ALL[part];
  if (!kind) throw new Error(`a snapshot has no ${part}`);
  return kind;
}

/** The parts whose Events are evidence. */
export const SUBJECTS: Part[] = [...COMMON_SUBJECTS, ...PARTS.filter((part) => kindOf(part).hasEvents)];

export function isOptional(slot: Part): boolean {
  return ALL[slot]?.isOptional ?? false;
}

export function noObjects(): Parts & Record<Part, unknown[]> {
  return Object.fromEntries(PARTS.map((part) => [part, []])) as unknown as Parts & Record<Part, unknown[]>;
}

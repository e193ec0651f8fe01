import type { StoredFix } from './diagnosis.ts';

/** What stands before a step's text in every output: its place in the order, and its risk where that is known. */
export function stepLabel({ risk }: StoredFix, index: number): string {
  return `${index + 1}.${risk ? ` [${risk}]` : ''}`;
}

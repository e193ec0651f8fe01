import type { Picture } from '../contracts/snapshot.ts';

/** A namespace that is being deleted loses its pods before anything marks the database itself. */
export function isBeingDeleted({ resource, namespaces }: Pick<Picture, 'resource' | 'namespaces'>): boolean {
  return [resource, ...namespaces].some(({ metadata }) => metadata.deletionTimestamp);
}

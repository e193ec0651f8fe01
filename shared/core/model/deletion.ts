import { instant } from '../text/time.ts';
import { createdAt } from './pods.ts';
import type { DatabaseObjects } from './snapshot.ts';

/** A namespace that is being deleted loses its pods before anything marks the database itself. */
export function isBeingDeleted({
  resource,
  namespaces,
}: Pick<DatabaseObjects, 'resource' | 'namespaces'>): boolean {
  // A watch that lags may still show an earlier namespace of the same name, which went before the database came.
  const isTerminating = namespaces.some(
    ({ metadata: { deletionTimestamp } }) =>
      deletionTimestamp && instant(deletionTimestamp) >= createdAt(resource),
  );
  return isTerminating || Boolean(resource.metadata.deletionTimestamp);
}

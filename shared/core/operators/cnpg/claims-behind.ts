import type { Database } from '../../diagnosis/database.ts';
import { isLarger } from '../../diagnosis/rules/resize.ts';
import type { Claim } from '../../model/objects.ts';
import { clusterOf } from './recipes/cluster.ts';
import { volumeOf } from './recipes/storage.ts';

/** The claims that ask for less than the Cluster's `size`. */
export function claimsBehind(database: Database): { claim: Claim; size: string; asked: string }[] {
  return database.instances
    .flatMap(({ claims }) => claims)
    .flatMap((claim) => {
      const storage = volumeOf(claim.metadata.name, clusterOf(database))?.storage;
      const size = storage?.size || storage?.pvcTemplate?.resources?.requests?.storage;
      const asked = claim.spec.resources?.requests?.storage;
      return size && asked && isLarger(size, asked) ? [{ claim, size, asked }] : [];
    });
}

// What gets commits to return when they wait for standbys.
import type { Database, Instance } from '../../../diagnosis/database.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, patchSpec, shellQuoted } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { clusterOf } from './cluster.ts';

export const namesOf = (instances: Instance[]): string => instances.map(({ name }) => name).join(' and ');

export function unfence(fenced: Instance[], database: Database): string {
  const others = database.instances
    .filter((each) => each.fenced && !fenced.includes(each))
    .map(({ name }) => name);
  const annotation =
    others.length > 0
      ? shellQuoted(`cnpg.io/fencedInstances=${JSON.stringify(others)}`)
      : 'cnpg.io/fencedInstances-';
  return kubectl(database, `annotate --overwrite ${database.resourceType} ${database.name} ${annotation}`);
}

export function releaseCommits(missing: Instance[], database: Database): Fix[] {
  const fenced = missing.filter((instance) => instance.fenced);
  return [
    fenced.length > 0
      ? step(
          'change',
          `Lift the fence from ${namesOf(fenced)}, unless someone is working on the data there.`,
          unfence(fenced, database),
        )
      : step(
          'change',
          `Get ${namesOf(missing) || 'another replica'} running and streaming. Commits that hang then return by themselves.`,
        ),
    step(
      'change',
      'Or let commits return without replicas. Until you undo this, a failover can lose the latest of them.',
      patchSpec(database, withoutStandbys(missing, database)),
    ),
  ];
}

function withoutStandbys(missing: Instance[], database: Database): object {
  const synchronous = clusterOf(database).spec.postgresql?.synchronous;
  if (!synchronous) return { minSyncReplicas: 0, maxSyncReplicas: 0 };
  const { dataDurability, standbyNamesPre, standbyNamesPost } = synchronous;
  // Operators before 1.25 have no dataDurability, and none allows "preferred" beside standbys from outside. It lowers
  // the number only for replicas that are not ready.
  const mayPrefer =
    dataDurability === 'required' &&
    !standbyNamesPre?.length &&
    !standbyNamesPost?.length &&
    !missing.some(({ ready }) => ready);
  return { postgresql: { synchronous: mayPrefer ? { dataDurability: 'preferred' } : null } };
}

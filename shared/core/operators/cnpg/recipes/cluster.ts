// The Cluster's fields, as advice reads and patches them.
import type { Database, SpecChange } from '../../../diagnosis/database.ts';
import type { CnpgCluster, CnpgSnapshot } from '../schemas.ts';
import { has, versionOf, type Version } from '../version.ts';
import { patchStorage, volumeOf } from './storage.ts';

export function clusterOf({ snapshot }: Database): CnpgCluster {
  return (snapshot as CnpgSnapshot).resource;
}

/** Whether the operator has a change that came with these releases. Undefined if its version is not known. */
export function runsAtLeast({ snapshot }: Database, ...first: Version[]): boolean | undefined {
  const version = versionOf(snapshot);
  return version && has(version, ...first);
}

export function patchFor(change: SpecChange, database: Database): object | undefined {
  const { resources, parameters, image, pullSecret, priorityClass, nodeSelector, tolerate } = change;
  const { antiAffinity, storageClass, securityContext, podAnnotations } = change;
  const { spec } = clusterOf(database);
  if (resources ?? parameters) return { resources, postgresql: parameters && { parameters } };
  if (podAnnotations) return { inheritedMetadata: { annotations: podAnnotations } };
  // The API server refuses a Cluster that has both.
  if (image) return { imageName: image, ...(spec.imageCatalogRef && { imageCatalogRef: null }) };
  if (pullSecret) {
    // A merge patch replaces the whole list.
    const others = (spec.imagePullSecrets ?? []).filter(({ name }) => name && name !== pullSecret);
    return { imagePullSecrets: [...others, { name: pullSecret }] };
  }
  if (priorityClass !== undefined) return { priorityClassName: priorityClass };
  if (nodeSelector !== undefined) return { affinity: { nodeSelector } };
  if (tolerate) return { affinity: { tolerations: [{ key: tolerate, operator: 'Exists' }] } };
  if (antiAffinity) return { affinity: { podAntiAffinityType: antiAffinity } };
  // The pod has a seccomp profile of its own, which Pod Security judges too.
  if (securityContext)
    return {
      seccompProfile: { type: 'RuntimeDefault', localhostProfile: null },
      ...(runsAtLeast(database, [1, 28, 0]) !== false && { securityContext }),
    };
  const volume = storageClass && volumeOf(storageClass.claim, clusterOf(database));
  return volume && patchStorage(volume, { storageClass: storageClass.name });
}

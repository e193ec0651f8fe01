// Which part of a Cluster's spec each of an instance's claims is made from.
import type { CnpgCluster, Storage } from '../schemas.ts';

export interface Volume {
  /** What follows the instance's name in the claim's. */
  suffix: string;
  field: 'storage' | 'walStorage' | 'tablespaces';
  storage?: Storage | null;
  tablespace?: { name: string; index: number };
}

export function volumesOf({ spec }: CnpgCluster): Volume[] {
  return [
    { suffix: '', field: 'storage', storage: spec.storage },
    ...(spec.walStorage ? [{ suffix: '-wal', field: 'walStorage', storage: spec.walStorage } as const] : []),
    ...(spec.tablespaces ?? []).map(({ name, storage }, index): Volume => ({
      suffix: `-tbs-${name.replace(/^_/, '1').replace(/[_$]/g, '-').toLowerCase()}`,
      field: 'tablespaces',
      storage,
      tablespace: { name, index },
    })),
  ];
}

export function volumeOf(claim: string, cluster: CnpgCluster): Volume | undefined {
  const suffix = claim.slice(cluster.metadata.name.length).replace(/^-\d{1,10}/, '');
  return volumesOf(cluster).find((volume) => volume.suffix === suffix);
}

/** Undefined for a tablespace, since a merge patch would replace the whole list. */
export function patchStorage({ field }: Volume, values: object): object | undefined {
  return field === 'tablespaces' ? undefined : { [field]: values };
}

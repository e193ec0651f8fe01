// What `pgwhy check` knows of CloudNativePG.
import type { Inventory } from '../../../risks/inventory.ts';
import type { FieldPath } from '../../../risks/risk.ts';
import type { Design, RiskAdapter, Volume } from '../../../risks/subject.ts';
import { edit, patchAt } from '../../../risks/wording.ts';
import { HOSTNAME } from '../../../risks/objects.ts';
import { MiB } from '../../../text/size.ts';
import { archivesOf } from './archives.ts';
import { backupRisks } from './backups.ts';
import {
  BACKUPS,
  CLUSTERS,
  isReplicaCluster,
  OBJECT_STORES,
  SCHEDULES,
  type Cluster,
  type Storage,
} from './schemas.ts';
import { workload } from './workload.ts';

function volumesOf({ spec }: Cluster): Volume[] {
  const volume = (
    suffix: string,
    storage: Storage | null | undefined,
    path: FieldPath,
    holdsWal = false,
  ): Volume => {
    const template = storage?.pvcTemplate;
    const size = storage?.size || template?.resources?.requests?.storage;
    return {
      claimName: (instance) => instance + suffix,
      spec: {
        ...template,
        storageClassName: storage?.storageClass ?? template?.storageClassName,
        resources: { requests: size ? { storage: size } : {} },
      },
      path,
      classField: 'storageClass',
      holdsWal,
    };
  };
  return [
    volume('', spec.storage, ['spec', 'storage'], !spec.walStorage),
    ...(spec.walStorage ? [volume('-wal', spec.walStorage, ['spec', 'walStorage'], true)] : []),
    ...(spec.tablespaces ?? []).map(({ name, storage }, index) =>
      volume(`-tbs-${name.replace(/^_/, '1').replace(/[_$]/g, '-').toLowerCase()}`, storage, [
        'spec',
        'tablespaces',
        index,
        'storage',
      ]),
    ),
  ];
}

/** With `minSyncReplicas`, as with `preferred`, the operator asks for no more standbys than are ready. */
function syncOf(cluster: Cluster): Design['sync'] {
  const { synchronous } = cluster.spec.postgresql ?? {};
  if (!synchronous?.number || synchronous.dataDurability === 'preferred' || isReplicaCluster(cluster))
    return undefined;
  const outside = (synchronous.standbyNamesPre?.length ?? 0) + (synchronous.standbyNamesPost?.length ?? 0);
  // The webhook allows `preferred` only without standbys from outside.
  const relaxed = {
    dataDurability: 'preferred',
    ...(outside > 0 && { standbyNamesPre: null, standbyNamesPost: null }),
  };
  const [most, path] = [synchronous.maxStandbyNamesFromCluster, ['spec', 'postgresql', 'synchronous']];
  return {
    needed: synchronous.number,
    outside,
    path,
    relax: { spec: { postgresql: { synchronous: relaxed } } },
    cap:
      typeof most === 'number'
        ? { most, lift: patchAt([...path, 'maxStandbyNamesFromCluster'], null) }
        : undefined,
  };
}

function design(cluster: Cluster, inventory: Inventory): Design {
  const { metadata, spec, status } = cluster;
  const instances = spec.instances ?? 1;
  const image = spec.imageName ?? status?.image;
  const tag = /:(\d{2})(?:[.\-_@]|beta|rc|$)[^/]*$/.exec(image ?? '')?.[1];
  const { affinity } = spec;
  const hasSlots = instances > 1 && spec.replicationSlots?.highAvailability?.enabled !== false;
  return {
    instances,
    instancesField: 'instances',
    isStopped: metadata.annotations?.['cnpg.io/hibernation'] === 'on',
    major: spec.imageCatalogRef?.major ?? (tag ? Number(tag) : undefined),
    isStockImage: image ? /cloudnative-pg\/postg(?:resql|is)[:@]/.test(image) : !spec.imageCatalogRef,
    parameters: spec.postgresql?.parameters ?? {},
    hba: { rules: spec.postgresql?.pg_hba ?? [], path: ['spec', 'postgresql', 'pg_hba'] },
    limits: spec.resources?.limits ?? {},
    sharedBuffers: 128 * MiB,
    volumes: volumesOf(cluster),
    placement: {
      nodeSelector: affinity?.nodeSelector,
      affinity: { nodeAffinity: affinity?.nodeAffinity },
      path: ['spec', 'affinity'],
      apartBy: affinity?.podAntiAffinityType === 'required' ? affinity.topologyKey || HOSTNAME : undefined,
      isUnspread:
        affinity?.enablePodAntiAffinity === false &&
        !affinity.additionalPodAntiAffinity &&
        !spec.topologySpreadConstraints?.length,
      spread: (subject, topologyKey) => [
        edit(
          subject,
          'disruptive',
          `With ${instances} ${topologyKey === HOSTNAME ? 'nodes' : 'zones'} that its affinity allows, keep the instances apart. A replica whose volume cannot move must then be rebuilt.`,
          {
            spec: {
              affinity: {
                enablePodAntiAffinity: true,
                podAntiAffinityType: 'required',
                topologyKey,
                ...(affinity?.nodeSelector?.[topologyKey] !== undefined && {
                  nodeSelector: { [topologyKey]: null },
                }),
              },
            },
          },
        ),
      ],
    },
    sync: syncOf(cluster),
    slots: hasSlots
      ? { why: 'each replica has a replication slot', path: ['spec', 'postgresql', 'parameters'] }
      : undefined,
    ...archivesOf(cluster, inventory),
  };
}

export const cnpgRisks: RiskAdapter<Cluster> = {
  operator: 'cnpg',
  kind: CLUSTERS,
  kinds: { nearby: [SCHEDULES, BACKUPS], everywhere: [OBJECT_STORES] },
  keeps: (field, edited) =>
    field === 'imageName' ? !edited.imageCatalogRef : /^(?:bootstrap|postgres[UG]ID|stopDelay)$/.test(field),
  essential: ['storage', 'instances'],
  movesLonePrimary: false,
  design,
  workload,
  isInstance: ({ metadata: { labels } }) =>
    !labels?.['cnpg.io/jobRole'] && !labels?.['cnpg.io/poolerName'] && !labels?.['job-name'],
  isPrimary: ({ metadata }, { stored }) =>
    stored?.status?.currentPrimary
      ? metadata.name === stored.status.currentPrimary
      : (metadata.labels?.['cnpg.io/instanceRole'] ?? metadata.labels?.role) === 'primary',
  backupRisks,
};

// CloudNativePG's objects, reduced to what risks rest on.
import * as z from 'zod';
import {
  claimSpec,
  conditions,
  flag,
  kind,
  list,
  nodeAffinity,
  podAffinity,
  resources,
  scalar,
  spreads,
  strings,
  tolerations,
  verbatim,
  word,
  type ValueOf,
} from '../../../risks/objects.ts';

const GROUP = 'postgresql.cnpg.io';

const named = z.object({ name: word });
const count = z.int().nonnegative().nullish();

/** The fields that reach the pod. */
const probe = z
  .object({
    initialDelaySeconds: count,
    timeoutSeconds: count,
    periodSeconds: count,
    successThreshold: count,
    failureThreshold: count,
  })
  .nullish();

const storage = z.object({
  size: scalar.nullish(),
  storageClass: word,
  pvcTemplate: claimSpec.loose().nullish(),
});
export type Storage = z.infer<typeof storage>;

const barman = z.object({ destinationPath: word, endpointURL: word, serverName: word });
export type Barman = z.infer<typeof barman>;

const plugin = z.object({ name: word, enabled: flag, isWALArchiver: flag, parameters: strings.nullish() });
export type Plugin = z.infer<typeof plugin>;

export const CLUSTERS = kind(GROUP, 'Cluster', () => ({
  spec: z
    .object({
      instances: count,
      imageName: word,
      imageCatalogRef: z.object({ name: word, major: count }).nullish(),
      imagePullPolicy: word,
      resources: resources.nullish(),
      storage: storage.nullish(),
      walStorage: storage.nullish(),
      tablespaces: z
        .union([
          z.array(z.object({ name: z.string(), storage })),
          // One of the operator's samples still has the map of an early draft.
          z
            .record(z.string(), z.object({ storage }))
            .transform((all) => Object.entries(all).map(([name, each]) => ({ name, ...each }))),
        ])
        .nullish(),
      postgresql: z
        .object({
          parameters: strings.nullish(),
          pg_hba: z.array(z.string()).nullish(),
          shared_preload_libraries: list,
          extensions: list,
          synchronous: z
            .object({
              number: count,
              dataDurability: word,
              maxStandbyNamesFromCluster: count,
              standbyNamesPre: list,
              standbyNamesPost: list,
            })
            .nullish(),
        })
        .nullish(),
      replicationSlots: z.object({ highAvailability: z.object({ enabled: flag }).nullish() }).nullish(),
      backup: z
        .object({ barmanObjectStore: barman.nullish(), volumeSnapshot: z.object({}).nullish() })
        .nullish(),
      plugins: z.array(plugin).nullish(),
      bootstrap: z
        .object({
          initdb: z.object({ import: z.object({}).nullish() }).nullish(),
          recovery: z.object({ source: word, volumeSnapshots: z.object({}).nullish() }).nullish(),
          pg_basebackup: z.object({}).nullish(),
        })
        .nullish(),
      externalClusters: z
        .array(named.extend({ barmanObjectStore: barman.nullish(), plugin: plugin.nullish() }))
        .nullish(),
      replica: z.object({ enabled: flag, primary: word, self: word }).nullish(),
      affinity: z
        .object({
          enablePodAntiAffinity: flag,
          podAntiAffinityType: word,
          topologyKey: word,
          nodeSelector: strings.nullish(),
          nodeAffinity: nodeAffinity.nullish(),
          tolerations: tolerations.nullish(),
          additionalPodAffinity: podAffinity.nullish(),
          additionalPodAntiAffinity: podAffinity.nullish(),
        })
        .nullish(),
      topologySpreadConstraints: spreads.nullish(),
      priorityClassName: word,
      schedulerName: word,
      serviceAccountName: word,
      postgresUID: count,
      postgresGID: count,
      stopDelay: count,
      startDelay: count,
      livenessProbeTimeout: count,
      probes: z.object({ startup: probe, readiness: probe, liveness: probe }).nullish(),
      logLevel: word,
      monitoring: z.object({ tls: z.object({ enabled: flag }).nullish() }).nullish(),
      ephemeralVolumesSizeLimit: verbatim,
      ephemeralVolumeSource: verbatim,
      seccompProfile: verbatim,
      securityContext: verbatim,
      podSecurityContext: verbatim,
      projectedVolumeTemplate: verbatim,
      env: list,
      envFrom: list,
      inheritedMetadata: z.object({ labels: strings.nullish(), annotations: strings.nullish() }).nullish(),
      primaryUpdateMethod: word,
      primaryUpdateStrategy: word,
    })
    .prefault({}),
  status: z.object({ currentPrimary: word, image: word, lastSuccessfulBackup: word, conditions }).nullish(),
}));
export type Cluster = ValueOf<typeof CLUSTERS>;

export function isReplicaCluster({ spec, metadata }: Cluster): boolean {
  const { enabled, primary, self } = spec.replica ?? {};
  return enabled ?? Boolean(primary && primary !== (self ?? metadata.name));
}

export const SCHEDULES = kind(GROUP, 'ScheduledBackup', () => ({
  spec: z.object({ cluster: named, schedule: word, suspend: flag, method: word }),
}));
export type Schedule = ValueOf<typeof SCHEDULES>;

export const BACKUPS = kind(GROUP, 'Backup', () => ({
  spec: z.object({ cluster: named }),
  status: z.object({ phase: word, stoppedAt: word }).nullish(),
}));

export const OBJECT_STORES = kind('barmancloud.cnpg.io', 'ObjectStore', () => ({
  spec: z.object({ configuration: barman }),
  status: z
    .object({
      serverRecoveryWindow: z.record(z.string(), z.object({ lastSuccessfulBackupTime: word })).nullish(),
    })
    .nullish(),
}));

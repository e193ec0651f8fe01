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
  seldom,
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
  pvcTemplate: seldom(claimSpec.loose()),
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
      imageCatalogRef: seldom(z.object({ name: word, major: count })),
      imagePullPolicy: word,
      resources: resources.nullish(),
      storage: storage.nullish(),
      walStorage: storage.nullish(),
      tablespaces: seldom(
        z.union([
          z.array(z.object({ name: z.string(), storage })),
          // One of the operator's samples still has the map of an early draft.
          z
            .record(z.string(), z.object({ storage }))
            .transform((all) => Object.entries(all).map(([name, each]) => ({ name, ...each }))),
        ]),
      ),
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
      replicationSlots: seldom(z.object({ highAvailability: z.object({ enabled: flag }).nullish() })),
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
      externalClusters: seldom(
        z.array(named.extend({ barmanObjectStore: barman.nullish(), plugin: plugin.nullish() })),
      ),
      replica: seldom(z.object({ enabled: flag, primary: word, self: word })),
      affinity: z
        .object({
          enablePodAntiAffinity: flag,
          podAntiAffinityType: word,
          topologyKey: word,
          nodeSelector: seldom(strings),
          nodeAffinity: seldom(nodeAffinity),
          tolerations: seldom(tolerations),
          additionalPodAffinity: seldom(podAffinity),
          additionalPodAntiAffinity: seldom(podAffinity),
        })
        .nullish(),
      topologySpreadConstraints: seldom(spreads),
      priorityClassName: word,
      schedulerName: word,
      serviceAccountName: word,
      postgresUID: count,
      postgresGID: count,
      stopDelay: count,
      startDelay: count,
      livenessProbeTimeout: count,
      probes: seldom(z.object({ startup: probe, readiness: probe, liveness: probe })),
      logLevel: word,
      monitoring: seldom(z.object({ tls: z.object({ enabled: flag }).nullish() })),
      ephemeralVolumesSizeLimit: verbatim,
      ephemeralVolumeSource: verbatim,
      seccompProfile: verbatim,
      securityContext: verbatim,
      podSecurityContext: verbatim,
      projectedVolumeTemplate: verbatim,
      env: list,
      envFrom: list,
      inheritedMetadata: seldom(z.object({ labels: strings.nullish(), annotations: strings.nullish() })),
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

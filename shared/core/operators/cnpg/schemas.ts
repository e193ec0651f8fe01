// CloudNativePG's objects, reduced to the fields that diagnosis reads.
import * as z from 'zod';
import { condition, name, only, reference, resources, text, time } from '../../model/fields.ts';
import { INSTRUCTIONS } from '../../model/annotations.ts';
import { optionalKind, partKind, type PartKind } from '../../model/kinds.ts';
import { claimSpec, metadata, podAffinity } from '../../model/objects.ts';
import { resource, type Snapshot } from '../../model/snapshot.ts';
import { ANNOTATIONS } from './annotations.ts';

const maybeTime = time.or(z.literal('')).nullish();

const named = z.object({ name: reference.nullish() });
/** The application's login, however the data is bootstrapped. */
const application = z.object({ owner: reference.nullish(), secret: named.nullish() });
const plugin = z.object({ parameters: only('barmanObjectName', 'serverName').nullish() });

const storage = z.object({
  size: z.union([text, z.number().transform(String)]).nullish(),
  storageClass: reference.nullish(),
  resizeInUseVolumes: z.boolean().nullish(),
  pvcTemplate: claimSpec.nullish(),
});
export type Storage = z.infer<typeof storage>;

const role = z.object({
  ensure: text.nullish(),
  name: reference,
  passwordSecret: z.object({ name: reference }).nullish(),
});

export const cnpgCluster = resource.extend({
  metadata: resource.shape.metadata.extend({
    annotations: only(
      'cnpg.io/hibernation',
      'cnpg.io/fencedInstances',
      'cnpg.io/reconciliationLoop',
      ANNOTATIONS.optIn,
      ...INSTRUCTIONS,
    ).nullish(),
  }),

  spec: z
    .object({
      instances: z.number().default(1),
      imageName: reference.nullish(),
      imagePullSecrets: z.array(named).nullish(),
      imageCatalogRef: z.object({}).nullish(),
      postgresUID: z.number().nullish(),
      postgresGID: z.number().nullish(),
      superuserSecret: named.nullish(),
      startDelay: z.number().nullish(),
      probes: z
        .object({
          startup: z
            .object({
              failureThreshold: z.number().nullish(),
              periodSeconds: z.number().nullish(),
              initialDelaySeconds: z.number().nullish(),
            })
            .nullish(),
        })
        .nullish(),
      plugins: z.array(plugin).nullish(),
      backup: z.object({ barmanObjectStore: z.object({}).nullish() }).nullish(),
      externalClusters: z
        .array(
          named.extend({
            plugin: plugin.nullish(),
            barmanObjectStore: z.object({}).nullish(),
            connectionParameters: z.object({}).nullish(),
          }),
        )
        .nullish(),
      resources: resources.nullish(),
      priorityClassName: reference.nullish(),
      smartShutdownTimeout: z.number().nullish(),
      storage: storage.nullish(),
      walStorage: storage.nullish(),
      tablespaces: z.array(z.object({ name: reference, storage })).nullish(),
      affinity: z
        .object({
          additionalPodAffinity: podAffinity.nullish(),
          additionalPodAntiAffinity: podAffinity.nullish(),
        })
        .nullish(),
      bootstrap: z
        .object({
          initdb: application
            .extend({ import: z.object({}).nullish(), walSegmentSize: z.number().nullish() })
            .nullish(),
          recovery: application.extend({ source: reference.nullish() }).nullish(),
          pg_basebackup: application.nullish(),
        })
        .nullish(),
      replica: z
        .object({
          enabled: z.boolean().nullish(),
          primary: reference.nullish(),
          self: reference.nullish(),
          source: reference.nullish(),
          minApplyDelay: reference.nullish(),
        })
        .nullish(),
      monitoring: z.object({ tls: z.object({ enabled: z.boolean().nullish() }).nullish() }).nullish(),
      minSyncReplicas: z.number().nullish(),
      certificates: z.object({ clientCASecret: reference.nullish() }).nullish(),
      managed: z.object({ roles: z.array(role).nullish() }).nullish(),
      postgresql: z
        .object({
          synchronous: z
            .object({
              number: z.number().nullish(),
              dataDurability: text.nullish(),
              standbyNamesPre: z.array(reference).nullish(),
              standbyNamesPost: z.array(reference).nullish(),
            })
            .nullish(),
          parameters: only('shared_buffers', 'recovery_min_apply_delay', 'max_slot_wal_keep_size').nullish(),
          shared_preload_libraries: z.array(reference).nullish(),
        })
        .nullish(),
      stopDelay: z.number().nullish(),
      nodeMaintenanceWindow: z.object({ inProgress: z.boolean().nullish() }).nullish(),
    })
    .prefault({}),
  status: z
    .object({
      phase: text.nullish(),
      phaseReason: text.nullish(),
      currentPrimary: name.or(z.literal('')).nullish(),
      currentPrimaryTimestamp: maybeTime,
      currentPrimaryFailingSinceTimestamp: maybeTime,
      targetPrimary: name.or(z.literal('')).nullish(),
      targetPrimaryTimestamp: maybeTime,
      instances: z.number().nullish(),
      instanceNames: z.array(name).nullish(),
      readyInstances: z.number().nullish(),
      instancesStatus: z.record(name, z.array(name).nullable()).nullish(),
      instancesReportedState: z
        .record(name, z.object({ isPrimary: z.boolean().nullish(), timeLineID: z.number().nullish() }))
        .nullish(),
      managedRolesStatus: z
        .object({
          byStatus: z.object({ 'pending-reconciliation': z.array(reference).nullish() }).nullish(),
          cannotReconcile: z
            .record(z.string(), z.array(text).nullable())
            .overwrite((all) =>
              Object.fromEntries(Object.entries(all).map(([key, errors]) => [reference.parse(key), errors])),
            )
            .nullish(),
        })
        .nullish(),
      secretsResourceVersion: z
        .object({
          /** Only the Secrets that the operator did not find, whose version is empty. */
          managedRoleSecretVersion: z
            .record(z.string(), z.string())
            .overwrite((all) =>
              Object.fromEntries(
                Object.entries(all).filter(([key, version]) => !version && name.safeParse(key).success),
              ),
            )
            .nullish(),
        })
        .nullish(),
      tablespacesStatus: z
        .array(z.object({ name: reference, state: text.nullish(), error: text.nullish() }))
        .nullish(),
      timelineID: z.number().nullish(),
      danglingPVC: z.array(reference).nullish(),
      jobCount: z.number().nullish(),
      pvcCount: z.number().nullish(),
      pgDataImageInfo: z.object({ image: reference.nullish(), majorVersion: z.number().nullish() }).nullish(),
      certificates: z.object({ expirations: z.record(name, text).nullish() }).nullish(),
      lastSuccessfulBackup: text.nullish(),
      switchReplicaClusterStatus: z.object({ inProgress: z.boolean().nullish() }).nullish(),
      conditions: z.array(condition).nullish(),
    })
    .prefault({}),
});
export type CnpgCluster = z.infer<typeof cnpgCluster>;

const cluster = z.object({ name });

const scheduled = metadata.extend({ labels: only('cnpg.io/cluster', 'cnpg.io/scheduled-backup').nullish() });

const pluginConfiguration = z.object({ name: text.nullish() }).nullish();

export const backup = z.object({
  metadata: scheduled,
  spec: z.object({ cluster, method: text.nullish(), pluginConfiguration }),
  status: z
    .object({
      phase: text.nullish(),
      error: text.nullish(),
      commandError: z
        .string()
        // A command's output ends with its reason.
        .overwrite((output) => output.trim().split('\n').at(-1) ?? '')
        .pipe(text)
        .nullish(),
      startedAt: maybeTime,
      stoppedAt: maybeTime,
      instanceID: z.object({ podName: name.nullish() }).nullish(),
    })
    .prefault({}),
});
export type Backup = z.infer<typeof backup>;

export const schedule = z.object({
  metadata: scheduled,
  spec: z.object({
    cluster,
    method: text.nullish(),
    pluginConfiguration,
    schedule: text.nullish(),
    suspend: z.boolean().nullish(),
  }),
  status: z
    .object({
      lastCheckTime: maybeTime,
      lastScheduleTime: maybeTime,
      nextScheduleTime: maybeTime,
      error: text.nullish(),
    })
    .prefault({}),
});
export type Schedule = z.infer<typeof schedule>;

export const pooler = z.object({
  metadata,
  editedAt: time.nullish(),
  spec: z.object({
    cluster,
    instances: z.number().nullish(),
    template: z.object({ spec: z.object({ containers: z.array(named).nullish() }).nullish() }).nullish(),
  }),
  status: z
    .object({
      instances: z.number().nullish(),
      phase: text.nullish(),
      phaseReason: text.nullish(),
      error: text.nullish(),
    })
    .prefault({}),
});
export type Pooler = z.infer<typeof pooler>;

const outcome = { applied: z.boolean().nullish(), message: text.nullish() };
const failedItems = z
  .array(z.object({ name: reference, ...outcome }))
  .overwrite((all) => all.filter(({ applied }) => !applied).slice(0, 3))
  .nullish();

/** A Database, Publication, Subscription or DatabaseRole: SQL that the primary's instance manager applies. */
export const declaration = z.object({
  metadata,
  editedAt: time.nullish(),
  spec: z.object({
    cluster,
    name: reference.nullish(),
    passwordSecret: z.object({ name: reference }).nullish(),
  }),
  status: z
    .object({
      ...outcome,
      schemas: failedItems,
      extensions: failedItems,
      fdws: failedItems,
      servers: failedItems,
    })
    .prefault({}),
});
export type Declaration = z.infer<typeof declaration>;

export type CnpgSnapshot = Omit<Snapshot, 'resource'> & {
  resource: CnpgCluster;
  backups: Backup[];
  schedules: Schedule[];
  poolers: Pooler[];
  /** Of these four kinds, only a few that could not be applied. */
  databases: Declaration[];
  publications: Declaration[];
  subscriptions: Declaration[];
  databaseRoles: Declaration[];
};

const GROUP = 'postgresql.cnpg.io';
export const CLUSTERS = { group: GROUP, version: 'v1', plural: 'clusters', kind: 'Cluster' };
export const BACKUPS = partKind(GROUP, 'Backup', 'reference');
export const SCHEDULES = partKind(GROUP, 'ScheduledBackup', 'reference');
export const POOLERS = { ...optionalKind(GROUP, 'Pooler', 'reference'), hasEvents: true };
export const POOLER_LABEL = 'cnpg.io/poolerName';
export const declarationKind = (kind: string): PartKind => optionalKind(GROUP, kind, 'reference');

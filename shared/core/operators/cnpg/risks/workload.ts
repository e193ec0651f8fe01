// The pods and Jobs that CloudNativePG 1.30 makes of a Cluster, as far as admission and the scheduler look at them.
import { HOSTNAME, PODS, type PodSpec, type Strings } from '../../../risks/objects.ts';
import { selects } from '../../../risks/placement.ts';
import type { Manifest, PodManifest, Subject, Workload } from '../../../risks/subject.ts';
import type { Cluster } from './schemas.ts';

const OPERATOR_IMAGE = 'ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0';
const POSTGRES_IMAGE = 'ghcr.io/cloudnative-pg/postgresql:18.4-system-trixie';
const BOOTSTRAP = 'bootstrap-controller';
const POSTGRES_ID = 26;

/** Of the parameters that the webhook fills in, those that need a restart. */
const DEFAULT_PARAMETERS = {
  archive_mode: 'on',
  dynamic_shared_memory_type: 'posix',
  logging_collector: 'on',
  max_replication_slots: '32',
  max_worker_processes: '32',
  shared_memory_type: 'mmap',
  wal_level: 'logical',
  wal_log_hints: 'on',
};

export function affinityOf({ metadata, spec }: Cluster): PodSpec['affinity'] {
  const {
    enablePodAntiAffinity,
    podAntiAffinityType,
    topologyKey,
    additionalPodAntiAffinity: more,
  } = spec.affinity ?? {};
  const matchExpressions = [
    { key: 'cnpg.io/cluster', operator: 'In', values: [metadata.name] },
    { key: 'cnpg.io/podRole', operator: 'In', values: ['instance'] },
  ];
  const terms =
    enablePodAntiAffinity === false
      ? []
      : [{ labelSelector: { matchExpressions }, topologyKey: topologyKey || HOSTNAME }];
  const isRequired = podAntiAffinityType === 'required';
  return {
    nodeAffinity: spec.affinity?.nodeAffinity,
    podAffinity: spec.affinity?.additionalPodAffinity,
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        ...(isRequired ? terms : []),
        ...(more?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ],
      preferredDuringSchedulingIgnoredDuringExecution: [
        ...(isRequired ? [] : terms.map((podAffinityTerm) => ({ weight: 100, podAffinityTerm }))),
        ...(more?.preferredDuringSchedulingIgnoredDuringExecution ?? []),
      ],
    },
  };
}

function securityOf({ spec }: Cluster): { pod: object; container: object } {
  const seccompProfile = spec.seccompProfile ?? { type: 'RuntimeDefault' };
  const ids = { runAsUser: spec.postgresUID || POSTGRES_ID, runAsGroup: spec.postgresGID || POSTGRES_ID };
  return {
    pod: {
      seccompProfile,
      ...ids,
      ...(spec.podSecurityContext ?? { runAsNonRoot: true, fsGroup: ids.runAsGroup }),
    },
    container: {
      seccompProfile,
      capabilities: { drop: ['ALL'] },
      privileged: false,
      runAsNonRoot: true,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      ...spec.securityContext,
    },
  };
}

/** The operator preloads each of these while one of its parameters is set. */
const MANAGED_LIBRARIES = ['pgaudit', 'pg_stat_statements', 'auto_explain', 'pg_failover_slots'];

function preloaded({ spec: { postgresql } }: Cluster): unknown[] {
  const names = Object.keys(postgresql?.parameters ?? {});
  const managed = MANAGED_LIBRARIES.filter((library) => names.some((name) => name.startsWith(`${library}.`)));
  return [...new Set([...managed, ...(postgresql?.shared_preload_libraries ?? [])])];
}

/** A standby must not have less of these than its primary, so the primary lowers them first, in place. */
const STANDBY_SENSITIVE = {
  max_connections: '100',
  max_prepared_transactions: '0',
  max_locks_per_transaction: '64',
  max_wal_senders: '10',
  max_worker_processes: DEFAULT_PARAMETERS.max_worker_processes,
};

function isLowered(cluster: Cluster, stored: Cluster | undefined): boolean {
  return Object.entries(STANDBY_SENSITIVE).some(([name, usual]) => {
    const valueIn = ({ spec }: Cluster): number => Number(spec.postgresql?.parameters?.[name] ?? usual);
    return stored && valueIn(cluster) < valueIn(stored);
  });
}

function firstRole({ spec: { bootstrap } }: Cluster): string {
  if (bootstrap?.recovery) return bootstrap.recovery.volumeSnapshots ? 'snapshot-recovery' : 'full-recovery';
  if (bootstrap?.pg_basebackup) return 'pgbasebackup';
  return bootstrap?.initdb?.import ? 'import' : 'initdb';
}

function operatorImage({ inventory, labels, pods }: Subject<Cluster>): string | null | undefined {
  const own = pods[0]?.spec.initContainers?.find(({ name }) => name === BOOTSTRAP);
  const isOperator = (pod: (typeof pods)[number]): string | undefined =>
    labels.operatorPods.some((matchLabels) => selects({ matchLabels }, pod.metadata.labels))
      ? 'yes'
      : undefined;
  return (
    own?.image ?? inventory.grouped(PODS, 'cnpg operator', isOperator, 'yes')[0]?.spec.containers[0]?.image
  );
}

export function workload(cluster: Cluster, subject: Subject<Cluster>): Workload {
  const { metadata, spec } = cluster;
  const { name } = metadata;
  const security = securityOf(cluster);
  const [manager, image] = [operatorImage(subject), spec.imageName ?? subject.stored?.status?.image];
  const common: Strings = {
    ...spec.inheritedMetadata?.labels,
    'cnpg.io/cluster': name,
    'app.kubernetes.io/name': 'postgresql',
    'app.kubernetes.io/instance': name,
    'app.kubernetes.io/version': String(subject.design.major ?? 18),
    'app.kubernetes.io/component': 'database',
    'app.kubernetes.io/managed-by': 'cloudnative-pg',
  };
  const placement = {
    affinity: affinityOf(cluster),
    tolerations: spec.affinity?.tolerations,
    nodeSelector: spec.affinity?.nodeSelector,
  };

  function pod(podName: string, instance: string, role?: string): PodManifest {
    const shared = {
      imagePullPolicy: spec.imagePullPolicy,
      resources: spec.resources,
      securityContext: security.container,
    };
    const probes = ['startup', 'readiness', 'liveness'].map((probe): [string, object] => [
      `${probe}Probe`,
      { httpGet: { path: '/healthz', port: 8000 } },
    ]);
    const main = {
      name: role ?? 'postgres',
      image: image ?? POSTGRES_IMAGE,
      env: spec.env,
      envFrom: spec.envFrom,
      ...shared,
      ...(!role && Object.fromEntries(probes)),
    };
    // The operator's configuration can have pods inherit any label of the Cluster, so a policy is given the benefit of them.
    const labels = {
      ...metadata.labels,
      ...common,
      'cnpg.io/instanceName': instance,
      ...(role ? { 'cnpg.io/jobRole': role } : { 'cnpg.io/podRole': 'instance' }),
    };
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: podName, labels, annotations: spec.inheritedMetadata?.annotations ?? undefined },
      spec: {
        ...placement,
        initContainers: [{ name: BOOTSTRAP, image: manager ?? OPERATOR_IMAGE, ...shared }],
        containers: [main as PodSpec['containers'][number]],
        volumes: [
          { name: 'pgdata', persistentVolumeClaim: { claimName: instance } },
          { name: 'scratch-data', emptyDir: {} },
        ],
        securityContext: security.pod,
        serviceAccountName: spec.serviceAccountName || name,
        priorityClassName: spec.priorityClassName,
        schedulerName: spec.schedulerName,
        topologySpreadConstraints: spec.topologySpreadConstraints,
        restartPolicy: role ? 'Never' : 'Always',
      },
    };
  }

  function job(instance: string, isFirst: boolean): { job: Manifest; pod: PodManifest } {
    const role = isFirst ? firstRole(cluster) : 'join';
    const attempt = pod(`${instance}-${role}`, instance, role);
    const template = { metadata: { labels: attempt.metadata.labels }, spec: attempt.spec };
    return {
      job: { apiVersion: 'batch/v1', kind: 'Job', metadata: attempt.metadata, spec: { template } },
      pod: attempt,
    };
  }

  const inPlace = isLowered(cluster, subject.stored);
  const switches = spec.primaryUpdateMethod === 'switchover' && !inPlace;
  return {
    names(existing) {
      const names = existing.slice(0, spec.instances ?? 1);
      for (let serial = 1; names.length < (spec.instances ?? 1); serial++)
        if (!names.includes(`${name}-${serial}`)) names.push(`${name}-${serial}`);
      return names;
    },
    pod: (instance) => pod(instance, instance),
    job,
    claimLabels: { ...metadata.labels, ...common },
    ownAccount: spec.serviceAccountName ? undefined : name,
    guessesImage: !manager || !image,
    doubt: metadata.annotations?.['cnpg.io/podPatch'] && 'cnpg.io/podPatch changes its pods',
    podFields: {
      'spec.imageName': spec.imageName,
      'spec.imageCatalogRef': spec.imageCatalogRef,
      'spec.resources': spec.resources,
      'spec.affinity': placement,
      'spec.topologySpreadConstraints': spec.topologySpreadConstraints,
      'spec.schedulerName': spec.schedulerName,
      'spec.securityContext': security,
      'spec.env': spec.env,
      'spec.envFrom': spec.envFrom,
      'spec.stopDelay': spec.stopDelay ?? 1800,
      'spec.startDelay': spec.startDelay ?? 3600,
      'spec.livenessProbeTimeout': spec.livenessProbeTimeout,
      'spec.probes': spec.probes,
      'spec.logLevel': spec.logLevel ?? 'info',
      'spec.monitoring.tls': spec.monitoring?.tls?.enabled === true,
      'spec.ephemeralVolumesSizeLimit': spec.ephemeralVolumesSizeLimit,
      'spec.ephemeralVolumeSource': spec.ephemeralVolumeSource,
      'spec.projectedVolumeTemplate': spec.projectedVolumeTemplate,
      'spec.walStorage': Boolean(spec.walStorage),
      'spec.tablespaces': spec.tablespaces?.map((each) => each.name),
      'spec.plugins': spec.plugins?.flatMap((each) =>
        each.enabled !== false && each.isWALArchiver ? each.name : [],
      ),
      'spec.postgresql.extensions': spec.postgresql?.extensions,
      'spec.postgresql.shared_preload_libraries': preloaded(cluster),
      'metadata.annotations': metadata.annotations?.['kubectl.kubernetes.io/restartedAt'],
    },
    defaultParameters: DEFAULT_PARAMETERS,
    switchesOver: { forPod: switches, forParameter: switches },
    preferSwitchover: inPlace ? undefined : { spec: { primaryUpdateMethod: 'switchover' } },
    rolloutNote:
      spec.primaryUpdateStrategy === 'supervised'
        ? 'The primary waits until someone switches over or restarts it.'
        : undefined,
    upgradesOffline: true,
  };
}

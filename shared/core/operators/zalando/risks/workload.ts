// The StatefulSet that the operator makes of a postgresql, as far as admission and the scheduler look at it.
import { parseQuantity } from '../../../diagnosis/quota/quantity.ts';
import { HOSTNAME, type PodSpec, type Resources, type Strings } from '../../../risks/objects.ts';
import type { PodManifest, Subject, Workload } from '../../../risks/subject.ts';
import { configurationIn, type Postgresql } from './schemas.ts';

/** As both the Helm chart and the operator's manifests have it. */
const USUAL: Strings = {
  default_cpu_request: '100m',
  default_memory_request: '100Mi',
  default_cpu_limit: '1',
  default_memory_limit: '500Mi',
};
const SPILO_IMAGE = 'ghcr.io/zalando/spilo-18:4.1-p2';

/** Patroni applies all other parameters to a running pod. */
const OF_THE_POD =
  /^(?:archive_command|shared_(?:buffers|preload_libraries)|logging_collector|log_(?:destination|directory|filename|file_mode|rotation_age|truncate_on_rotation)|ssl(?:_(?:ca|crl|cert|key)_file)?)$/;

/** With the operator's defaults, and with a limit raised to its request. */
export function filled(given: Resources | null | undefined, configuration: Strings): Resources {
  const [requests = {}, limits = {}] = (['request', 'limit'] as const).map((bound) => {
    const all = { cpu: '', memory: '', ...given?.[`${bound}s`] };
    const isSet = (amount: string | undefined): boolean => Boolean(parseQuantity(amount));
    const amounts = Object.entries(all).map(([name, own]): [string, string] => [
      name,
      isSet(own) ? own : (configuration[`default_${name}_${bound}`] ?? ''),
    ]);
    return Object.fromEntries(amounts.filter(([, amount]) => isSet(amount)));
  });
  for (const [name, request] of Object.entries(requests))
    if ((parseQuantity(request) ?? 0n) > (parseQuantity(limits[name]) ?? Infinity)) limits[name] = request;
  if (configuration.set_memory_request_to_limit === 'true' && limits.memory) requests.memory = limits.memory;
  return { requests, limits };
}

export function workload({ metadata, spec }: Postgresql, subject: Subject<Postgresql>): Workload {
  const { name } = metadata;
  const seen = configurationIn(subject.inventory);
  if (!seen) subject.assume("the operator's configuration is its Helm chart's default");
  const configuration = seen ?? USUAL;
  const selector = { ...subject.labels.required, [subject.labels.name]: name };
  // The operator's configuration can have pods inherit any label of the resource, so a policy is given the benefit of them.
  const labels = { ...metadata.labels, ...selector, ...(spec.teamId && { team: spec.teamId }) };
  const running = subject.pods[0]?.spec.containers.find((container) => container.name === 'postgres');
  const image = spec.dockerImage || running?.image || configuration.docker_image;
  const serviceAccountName = configuration.pod_service_account_name ?? 'postgres-pod';
  const idOf = (own: number | null | undefined, key: string): number | undefined =>
    own ?? (Number(configuration[key]) || undefined);
  const isApart =
    configuration.enable_pod_antiaffinity === 'true' &&
    configuration.pod_antiaffinity_preferred_during_scheduling !== 'true';
  const apart = {
    labelSelector: { matchLabels: selector },
    topologyKey: configuration.pod_antiaffinity_topology_key ?? HOSTNAME,
  };
  const postgres = {
    name: 'postgres',
    image: image ?? SPILO_IMAGE,
    env: spec.env,
    resources: filled(spec.resources, configuration),
    securityContext: {
      allowPrivilegeEscalation: configuration.spilo_allow_privilege_escalation !== 'false',
      privileged: configuration.spilo_privileged === 'true',
      readOnlyRootFilesystem: false,
    },
  };
  const sidecars = (spec.sidecars ?? []).map(
    ({ name: sidecar, image: own, resources, env, command, ports }) => ({
      ...{ name: sidecar, image: own, env, command, ports },
      resources: filled(resources, configuration),
    }),
  );
  const podSpec = {
    containers: [postgres, ...sidecars] as PodSpec['containers'],
    initContainers: spec.initContainers?.map((each) => ({ ...each, volumeMounts: undefined })),
    volumes: spec.additionalVolumes?.map((volume) => ({ name: volume.name, ...volume.volumeSource })),
    securityContext: {
      runAsUser: idOf(spec.spiloRunAsUser, 'spilo_runasuser'),
      runAsGroup: idOf(spec.spiloRunAsGroup, 'spilo_runasgroup'),
      fsGroup: idOf(spec.spiloFSGroup, 'spilo_fsgroup'),
    },
    serviceAccountName,
    priorityClassName: spec.podPriorityClassName || configuration.pod_priority_class_name,
    schedulerName: spec.schedulerName,
    tolerations: spec.tolerations,
    topologySpreadConstraints: spec.topologySpreadConstraints,
    affinity: {
      nodeAffinity: spec.nodeAffinity,
      podAntiAffinity: isApart ? { requiredDuringSchedulingIgnoredDuringExecution: [apart] } : undefined,
    },
  };
  const annotations = spec.podAnnotations ?? undefined;
  const template = { metadata: { labels, annotations }, spec: podSpec };
  const parameters = Object.entries(spec.postgresql?.parameters ?? {}).filter(([key]) =>
    OF_THE_POD.test(key),
  );
  const FIELDS = [
    ...[
      'dockerImage',
      'env',
      'envFrom',
      'sidecars',
      'initContainers',
      'additionalVolumes',
      'nodeAffinity',
      'tolerations',
    ],
    ...[
      'topologySpreadConstraints',
      'podPriorityClassName',
      'spiloRunAsUser',
      'spiloRunAsGroup',
      'spiloFSGroup',
      'tls',
    ],
  ] as (keyof typeof spec)[];

  return {
    names: () => Array.from({ length: subject.design.instances }, (_, ordinal) => `${name}-${ordinal}`),
    pod: (instance): PodManifest => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: instance, labels, annotations },
      spec: podSpec,
    }),
    statefulSet: {
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: { name, labels },
      spec: {
        replicas: subject.design.instances,
        serviceName: name,
        selector: { matchLabels: selector },
        template,
      },
    },
    claimLabels: labels,
    ownAccount: serviceAccountName,
    guessesImage: !image,
    podFields: {
      'spec.resources': postgres.resources,
      ...Object.fromEntries(FIELDS.map((key) => [`spec.${key}`, spec[key]])),
      'spec.postgresql.parameters': Object.fromEntries(parameters),
      'spec.postgresql.version': spec.postgresql?.version,
    },
    // Patroni keeps a parameter that leaves the spec.
    defaultParameters: subject.stored?.spec.postgresql?.parameters ?? undefined,
    switchesOver: { forPod: true, forParameter: false },
    upgradesOffline: false,
  };
}

// Objects of the size that a real operator and kubelet leave.
import * as make from '../support/objects.ts';

const times = (count, create) => Array.from({ length: count }, (_, index) => create(index));
const probe = (path) => ({
  httpGet: { path, port: 8000, scheme: 'HTTPS' },
  timeoutSeconds: 5,
  periodSeconds: 10,
});

export function fullPod(cluster, name, role) {
  const pod = make.instancePod(cluster, name, role);
  const { spec } = pod;
  const volumes = times(5, (index) => ({ name: `scratch-${index}`, emptyDir: {} }));
  spec.volumes.push(...volumes);
  for (const container of [...spec.initContainers, ...spec.containers]) {
    container.command = ['/controller/manager', 'instance', 'run', '--status-port-tls', '--log-level=info'];
    container.volumeMounts = spec.volumes.map((volume) => ({
      name: volume.name,
      mountPath: `/var/lib/postgresql/${volume.name}`,
    }));
  }
  Object.assign(spec.containers[0], {
    env: times(14, (index) => ({
      name: `POSTGRES_SETTING_${index}`,
      value: `/var/lib/postgresql/data/${name}`,
    })),
    ports: [5432, 9187, 8000].map((containerPort) => ({ name: `port-${containerPort}`, containerPort })),
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    startupProbe: probe('/startupz'),
  });
  const term = {
    labelSelector: { matchLabels: { 'cnpg.io/cluster': cluster.metadata.name } },
    topologyKey: 'kubernetes.io/hostname',
  };
  spec.affinity = {
    podAntiAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: term }],
    },
  };
  pod.metadata.annotations['cnpg.io/podSpec'] = JSON.stringify(spec);
  spec.nodeName = 'node-1';
  return pod;
}

export function fullStatus(at) {
  const status = make.running('postgres', at);
  const ids = {
    imageID: `ghcr.io/cloudnative-pg/postgresql@sha256:${'ab'.repeat(32)}`,
    containerID: `containerd://${'cd'.repeat(32)}`,
  };
  const [main] = status.containerStatuses;
  const others = ['PodReadyToStartContainers', 'Initialized', 'ContainersReady'];
  return {
    ...status,
    podIP: '127.0.0.2',
    conditions: [
      ...status.conditions,
      ...others.map((type) => ({ type, status: 'True', lastTransitionTime: at })),
    ],
    containerStatuses: [{ ...main, ...ids }],
    initContainerStatuses: [
      { ...main, ...ids, name: 'bootstrap-controller', started: false, state: make.exited(0, at) },
    ],
  };
}

export function fullClusterStatus(name, at) {
  const names = times(3, (index) => `${name}-${index + 1}`);
  const secrets = ['ca', 'server', 'replication'].map((kind) => [
    `${name}-${kind}`,
    '2099-01-01 00:00:00 +0000 UTC',
  ]);
  return {
    phase: make.HEALTHY,
    currentPrimary: names[0],
    targetPrimary: names[0],
    currentPrimaryTimestamp: at,
    targetPrimaryTimestamp: at,
    instances: 3,
    readyInstances: 3,
    pvcCount: 3,
    timelineID: 1,
    instanceNames: names,
    healthyPVC: names,
    instancesStatus: { healthy: names },
    instancesReportedState: Object.fromEntries(
      names.map((each, index) => [each, { isPrimary: !index, timeLineID: 1 }]),
    ),
    certificates: { expirations: Object.fromEntries(secrets) },
    conditions: ['Ready', 'ConsistentSystemID', 'ContinuousArchiving'].map((type) => ({
      ...make.readyCondition(true, at),
      type,
    })),
  };
}

// Objects shaped like those that CloudNativePG 1.30 creates, and statuses like those that a kubelet writes.
export const HEALTHY = 'Cluster in healthy state';
const IMAGE = 'ghcr.io/cloudnative-pg/postgresql:17.5';
const VERSION = { 'cnpg.io/operatorVersion': '1.30.0' };

export const iso = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');

export function cluster(namespace, name, spec = {}) {
  return {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Cluster',
    metadata: { namespace, name },
    spec: {
      instances: 1,
      imageName: IMAGE,
      storage: { size: '10Gi', storageClass: 'standard' },
      resources: { requests: { cpu: '1', memory: '1Gi' }, limits: { memory: '1Gi' } },
      ...spec,
    },
  };
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return [{ apiVersion, kind, name, uid, controller: true }];
}

function member(owner, instance, name, labels, annotations = {}) {
  return {
    name,
    namespace: owner.metadata.namespace,
    labels: {
      'app.kubernetes.io/managed-by': 'cloudnative-pg',
      'app.kubernetes.io/name': 'postgresql',
      'cnpg.io/cluster': owner.metadata.name,
      'cnpg.io/instanceName': instance,
      ...labels,
    },
    annotations: { ...VERSION, ...annotations },
    ownerReferences: ownedBy(owner),
  };
}

/** Both containers get the whole of spec.resources. */
function podSpec({ metadata, spec }, instance, container) {
  const common = {
    resources: spec.resources,
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      runAsNonRoot: true,
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  return {
    serviceAccountName: metadata.name,
    priorityClassName: spec.priorityClassName,
    initContainers: [
      { name: 'bootstrap-controller', image: 'ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0', ...common },
    ],
    containers: [
      {
        name: container,
        image: spec.imageName,
        env: [{ name: 'PGPORT', value: '5432' }, ...(spec.env ?? [])],
        ...common,
      },
    ],
    volumes: [{ name: 'pgdata', persistentVolumeClaim: { claimName: instance } }],
  };
}

export function claim(owner, instance, state = 'initializing') {
  const { size, storageClass } = owner.spec.storage;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: member(
      owner,
      instance,
      instance,
      { 'cnpg.io/pvcRole': 'PG_DATA' },
      { 'cnpg.io/pvcStatus': state },
    ),
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: storageClass,
      resources: { requests: { storage: size } },
    },
  };
}

export function job(owner, instance, role, spec = {}) {
  const metadata = member(owner, instance, `${instance}-${role}`, { 'cnpg.io/jobRole': role });
  const template = {
    metadata: { labels: metadata.labels },
    spec: { ...podSpec(owner, instance, role), restartPolicy: 'Never' },
  };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { backoffLimit: 6, template, ...spec } };
}

export function instancePod(owner, instance, role?) {
  const spec = podSpec(owner, instance, 'postgres');
  const labels = { 'cnpg.io/podRole': 'instance', ...(role && { 'cnpg.io/instanceRole': role, role }) };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: member(owner, instance, instance, labels, { 'cnpg.io/podSpec': JSON.stringify(spec) }),
    spec,
  };
}

export function readyCondition(isReady, at = iso()) {
  return {
    type: 'Ready',
    status: isReady ? 'True' : 'False',
    reason: isReady ? 'ClusterIsReady' : 'ClusterIsNotReady',
    message: isReady ? 'Cluster is Ready' : 'Cluster Is Not Ready',
    lastTransitionTime: at,
  };
}

export function podStatus(phase, name, container, at) {
  const ready = container.ready ?? false;
  return {
    phase,
    conditions: [
      { type: 'PodScheduled', status: 'True', lastTransitionTime: at },
      { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: at },
    ],
    containerStatuses: [
      { name, image: IMAGE, imageID: '', ready, started: ready, restartCount: 0, ...container },
    ],
  };
}

export const running = (name, at = iso(), container = {}) =>
  podStatus('Running', name, { ready: true, state: { running: { startedAt: at } }, ...container }, at);

export const waiting = (name, reason, message?, at = iso()) =>
  podStatus('Pending', name, { state: { waiting: { reason, message } } }, at);

export const exited = (exitCode, at, reason = exitCode ? 'Error' : 'Completed') => ({
  terminated: { exitCode, reason, startedAt: at, finishedAt: at },
});

export const ended = (name, exitCode, at = iso(), reason?) =>
  podStatus(exitCode ? 'Failed' : 'Succeeded', name, { state: exited(exitCode, at, reason) }, at);

export const crashLooping = ({ at = iso(), exitCode = 1, reason, restartCount = 8 } = {}) =>
  podStatus(
    'Running',
    'postgres',
    {
      restartCount,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: exited(exitCode, at, reason),
    },
    at,
  );

/** Lines as the instance manager writes them. */
export const logLine = {
  program: (logger, msg) => JSON.stringify({ level: 'info', logger, msg, pipe: 'stderr' }),
  postgres: (severity, message, more = {}) =>
    JSON.stringify({
      level: 'info',
      logger: 'postgres',
      msg: 'record',
      record: { error_severity: severity, message, ...more },
    }),
  manager: (msg, error) => JSON.stringify({ level: 'error', msg, error }),
};

export const LOST_CONTROL_FILE = [
  logLine.program(
    'postgres',
    'postgres: could not find the database system\nExpected to find it in the directory "/var/lib/postgresql/data/pgdata",\nbut could not open file "/var/lib/postgresql/data/pgdata/global/pg_control": No such file or directory',
  ),
  logLine.manager('PostgreSQL process exited with errors', 'exit status 2'),
].join('\n');

export const EMPTY_VOLUME = logLine.manager(
  'Error while checking the data directory',
  'stat /var/lib/postgresql/data/pgdata: no such file or directory',
);

export const NO_BACKUP = logLine.manager('Error while restoring a backup', 'no target backup found');

// Seeded pairs of a manifest and a namespace, and what Kubernetes does when the operator's part is played on them.
// The objects here are written apart from those that `pgwhy check` plans, so that one cannot vouch for the other.
import * as make from '../support/objects.ts';
import { seeded } from '../support/random.ts';
import { eventually, until } from '../support/wait.ts';

export const REFUSALS = [
  'QuotaExceeded',
  'AdmissionDenied',
  'MissingReference',
  'PVCProvisioningFailed',
  'Unschedulable',
];

export function pairOf(seed) {
  const random = seeded(`pair ${seed}`);
  const pick = (...options) => options[Math.floor(random() * options.length)];
  const maybe = (chance, value) => (random() < chance ? value : undefined);
  const namespace = `pair-${seed}`;
  const isCnpg = random() < 0.75;
  const resourcesOf = () => {
    const [cpu, memory] = [pick(250, 500, 1000), pick(256, 512, 1024)];
    const requests = { cpu: `${cpu}m`, memory: `${memory}Mi` };
    const limits = { cpu: `${cpu * pick(1, 2)}m`, memory: `${memory}Mi` };
    return isCnpg
      ? pick({ requests, limits }, { requests, limits }, { requests }, { limits }, {})
      : { requests, limits };
  };
  const wanted = {
    instances: pick(1, 2, 2, 3),
    resources: resourcesOf(),
    size: pick('1Gi', '2Gi', '1500Mi'),
    walSize: isCnpg && maybe(0.2, '1Gi'),
    storageClass: maybe(0.06, 'absent') ?? 'disks',
    priorityClassName: maybe(0.12, pick('gold', 'gold', 'absent')),
    isApart: isCnpg && random() < 0.15,
    tolerates: random() < 0.5,
    escalates: isCnpg && random() < 0.15,
    owner: maybe(0.6, 'shop'),
  };
  const running = maybe(0.25, {
    ...wanted,
    instances: pick(1, Math.min(2, wanted.instances)),
    resources: { requests: { cpu: '250m', memory: '256Mi' }, limits: { cpu: '250m', memory: '256Mi' } },
  });
  if (running)
    for (const each of [wanted, running])
      Object.assign(each, {
        storageClass: 'disks',
        priorityClassName: undefined,
        isApart: false,
        tolerates: true,
      });

  const limits = [
    ['requests.cpu', '500m', '1', '1500m', '2', '3'],
    ['cpu', '1', '2'],
    ['limits.cpu', '1', '2', '4'],
    ['requests.memory', '512Mi', '1Gi', '1536Mi', '3Gi'],
    ['limits.memory', '1Gi', '2Gi', '3Gi'],
    ['requests.storage', '2Gi', '3000Mi', '4Gi', '6Gi'],
    ['disks.storageclass.storage.k8s.io/requests.storage', '3Gi', '6Gi'],
    ['persistentvolumeclaims', '2', '3', '4'],
    ['pods', '1', '2', '3'],
    ['count/pods', '3', '4', '6'],
    ['count/jobs.batch', '1', '2', '3'],
  ];
  const limit = () => {
    const [resource, ...amounts] = pick(...limits);
    return { [resource]: pick(...amounts) };
  };
  const gold = { scopeName: 'PriorityClass', operator: 'In', values: ['gold'] };
  const quota = maybe(
    0.65,
    maybe(0.1, { hard: { pods: '1' }, scopeSelector: { matchExpressions: [gold] } }) ?? {
      hard: { pods: '50', ...limit(), ...maybe(0.3, limit()) },
    },
  );
  const range = maybe(
    0.25,
    pick(
      { type: 'Container', max: { cpu: '1' } },
      { type: 'Container', min: { memory: '512Mi' } },
      {
        type: 'Container',
        default: { cpu: '500m', memory: '512Mi' },
        defaultRequest: { cpu: '250m', memory: '256Mi' },
      },
      { type: 'Pod', max: { memory: '512Mi' } },
      { type: 'PersistentVolumeClaim', max: { storage: '1500Mi' } },
    ),
  );
  const labels = {
    'pod-security.kubernetes.io/enforce': maybe(0.3, pick('restricted', 'baseline')),
    owners: maybe(0.15, 'required'),
  };
  const nodes = Array.from({ length: pick(1, 2, 2) }, () => ({
    cpu: running ? '4' : pick('1', '2', '4', '4'),
    isTainted: random() < 0.12,
  }));
  return { namespace, isCnpg, wanted, running, quota, range, labels, nodes };
}

const onOwnNodes = ({ namespace }) => ({
  requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'pair', operator: 'In', values: [namespace] }] }],
  },
});
const tolerationsOf = ({ tolerates }) => (tolerates ? [{ key: 'dedicated', operator: 'Exists' }] : undefined);

export function manifestOf(pair, asked = pair.wanted) {
  const { instances, resources, size, walSize, storageClass, priorityClassName, isApart, escalates, owner } =
    asked;
  const [nodeAffinity, tolerations] = [onOwnNodes(pair), tolerationsOf(asked)];
  if (!pair.isCnpg)
    return {
      apiVersion: 'acid.zalan.do/v1',
      kind: 'postgresql',
      metadata: { namespace: pair.namespace, name: 'pg', labels: { owner } },
      spec: {
        teamId: 'acid',
        postgresql: { version: '17' },
        numberOfInstances: instances,
        volume: { size, storageClass },
        podPriorityClassName: priorityClassName,
        resources,
        nodeAffinity,
        tolerations,
      },
    };
  return make.cluster(pair.namespace, 'pg', {
    instances,
    resources,
    priorityClassName,
    storage: { size, storageClass },
    walStorage: walSize ? { size: walSize, storageClass } : undefined,
    affinity: { nodeAffinity, tolerations, podAntiAffinityType: isApart ? 'required' : 'preferred' },
    securityContext: escalates ? { allowPrivilegeEscalation: true } : undefined,
    inheritedMetadata: { labels: { owner } },
  });
}

/** What all pairs share. */
export async function furnish({ api }) {
  const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'owners' } };
  await api.create({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'gold' },
    value: 1000,
  });
  await api.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'disks' },
    provisioner: 'disks.example.com',
    volumeBindingMode: 'WaitForFirstConsumer',
  });
  await api.create({
    ...admission,
    kind: 'ValidatingAdmissionPolicy',
    spec: {
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
        ],
      },
      validations: [{ expression: "'owner' in object.metadata.labels", message: 'a pod needs an owner' }],
    },
  });
  await api.create({
    ...admission,
    kind: 'ValidatingAdmissionPolicyBinding',
    spec: {
      policyName: 'owners',
      validationActions: ['Deny'],
      matchResources: { namespaceSelector: { matchLabels: { owners: 'required' } } },
    },
  });
}

/** Nodes of its own, so that no pair takes another's room. A running database is there before the rules are. */
export async function prepare(lab, pair) {
  const { namespace, running, quota, range, labels, nodes } = pair;
  const { api } = lab;
  await lab.namespace(namespace);
  for (const [index, { cpu, isTainted }] of nodes.entries()) {
    const name = `${namespace}-${index}`;
    const room = { cpu, memory: '8Gi', pods: '20' };
    await api.create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels: { pair: namespace, 'kubernetes.io/hostname': name } },
      spec: { taints: isTainted ? [{ key: 'dedicated', effect: 'NoSchedule' }] : [] },
      status: { capacity: room, allocatable: room },
    });
  }
  await until(
    'the default ServiceAccount',
    async () => (await api.list('v1', 'ServiceAccount', namespace)).length,
    60_000,
  );
  if (running) {
    const operator = new Operator(lab, pair, running);
    await operator.declare();
    for (let index = 0; index < running.instances; index++) await operator.addInstance(index, false);
  }
  await api.patch(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { metadata: { labels } },
  );
  if (range)
    await api.create({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { namespace, name: 'range' },
      spec: { limits: [range] },
    });
  if (quota) await lab.quota(namespace, quota.hard, quota);
}

/** The cause of the first refusal, or undefined if every instance comes to be on a node. */
export async function outcomeOf(lab, pair) {
  const { wanted, running } = pair;
  const operator = new Operator(lab, pair, wanted);
  try {
    if (!running) await operator.declare();
    for (let index = running?.instances ?? 0; index < wanted.instances; index++)
      await operator.addInstance(index, pair.isCnpg);
    // Sooner or later every pod is replaced, whether or not the edit changes it.
    for (let index = 0; index < (running?.instances ?? 0); index++) await operator.replace(index);
    return undefined;
  } catch (error) {
    if (error.cause) return error.cause;
    if (![403, 422].includes(error.status)) throw error;
    return /quota/.test(error.message)
      ? 'QuotaExceeded'
      : /no PriorityClass/.test(error.message)
        ? 'MissingReference'
        : 'AdmissionDenied';
  }
}

class Operator {
  constructor({ api }, pair, asked) {
    Object.assign(this, { api, pair, asked, namespace: pair.namespace });
    this.labels = {
      owner: asked.owner,
      ...(pair.isCnpg ? { 'cnpg.io/cluster': 'pg' } : { application: 'spilo', 'cluster-name': 'pg' }),
    };
  }

  async declare() {
    await this.api.create(manifestOf(this.pair, this.asked));
    const name = this.pair.isCnpg ? 'pg' : 'postgres-pod';
    await this.api.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: this.namespace, name },
    });
  }

  nameOf(index) {
    return `pg-${index + Number(this.pair.isCnpg)}`;
  }

  async addInstance(index, withJob) {
    const name = this.nameOf(index);
    await this.addClaim(this.pair.isCnpg ? name : `pgdata-${name}`, this.asked.size);
    if (this.asked.walSize) await this.addClaim(`${name}-wal`, this.asked.walSize);
    if (withJob) {
      // The Job is suspended and its pod made here, which meets the same admission without the controller's pace.
      const pod = this.pod(`${name}-join`, { 'cnpg.io/jobRole': 'join' });
      const template = { spec: { ...pod.spec, restartPolicy: 'Never' } };
      await this.api.create({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: pod.metadata,
        spec: { suspend: true, template },
      });
      await this.place(pod);
      await this.api.setStatus(pod, { phase: 'Succeeded' });
      await this.released();
    }
    await this.place(this.pod(name));
  }

  async replace(index) {
    const pod = this.pod(this.nameOf(index));
    await this.api.remove(pod);
    await this.released();
    await this.place(pod);
  }

  async addClaim(name, storage) {
    const { namespace, labels, asked } = this;
    const spec = {
      accessModes: ['ReadWriteOnce'],
      storageClassName: asked.storageClass,
      resources: { requests: { storage } },
    };
    await this.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace, name, labels },
      spec,
    });
    const query = `fieldSelector=involvedObject.name=${name},involvedObject.kind=PersistentVolumeClaim`;
    const { reason } = await until(
      'a word on the claim',
      async () => (await this.api.list('v1', 'Event', namespace, query))[0],
      60_000,
    );
    if (reason !== 'WaitForFirstConsumer') throw new Error(reason, { cause: 'PVCProvisioningFailed' });
  }

  pod(name, role = { 'cnpg.io/podRole': 'instance' }) {
    const { asked, pair, namespace } = this;
    const restricted = {
      runAsNonRoot: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    };
    const securityContext = pair.isCnpg
      ? { ...restricted, allowPrivilegeEscalation: asked.escalates }
      : { allowPrivilegeEscalation: true };
    const container = { image: 'postgres', resources: asked.resources, securityContext };
    const apart = {
      topologyKey: 'kubernetes.io/hostname',
      labelSelector: { matchLabels: { 'cnpg.io/podRole': 'instance' } },
    };
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace, name, labels: { ...this.labels, ...(pair.isCnpg && role) } },
      spec: {
        initContainers: pair.isCnpg ? [{ name: 'bootstrap-controller', ...container }] : [],
        containers: [{ name: 'postgres', ...container }],
        serviceAccountName: pair.isCnpg ? 'pg' : 'postgres-pod',
        priorityClassName: asked.priorityClassName,
        tolerations: tolerationsOf(asked),
        affinity: {
          nodeAffinity: onOwnNodes(pair),
          podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: asked.isApart ? [apart] : [] },
        },
      },
    };
  }

  /** Admission keeps its own copy of the quota. A refusal by a count that has since changed is no verdict. */
  async admit(pod) {
    const attempt = async () => {
      const refusal = await this.api.create(pod).then(
        () => undefined,
        (error) => error,
      );
      const [, counts] = /used: (\S+), limited/.exec(refusal?.message) ?? [];
      if (counts) {
        const used = await this.released();
        const current = Object.entries(used).map((count) => count.join('='));
        if (!counts.split(',').every((count) => current.includes(count))) throw new Error(`stale: ${counts}`);
      }
      return refusal;
    };
    const refusal = await eventually(attempt, 60_000);
    if (refusal) throw refusal;
  }

  /** The scheduler may try a pod before it has heard that the last one ended, and then tries again within seconds. */
  async place(pod) {
    await this.admit(pod);
    let refusedAt;
    const isPlaced = async () => {
      const { spec, status } = await this.api.get(pod);
      if (status.conditions?.some(({ reason }) => reason === 'Unschedulable')) refusedAt ??= Date.now();
      return spec.nodeName ? 'yes' : Date.now() - refusedAt > 10_000 && 'no';
    };
    if ((await until('the scheduler', isPlaced, 60_000)) === 'no')
      throw new Error(pod.metadata.name, { cause: 'Unschedulable' });
  }

  /** Waits until the quota no longer counts the pod that has gone, and returns what it counts. */
  async released() {
    const { api, namespace, pair } = this;
    if (!pair.quota) return;
    const { length } = (await api.list('v1', 'Pod', namespace)).filter(
      ({ status }) => status.phase !== 'Succeeded',
    );
    const usage = async () => {
      const { used } = (await api.list('v1', 'ResourceQuota', namespace))[0].status;
      return used.pods <= length && used;
    };
    return until('the quota to be counted', usage, 60_000);
  }
}

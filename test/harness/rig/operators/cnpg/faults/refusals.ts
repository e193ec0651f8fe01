// The API server refuses a pod or a claim.
import { api } from '../../../api.ts';
import type { Fault } from '../../../fault.ts';
import { inEvent, inOperatorLog } from '../../../signs.ts';

async function addQuota(db, hard) {
  await db.add('v1', 'ResourceQuota', 'team-quota', { spec: { hard } });
  await db.until(
    'the quota to be counted',
    async () => (await db.get('ResourceQuota', 'team-quota')).status.used,
  );
}

/** A policy for this namespace alone. It takes a moment to come into force. */
async function requireMemoryLimits(db) {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: db.namespace } };
  const pods = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };
  const expression =
    "object.spec.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)";
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': db.namespace } };
  await api().create({
    ...common,
    kind: 'ValidatingAdmissionPolicy',
    spec: {
      matchConstraints: { resourceRules: [pods], namespaceSelector },
      validations: [{ expression, message: 'every container needs a memory limit' }],
    },
  });
  await api().create({
    ...common,
    kind: 'ValidatingAdmissionPolicyBinding',
    spec: { policyName: db.namespace, validationActions: ['Deny'] },
  });
  const tryPod = () => db.kubectl('run', 'probe', '--image=probe', '--dry-run=server');
  await db.until('the policy', () =>
    tryPod()
      .catch(({ message }) => ({ message }))
      .then(({ message }) => message),
  );
}

const EXCEEDED = /exceeded quota/;
const quota = { kind: 'loud', cause: ['QuotaExceeded'], quote: 'team-quota', isForeseen: true };

const firstInstance = (hard, spec) => ({
  ...quota,
  health: ['Blocked'],
  before: (db) => addQuota(db, hard),
  inject: (db) => db.declare(spec),
});

const scaleUp = (hard, spec?) => ({
  ...quota,
  health: ['Degraded', 'Blocked'],
  async before(db) {
    await db.create(spec);
    await addQuota(db, hard);
  },
  inject: (db) => db.change({ instances: 2 }),
});

export const refusals: Record<string, Fault> = {
  'quota-cpu': {
    truth: 'Created a Cluster that requests 2 CPUs under a quota of 1.',
    ...firstInstance({ 'requests.cpu': '1' }, { resources: { requests: { cpu: '2' } } }),
    shows: inEvent(EXCEEDED),
  },
  'quota-memory': {
    truth: 'Created a Cluster with a memory limit of 1Gi under a quota of 512Mi.',
    ...firstInstance({ 'limits.memory': '512Mi' }, { resources: { limits: { memory: '1Gi' } } }),
    shows: inEvent(EXCEEDED),
  },
  'quota-storage': {
    truth: 'Created a Cluster with a 1Gi volume under a storage quota of 500Mi.',
    ...firstInstance({ 'requests.storage': '500Mi' }, {}),
    shows: inOperatorLog(EXCEEDED),
  },
  'quota-pods-scale-up': {
    truth: 'Raised instances from one to two under a quota of one pod.',
    ...scaleUp({ pods: '1' }),
    shows: inEvent(EXCEEDED),
  },
  'quota-cpu-scale-up': {
    truth: 'Raised instances of 500m CPU each from one to two under a quota of 700m.',
    ...scaleUp({ 'requests.cpu': '700m' }, { resources: { requests: { cpu: '500m' } } }),
    shows: inEvent(EXCEEDED),
  },
  'quota-storage-scale-up': {
    truth: 'Raised instances of 1Gi each from one to two under a storage quota of 1500Mi.',
    ...scaleUp({ 'requests.storage': '1500Mi' }),
    shows: inOperatorLog(EXCEEDED),
  },
  'limit-range': {
    truth: 'Created a Cluster with a limit of 2 CPUs where a LimitRange allows a container 1.',
    kind: 'loud',
    health: ['Blocked'],
    cause: ['AdmissionDenied', 'QuotaExceeded'],
    quote: 'maximum cpu usage',
    isForeseen: true,
    before: (db) =>
      db.add('v1', 'LimitRange', 'team-limits', {
        spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] },
      }),
    inject: (db) => db.declare({ resources: { limits: { cpu: '2' } } }),
    shows: inEvent(/maximum cpu usage/),
  },
  'pod-security': {
    truth: 'Created a Cluster with no seccomp profile in a namespace that enforces the restricted level.',
    kind: 'loud',
    health: ['Blocked'],
    cause: ['AdmissionDenied'],
    quote: 'PodSecurity',
    isForeseen: true,
    before: (db) =>
      db.kubectl('label', 'namespace', db.namespace, 'pod-security.kubernetes.io/enforce=restricted'),
    inject: (db) => db.declare({ seccompProfile: { type: 'Unconfined' } }),
    shows: inEvent(/violates PodSecurity/),
  },
  'admission-policy': {
    truth: 'Created a Cluster with no limits where an admission policy asks for a memory limit.',
    kind: 'loud',
    health: ['Blocked'],
    cause: ['AdmissionDenied'],
    quote: 'needs a memory limit',
    isForeseen: true,
    before: requireMemoryLimits,
    inject: (db) => db.declare(),
    shows: inEvent(/needs a memory limit/),
    holds: /the spec/,
    byHand: { step: /polic/i, act: (db) => db.change({ resources: { limits: { memory: '1Gi' } } }) },
  },
  'missing-priority-class': {
    truth: 'Created a Cluster whose priorityClassName names no PriorityClass.',
    kind: 'loud',
    health: ['Blocked'],
    cause: ['MissingReference', 'AdmissionDenied'],
    quote: 'PriorityClass',
    isForeseen: true,
    // Named for the namespace, so that a fix which creates it mends no later run.
    inject: (db) => db.declare({ priorityClassName: `${db.namespace}-critical` }),
    shows: inEvent(/no PriorityClass with name/),
    values: () => ({ PRIORITY: '1000' }),
  },
};

// The API server refuses a pod or a claim.
import type { Fault } from '../../../fault.ts';
import { inEvent, inOperatorLog } from '../../../signs.ts';

async function addQuota(db, hard) {
  await db.add('v1', 'ResourceQuota', 'team-quota', { spec: { hard } });
  await db.until(
    'the quota to be counted',
    async () => (await db.get('ResourceQuota', 'team-quota')).status.used,
  );
}

const EXCEEDED = /exceeded quota/;
const quota = { kind: 'loud', cause: ['QuotaExceeded'], quote: 'team-quota' };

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
    before: (db) =>
      db.add('v1', 'LimitRange', 'team-limits', {
        spec: { limits: [{ type: 'Container', max: { cpu: '1' } }] },
      }),
    inject: (db) => db.declare({ resources: { limits: { cpu: '2' } } }),
    shows: inEvent(/maximum cpu usage/),
  },
  'missing-priority-class': {
    truth: 'Created a Cluster whose priorityClassName names no PriorityClass.',
    kind: 'loud',
    health: ['Blocked'],
    cause: ['MissingReference', 'AdmissionDenied'],
    quote: 'PriorityClass',
    // Named for the namespace, so that a fix which creates it mends no later run.
    inject: (db) => db.declare({ priorityClassName: `${db.namespace}-critical` }),
    shows: inEvent(/no PriorityClass with name/),
    values: () => ({ PRIORITY: '1000' }),
  },
};

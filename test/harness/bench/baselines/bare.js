// Watches refusals and crashing pods, and patches the Cluster at once, under the limits that pgwhy has by default.
// With `readsLogs`, it first fetches a crashing pod's log.
import PQueue from 'p-queue';
import { connect } from './watch.js';

const { readsLogs, ...access } = JSON.parse(process.argv[2]);
const api = connect(access);
const queue = new PQueue({ concurrency: 16, interval: 100, intervalCap: 20 });
const logs = new PQueue({ concurrency: 8, interval: 100, intervalCap: 20 });

function report(namespace, name, type, reason) {
  const value = {
    type,
    status: 'False',
    reason,
    message: reason,
    lastTransitionTime: '2026-01-01T00:00:00Z',
  };
  const path = `/apis/postgresql.cnpg.io/v1/namespaces/${namespace}/clusters/${name}/status`;
  queue.add(() => api.patch(path, [{ op: 'add', path: '/status/conditions/-', value }]));
}

await api.watch(
  '/api/v1/events?fieldSelector=reason=FailedCreate',
  ({ involvedObject: { namespace, name } }) =>
    report(namespace, name.replace('-1-initdb', ''), 'Provisioning', 'AdmissionDenied'),
);
await api.watch('/api/v1/pods?labelSelector=cnpg.io/cluster', async ({ metadata, status }) => {
  if (status.containerStatuses[0].ready) return;
  const pod = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
  if (readsLogs) await logs.add(() => api.get(`${pod}/log?container=postgres&previous=true&tailLines=200`));
  report(metadata.namespace, metadata.labels['cnpg.io/cluster'], 'Available', 'DataDirectoryDamaged');
});
console.log('ready');

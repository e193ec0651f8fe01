// Watches refusals and crashing pods, and patches the Cluster at once, under the limits that pgwhy has by default.
import PQueue from 'p-queue';
import { connect } from './watch.js';

const api = connect(JSON.parse(process.argv[2]));
const queue = new PQueue({ concurrency: 16, interval: 100, intervalCap: 20 });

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
await api.watch('/api/v1/pods?labelSelector=cnpg.io/cluster', ({ metadata, status }) => {
  if (!status.containerStatuses[0].ready)
    report(metadata.namespace, metadata.labels['cnpg.io/cluster'], 'Available', 'DataDirectoryDamaged');
});
console.log('ready');

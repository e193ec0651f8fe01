// CloudNativePG: one binary is both the operator and every instance's manager.
import { join } from 'node:path';
import { eventually } from '../../../support/wait.ts';
import { api } from '../../api.ts';
import { run } from '../../processes.ts';
import type { Operator } from '../operator.ts';
import { API_VERSION, Cluster } from './cluster.ts';
import { faults } from './faults/faults.ts';
import { images } from './images.ts';
import { scrapes } from './scrapes.ts';

const NAMESPACE = 'cnpg-system';
const DEPLOYMENT = 'cnpg-controller-manager';

async function install(folder) {
  await run(['kubectl', 'apply', '--server-side', '-f', join(folder, 'operator.yaml')]);
  // On a busy machine, a probe or a lease that times out would restart it in the middle of a fault.
  const { spec } = await api().call('GET', `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/${DEPLOYMENT}`);
  const args = spec.template.spec.containers[0].args.filter((arg) => arg !== '--leader-elect');
  const patient = { timeoutSeconds: 15, failureThreshold: 30 };
  const manager = {
    name: 'manager',
    args,
    startupProbe: patient,
    livenessProbe: patient,
    readinessProbe: patient,
  };
  const patch = JSON.stringify({ spec: { template: { spec: { containers: [manager] } } } });
  await run(['kubectl', '-n', NAMESPACE, 'patch', 'deployment', DEPLOYMENT, '-p', patch]);
  await run(['kubectl', '-n', NAMESPACE, 'rollout', 'status', 'deployment', '--timeout=10m']);
  const trial = {
    apiVersion: API_VERSION,
    kind: 'Cluster',
    metadata: { name: 'trial' },
    spec: { storage: { size: '1Gi' } },
  };
  await eventually(
    () => api().call('POST', `/apis/${API_VERSION}/namespaces/default/clusters?dryRun=All`, trial),
    120_000,
    1000,
  );
}

export const cnpg: Operator = {
  name: 'cnpg',
  files: ['manager', 'operator.yaml'],
  images,
  install,
  pods: { namespace: NAMESPACE, selector: 'app.kubernetes.io/name=cloudnative-pg' },
  Database: Cluster,
  faults,
  kinds: ['Cluster', 'Backup', 'ScheduledBackup', 'Pooler', 'Database'].map((kind) => [API_VERSION, kind]),
  bulkyAnnotations: ['cnpg.io/podSpec'],
  scrapes,
};

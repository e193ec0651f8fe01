// Zalando's operator, with real Patroni and a stand-in for the rest of the Spilo image.
import { join } from 'node:path';
import { eventually } from '../../../support/wait.ts';
import { logOf, operatorPods } from '../../logs.ts';
import { run } from '../../processes.ts';
import type { Operator } from '../operator.ts';
import { faults } from './faults/faults.ts';
import { images, spiloImage } from './images.ts';
import { API_VERSION, Postgresql } from './postgresql.ts';

/** The operator does nothing else for a database while it waits for a pod, which by default is 10 minutes. */
const WAIT = '150s';

async function install(folder) {
  const apply = (file) => run(['kubectl', 'apply', '--server-side', '-f', join(folder, 'manifests', file)]);
  await apply('configmap.yaml');
  const data = {
    docker_image: spiloImage(),
    major_version_upgrade_mode: 'off',
    debug_logging: 'false',
    pod_label_wait_timeout: WAIT,
    resource_check_timeout: WAIT,
    // Databases that share a worker wait for one another.
    workers: '64',
  };
  await run(['kubectl', 'patch', 'configmap/postgres-operator', '-p', JSON.stringify({ data })]);
  await apply('operator-service-account-rbac.yaml');
  await apply('postgres-operator.yaml');
  await eventually(
    async () => {
      const [pod] = await operatorPods(zalando);
      if (!(await logOf(pod)).some((line) => line.includes('started working in background')))
        throw new Error('the operator has not started');
    },
    600_000,
    2000,
  );
  // An operator may be older than the machine's PostgreSQL, and uses the version only to find its programs.
  const path =
    '/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/postgresql/properties/version/enum';
  await run([
    'kubectl',
    'patch',
    'crd/postgresqls.acid.zalan.do',
    '--type=json',
    '-p',
    JSON.stringify([{ op: 'remove', path }]),
  ]);
}

export const zalando: Operator = {
  name: 'zalando',
  files: ['postgres-operator', 'manifests'],
  images,
  install,
  pods: { namespace: 'default', selector: 'name=postgres-operator' },
  Database: Postgresql,
  faults,
  kinds: [
    [API_VERSION, 'postgresql'],
    ['apps/v1', 'StatefulSet'],
    ['apps/v1', 'ControllerRevision'],
    ['batch/v1', 'CronJob'],
  ],
  bulkyAnnotations: [],
  scrapes: () => [],
};

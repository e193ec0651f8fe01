import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../lab/database.ts';
import { ROOT } from '../support/cli.ts';
import * as make from '../support/objects.ts';

let quota, shop;

async function crashed(lab, namespace, how) {
  const database = await Database.serving(lab, await lab.namespace(namespace));
  await database.crash(how);
  return database;
}

/** Returns the path of a sound manifest, for a namespace that has room for only two of its three instances. */
export async function foreseen(lab) {
  await lab.quota(await lab.namespace('planned'), { 'requests.cpu': '5' });
  await lab.api.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'ssd' },
    provisioner: 'disks.example.com',
    allowVolumeExpansion: true,
  });
  const path = join(lab.dir, 'orders.yaml');
  const sound = readFileSync(join(ROOT, 'examples/check/production.yaml'), 'utf8');
  writeFileSync(
    path,
    sound
      .replaceAll('namespace: shop', 'namespace: planned')
      .replace(/ {4}size: /g, '    storageClass: ssd\n$&'),
  );
  return path;
}

/** Each scene breaks or mends one cluster, and ends when that has this condition and Slack has heard. */
export const scenes = [
  {
    title: 'A cluster asks for 4 CPUs in a namespace whose quota is 1',
    reaches: 'Provisioning=False/QuotaExceeded',
    async act(lab) {
      quota = await lab.quota(await lab.namespace('shop'), { 'requests.cpu': '1' });
      return (shop = await Database.bootstrapping(lab, 'shop', { resources: { requests: { cpu: '4' } } }));
    },
  },
  {
    title: 'The quota is raised, and the cluster comes up',
    reaches: 'Available=True/PrimaryReady',
    async act(lab) {
      await lab.api.patch(quota, { spec: { hard: { 'requests.cpu': '8' } } });
      await shop.endAttempt(0);
      await shop.serve();
      return shop;
    },
  },
  {
    title: "A LimitRange refuses a cluster's first pod",
    reaches: 'Provisioning=False/AdmissionDenied',
    async act(lab) {
      const namespace = await lab.namespace('billing');
      const limits = [{ type: 'Container', max: { memory: '512Mi' } }];
      await lab.api.create({
        apiVersion: 'v1',
        kind: 'LimitRange',
        metadata: { namespace, name: 'small' },
        spec: { limits },
      });
      return Database.bootstrapping(lab, namespace);
    },
  },
  {
    title: 'A cluster names a PriorityClass that does not exist',
    reaches: 'Provisioning=False/MissingReference',
    act: async (lab) =>
      Database.bootstrapping(lab, await lab.namespace('search'), { priorityClassName: 'gold' }),
  },
  {
    title: 'No node is large enough',
    reaches: 'Provisioning=False/Unschedulable',
    act: async (lab) =>
      Database.bootstrapping(lab, await lab.namespace('analytics'), {
        resources: { requests: { cpu: '512' } },
      }),
  },
  {
    title: 'The storage class does not exist',
    reaches: 'Provisioning=False/PVCProvisioningFailed',
    act: async (lab) =>
      Database.bootstrapping(lab, await lab.namespace('media'), {
        volume: false,
        storage: { size: '1Gi', storageClass: 'fast' },
      }),
  },
  {
    title: 'The image tag has a typo',
    reaches: 'Provisioning=False/ImagePullFailed',
    async act(lab) {
      const imageName = 'ghcr.io/cloudnative-pg/postgresql:71.5';
      const database = await Database.bootstrapping(lab, await lab.namespace('staging'), { imageName });
      await lab.api.setStatus(
        await database.jobPod(),
        make.waiting('initdb', 'ErrImagePull', `${imageName}: not found`),
      );
      return database;
    },
  },
  {
    title: 'The operator does nothing at all',
    reaches: 'Provisioning=False/ProvisioningStalled',
    act: async (lab) => Database.create(lab, await lab.namespace('sandbox')),
  },
  {
    title: 'A restore Job runs out of retries',
    reaches: 'Unrecoverable=True/JobFailed',
    async act(lab) {
      const database = await Database.bootstrapping(lab, await lab.namespace('recovery'), {
        role: 'full-recovery',
        job: { backoffLimit: 0 },
      });
      await database.endAttempt(1, make.NO_BACKUP);
      return database;
    },
  },
  {
    title: 'The only instance keeps running out of memory',
    reaches: 'Available=False/OutOfMemory',
    act: (lab) => crashed(lab, 'reports', { exitCode: 137, reason: 'OOMKilled' }),
  },
  {
    title: 'The only instance loses pg_control, and the phase stays healthy',
    reaches: 'Available=False/DataDirectoryDamaged',
    act: (lab) => crashed(lab, 'orders', { log: make.LOST_CONTROL_FILE }),
  },
];

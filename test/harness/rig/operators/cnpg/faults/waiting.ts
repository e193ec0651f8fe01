// A pod exists, and waits for a node, a volume, an image or a Secret.
import type { Fault } from '../../../fault.ts';
import { inEvent } from '../../../signs.ts';
import { postgresImage } from '../images.ts';
import { postgres } from '../../../postgres.ts';

const blocked = { kind: 'loud', health: ['Blocked'] };

/** The webhook lets it through, since its major version is right. */
const unknownImage = () => postgresImage(`${postgres().major}.999`);
const pullFails = {
  cause: ['ImagePullFailed'],
  quote: '.999',
  shows: inEvent(/ImagePullBackOff/),
  values: () => ({ IMAGE: postgresImage() }),
};

export const waiting: Record<string, Fault> = {
  'no-node-fits': {
    truth: 'Created a Cluster that requests 64 CPUs, where each node has 16.',
    ...blocked,
    cause: ['Unschedulable'],
    quote: 'Insufficient cpu',
    isForeseen: true,
    inject: (db) => db.declare({ resources: { requests: { cpu: '64' } } }),
    shows: inEvent(/Insufficient cpu/),
    values: () => ({ CPU: '1' }),
  },
  'bad-node-selector': {
    truth: 'Created a Cluster whose nodeSelector matches no node.',
    ...blocked,
    cause: ['Unschedulable'],
    quote: 'affinity/selector',
    isForeseen: true,
    inject: (db) => db.declare({ affinity: { nodeSelector: { workload: db.namespace } } }),
    shows: inEvent(/didn't match Pod's node affinity/),
  },
  'missing-storage-class': {
    truth: 'Created a Cluster whose storageClass does not exist.',
    ...blocked,
    cause: ['PVCProvisioningFailed', 'MissingReference'],
    quote: 'fast-ssd',
    isForeseen: true,
    inject: (db) => db.declare({ storage: { size: '1Gi', storageClass: 'fast-ssd' } }),
    shows: inEvent(/"fast-ssd" not found/),
    values: () => ({ STORAGE_CLASS: 'standard' }),
  },
  'unknown-image': {
    truth: 'Created a Cluster with an image tag that does not exist.',
    ...blocked,
    ...pullFails,
    inject: (db) => db.declare({ imageName: unknownImage() }),
  },
  'unknown-image-rollout': {
    truth: 'Gave two running instances an image tag that does not exist; the rollout stopped at the replica.',
    kind: 'loud',
    health: ['Degraded'],
    ...pullFails,
    before: (db) => db.create({ instances: 2 }),
    inject: (db) => db.change({ imageName: unknownImage() }),
  },
  'missing-secret': {
    truth: 'Created a Cluster whose bootstrap.initdb.secret names a Secret that does not exist.',
    ...blocked,
    cause: ['MissingReference'],
    quote: 'app-credentials',
    inject: (db) =>
      db.declare({
        bootstrap: { initdb: { database: 'app', owner: 'app', secret: { name: 'app-credentials' } } },
      }),
    shows: inEvent(/secret "app-credentials" not found/),
    values: () => ({ PASSWORD: 'correct-horse' }),
  },
};

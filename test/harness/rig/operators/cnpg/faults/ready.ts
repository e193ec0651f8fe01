// Every instance that should serve stays Ready, and something is wrong all the same.
import { run } from '../../../processes.ts';
import type { Fault } from '../../../fault.ts';
import { operatorPods } from '../../../logs.ts';
import { inEvent, inLog, inOperatorLog } from '../../../signs.ts';
import { API_VERSION } from '../cluster.ts';

const degraded = { kind: 'silent', health: ['Degraded'], before: (db) => db.create() };

const finds = (sql) => async (db) => (await db.sql((await db.status()).currentPrimary, sql)) !== '';
const roleFails = async (db) => (await db.status()).managedRolesStatus.cannotReconcile?.reporter;

export const ready: Record<string, Fault> = {
  'role-parent-missing': {
    truth: "Declared the managed role 'reporter' as a member of 'analysts', which does not exist.",
    ...degraded,
    cause: ['RoleNotReconciled'],
    quote: 'analysts',
    inject: (db) =>
      db.change({ managed: { roles: [{ name: 'reporter', login: true, inRoles: ['analysts'] }] } }),
    shows: roleFails,
    values: () => ({ ROLE: 'analysts' }),
    isMended: finds(`select 1 from pg_roles where rolname = 'reporter'`),
  },
  'role-secret-missing': {
    truth: "Declared the managed role 'reporter' with a password Secret that does not exist.",
    ...degraded,
    cause: ['RoleNotReconciled', 'MissingReference'],
    quote: 'reporter-password',
    inject: (db) =>
      db.change({
        managed: {
          roles: [{ name: 'reporter', login: true, passwordSecret: { name: 'reporter-password' } }],
        },
      }),
    shows: async (db) => (await roleFails(db)) ?? inLog(/reporter-password.{1,10}not found/)(db),
    values: () => ({ PASSWORD: 'correct-horse', USERNAME: 'reporter' }),
    isMended: finds(`select 1 from pg_authid where rolname = 'reporter' and rolpassword is not null`),
  },
  'database-owner-missing': {
    truth: "Declared the Database 'shop' with the owner 'shopkeeper', who does not exist.",
    ...degraded,
    cause: ['DatabaseNotReconciled'],
    quote: 'shopkeeper',
    inject: (db) => db.attach('Database', 'shop', { name: 'shop', owner: 'shopkeeper' }),
    shows: async (db) => (await db.get('Database', 'shop', API_VERSION)).status.applied === false,
    values: () => ({ OWNER: 'app', ROLE: 'app' }),
    isMended: finds(`select 1 from pg_database where datname = 'shop'`),
  },
  'resize-refused': {
    truth: 'Raised storage.size from 1Gi to 2Gi in a storage class that cannot expand volumes.',
    ...degraded,
    cause: ['ResizeStuck'],
    quote: 'fixed-size|resize',
    isForeseen: true,
    before: async (db) => db.create({ storage: { size: '1Gi', storageClass: await db.fixedSizeClass() } }),
    inject: (db) => db.change({ storage: { size: '2Gi' } }),
    shows: inOperatorLog(/must support resize/),
    holds: /driver|supports|can (expand|grow)/i,
    values: () => ({ STORAGE_CLASS: 'standard' }),
    isMended: async (db) =>
      (await db.list('PersistentVolumeClaim')).every(({ status }) => status.capacity.storage === '2Gi'),
  },
  'drain-blocked': {
    truth: "Drained the only instance's node; its disruption budget refused every eviction.",
    ...degraded,
    cause: ['DrainBlocked'],
    lasts: 330,
    before: async (db) => db.create({ affinity: await db.ownNodes(2) }),
    inject: (db) => db.drain('pg-1'),
    shows: (db) => /disruption budget/.test(db.draining.complaints),
    isMended: (db) => db.draining.exitCode === 0,
  },
  'pooler-unknown-image': {
    truth: 'Rolled an image that does not exist onto a working Pooler, whose strategy is Recreate.',
    ...degraded,
    cause: ['PoolerFailing', 'ImagePullFailed'],
    quote: 'pgbouncer:0.0',
    async before(db) {
      await db.create();
      await db.attach('Pooler', 'pooler', {
        instances: 1,
        deploymentStrategy: { type: 'Recreate' },
        pgbouncer: {},
      });
      await db.until('the Pooler', () => db.queryThrough('pooler', 'select 1'));
      db.poolerImage = (await db.list('Pod', 'v1', 'cnpg.io/poolerName'))[0].spec.containers[0].image;
    },
    inject(db) {
      const containers = [{ name: 'pgbouncer', image: 'registry.example/pgbouncer:0.0' }];
      return db.kubectl(
        'patch',
        'pooler/pooler',
        '--type=merge',
        '-p',
        JSON.stringify({ spec: { template: { spec: { containers } } } }),
      );
    },
    shows: inEvent(/ImagePullBackOff/),
    values: (db) => ({ IMAGE: db.poolerImage }),
    isMended: (db) => db.queryThrough('pooler', 'select 1'),
  },
  'operator-scaled-to-zero': {
    truth: "Scaled the operator's Deployment to no replicas.",
    ...degraded,
    cause: ['OperatorUnavailable'],
    isExclusive: true,
    lasts: 630,
    async inject(db) {
      const kubectl = (...args) => run(['kubectl', '-n', db.operator.pods.namespace, ...args]);
      db.onDelete(async () => {
        await kubectl('scale', 'deployment', '--all', '--replicas=1');
        await kubectl('rollout', 'status', 'deployment');
      });
      await kubectl('scale', 'deployment', '--all', '--replicas=0');
    },
    shows: async (db) => (await operatorPods(db.operator)).length === 0,
    isMended: async (db) =>
      (await operatorPods(db.operator)).some(({ status }) => status.containerStatuses[0].ready),
  },
};

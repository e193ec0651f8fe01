// The operator, Kubernetes or PostgreSQL cannot do what the spec asks for.
import type { Fault } from '../../../fault.ts';
import { inEvent, inLog, inOperatorLog } from '../../../signs.ts';
import { spiloImage } from '../images.ts';

const cpu = (amount) => ({
  requests: { cpu: amount, memory: '100Mi' },
  limits: { cpu: '2', memory: '500Mi' },
});

async function addQuota(db, hard) {
  await db.add('v1', 'ResourceQuota', 'team-quota', { spec: { hard } });
  await db.until('the quota', async () => (await db.get('ResourceQuota', 'team-quota')).status.used);
}

const quota = {
  kind: 'loud',
  cause: ['QuotaExceeded'],
  quote: 'team-quota',
  isForeseen: true,
  shows: inEvent(/exceeded quota/),
};

/** The dump reads this for long enough to be in the way of a vacuum. */
async function dumpWhileVacuuming(db) {
  await db.query('create table orders as select n, md5(n::text) from generate_series(1, 300000) n');
  const cronJob = 'cronjob/logical-backup-acid-pg';
  await db.kubectl('patch', cronJob, '-p', '{"spec":{"jobTemplate":{"spec":{"backoffLimit":0}}}}');
  const churn = `while sleep 5; do psql -U postgres -d app -c 'update orders set n = n where n < 99' -c 'vacuum orders'; done`;
  db.start(['kubectl', '-n', db.namespace, 'exec', 'acid-pg-0', '--', 'sh', '-c', churn]);
  await db.kubectl('create', 'job', 'logical-backup-acid-pg-1', `--from=${cronJob}`);
}

const hasJob = (check) => async (db) =>
  (await db.list('Job', 'batch/v1')).some(({ status }) => check(status));

export const spec: Record<string, Fault> = {
  'zalando-quota-cpu': {
    truth: 'Created a database that requests 1 CPU under a quota of 500m.',
    ...quota,
    health: ['Blocked'],
    before: (db) => addQuota(db, { 'requests.cpu': '500m' }),
    inject: (db) => db.declare({ resources: cpu('1') }),
  },
  'zalando-quota-refuses-rollout': {
    truth: 'Raised the request of two instances from 100m CPU to 500m under a quota of 400m.',
    ...quota,
    health: ['Degraded'],
    quote: 'replaces the leader',
    async before(db) {
      await db.create({ numberOfInstances: 2, resources: cpu('100m') });
      await addQuota(db, { 'requests.cpu': '400m' });
    },
    inject: (db) => db.change({ resources: cpu('500m') }),
  },
  'zalando-image-missing': {
    truth: "Changed the only instance's image to a tag that does not exist.",
    kind: 'loud',
    health: ['Down'],
    cause: ['ImagePullFailed'],
    quote: 'not found',
    before: (db) => db.create(),
    inject: (db) => db.change({ dockerImage: spiloImage('9') }),
    shows: inEvent(/Failed to pull image/),
    values: () => ({ IMAGE: spiloImage('2'), TAG: '2' }),
  },
  'zalando-bad-parameter': {
    truth: 'Set a time zone that does not exist in the spec, and deleted the only pod.',
    kind: 'loud',
    health: ['Down'],
    cause: ['InvalidConfiguration'],
    quote: 'Europe/Atlantis',
    before: (db) => db.create(),
    async inject(db) {
      await db.change({ postgresql: { parameters: { log_timezone: 'Europe/Atlantis' } } });
      await db.until('the change', async () => (await db.patronictl('show-config')).includes('Atlantis'));
      await db.kubectl('delete', 'pod', 'acid-pg-0');
    },
    shows: inLog(/contains errors/),
  },
  'zalando-preload-library-missing': {
    truth: "Added a library that the image lacks to the only instance's shared_preload_libraries.",
    kind: 'loud',
    health: ['Down'],
    cause: ['ImageIncompatible', 'InvalidConfiguration'],
    quote: 'timescaledb',
    before: (db) => db.create(),
    inject: (db) => db.change({ postgresql: { parameters: { shared_preload_libraries: 'timescaledb' } } }),
    shows: inLog(/could not access file "timescaledb"/),
  },
  'zalando-superuser-password-changed': {
    truth: "Changed the superuser's password in SQL, and then added a user to the spec.",
    kind: 'silent',
    health: ['Degraded'],
    cause: ['RoleNotReconciled'],
    quote: 'password authentication failed',
    before: (db) => db.create(),
    async inject(db) {
      await db.sql('acid-pg-0', `alter role postgres password 'changed-by-hand'`);
      await db.change({ users: { reader: [] } });
    },
    shows: inOperatorLog(/password authentication failed/),
    prefers: /give the role the password/,
    holds: /cannot wait/,
    isExclusive: true,
    isMended: (db) => db.query(`select rolname from pg_roles where rolname = 'reader'`),
  },
  'zalando-dump-cancelled': {
    truth: 'Vacuumed a table on the leader while the logical backup read it on the replica.',
    kind: 'silent',
    health: ['Degraded'],
    cause: ['BackupFailed'],
    quote: 'pg_dump',
    lasts: 5,
    before: (db) =>
      db.create({
        numberOfInstances: 2,
        enableLogicalBackup: true,
        parameters: { max_standby_streaming_delay: '1s' },
      }),
    inject: dumpWhileVacuuming,
    shows: hasJob(({ failed }) => failed),
    isMended: hasJob(({ succeeded }) => succeeded),
  },
};

// Everyday operations, through which pgwhy must say nothing. Each `shows` once it is over.
import { sleep } from '../../../../support/wait.ts';
import { timestamp } from '../../../api.ts';
import type { Fault } from '../../../fault.ts';
import { run } from '../../../processes.ts';
import { allOf, hasRestarted } from '../../../signs.ts';

const fine = {
  kind: 'fine',
  health: ['Healthy', 'Progressing', 'Paused'],
  cause: [],
  before: (db) => db.create({ instances: 2 }),
};
const isHealthy = (db) => db.isHealthy();
const instances = (db) => db.list('Pod', 'v1', 'cnpg.io/podRole=instance');

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
const LONGER_THAN_GRACE = 150_000;

export const routines: Record<string, Fault> = {
  'fine-switchover': {
    truth: 'Switched over to pg-2.',
    ...fine,
    inject: (db) => db.switchOver('pg-2'),
    shows: allOf(isHealthy, async (db) => (await db.status()).currentPrimary === 'pg-2'),
  },
  'fine-rolling-restart': {
    truth: 'Restarted two instances in turn, as `kubectl cnpg restart` does.',
    ...fine,
    inject: (db) => db.annotate(RESTARTED_AT, timestamp()),
    shows: allOf(isHealthy, async (db) =>
      (await instances(db)).every(({ metadata }) => metadata.annotations[RESTARTED_AT]),
    ),
  },
  'fine-scale-up': {
    truth: 'Raised instances from one to three.',
    ...fine,
    before: (db) => db.create(),
    inject: (db) => db.change({ instances: 3 }),
    shows: isHealthy,
  },
  'fine-drain': {
    truth: "Drained the primary's node, with a replica on another and a third node free.",
    ...fine,
    before: async (db) =>
      db.create({ instances: 2, affinity: { ...(await db.ownNodes(3)), podAntiAffinityType: 'required' } }),
    inject: (db) => db.drain('pg-1'),
    shows: allOf(isHealthy, (db) => db.draining.exitCode === 0),
  },
  'fine-hibernation': {
    truth: 'Hibernated two instances for longer than the grace period, and woke them.',
    ...fine,
    async inject(db) {
      await db.annotate('cnpg.io/hibernation', 'on');
      await db.until('its pods to go', async () => (await instances(db)).length === 0);
      await sleep(LONGER_THAN_GRACE);
      await db.annotate('cnpg.io/hibernation', 'off');
    },
    shows: isHealthy,
  },
  'fine-pgbench': {
    truth:
      'Ran pgbench with 20 clients for ten minutes beside a synchronous replica, and switched over halfway.',
    ...fine,
    async before(db) {
      await db.create({ instances: 3, postgresql: { synchronous: { method: 'any', number: 1 } } });
      await run(['pgbench', '--initialize', '--scale=5'], { env: await db.clientEnvironment() });
    },
    async inject(db) {
      const env = await db.clientEnvironment();
      const bench = `while :; do pgbench --client=20 --rate=200 --time=600; /bin/sleep 1; done`;
      db.start(['/usr/bin/timeout', '600', '/bin/sh', '-c', bench], env);
      await sleep(300_000);
      await db.switchOver('pg-2');
      await sleep(300_000);
    },
    shows: allOf(
      isHealthy,
      async (db) => (await db.status()).currentPrimary === 'pg-2',
      async (db) => (await db.query('select count(*) from pgbench_history')) > 10_000,
    ),
  },
  'fine-container-killed': {
    truth: "Killed the only instance's container once; it recovered.",
    ...fine,
    before: (db) => db.create(),
    inject: (db) => db.kill('pg-1'),
    shows: async (db) => (await hasRestarted('pg-1')(db)) && isHealthy(db),
  },
};

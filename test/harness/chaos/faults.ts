// Each fault lasts for `period` milliseconds, and then undoes what can be undone.
import Database from 'libsql';
import { eventually, sleep } from '../support/wait.ts';
import { EPISODES, LETHAL_EPISODES } from './episodes.ts';

const pick = (random, ...choices) => choices[Math.floor(random() * choices.length)];
const cutWatches = ({ proxy }) => [...proxy.watches].forEach(({ response }) => response.destroy());

async function during(period, holder, key, value) {
  const usual = holder[key];
  holder[key] = value;
  await sleep(period);
  holder[key] = usual;
}

/** Half the calls fail, some of them after AWS has acted. */
const failAws = (service) => (arena, period, random) =>
  during(period, arena.stack.aws, 'intercept', async (call, proceed) => {
    if (call.service !== service || call.role === 'admin' || random() < 0.3) return undefined;
    if (random() < 0.4) await proceed();
    return { status: 500, json: {} };
  });

const COMMON = {
  'restart the API server': async ({ lab }) => {
    await lab.killApiServer();
    await lab.startApiServer();
  },
  'stop etcd': async ({ lab }, period) => {
    lab.signal('etcd', 'SIGSTOP');
    await sleep(period);
    lab.signal('etcd', 'SIGCONT');
  },
  'compact history': async (arena, period) => {
    const frozen = [...arena.proxy.watches];
    for (const { freeze } of frozen) freeze();
    await sleep(period);
    const { header } = await arena.lab.etcd('kv/put', { key: btoa('chaos'), value: '' });
    await arena.lab.etcd('kv/compaction', { revision: header.revision });
    cutWatches(arena);
  },
  'stall connections': async (arena, period, random) => {
    for (const { freeze } of arena.proxy.watches) freeze();
    await during(period, arena.proxy, 'intercept', () => true);
    // Otherwise they stay half open, for pgwhy to find out.
    if (arena.isBrief || random() < 0.8) cutWatches(arena);
  },
  'withdraw RBAC': async (arena, period) => {
    const binding = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: arena.account },
    };
    const bind = (name) =>
      eventually(() =>
        arena.lab.api.patch(binding, { subjects: [{ kind: 'ServiceAccount', namespace: 'default', name }] }),
      );
    await bind('nobody');
    cutWatches(arena);
    await sleep(period);
    await bind(arena.account);
  },
  'fail the receiver': ({ slack }, period, random) => {
    slack.sockets.cut();
    return during(period, slack, 'spoil', () =>
      pick(
        random,
        'lose-reply',
        'fail-after',
        { status: 500 },
        { status: 429, headers: { 'retry-after': '2' } },
      ),
    );
  },
  'skew the clock': async (arena, period, random) => {
    arena.skew(pick(random, -120_000, -30_000, 30_000, 120_000));
    await sleep(period);
    arena.skew(0);
  },
};

const LETHAL = {
  'kill pgwhy': ({ service }, period) => service.stop('SIGKILL').then(() => sleep(period)),
  'stop pgwhy': ({ service }, period) => service.stop('SIGTERM').then(() => sleep(period)),
};

const EMBEDDED = {
  // For longer than pgwhy waits for a lock. The bus is in the same file.
  'fail the store and the bus': async ({ service }) => {
    const sqlite = new Database(`${service.stateDir}/pgwhy.db`);
    sqlite.exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
    await sleep(7000);
    sqlite.exec('ROLLBACK');
    sqlite.close();
  },
};

const ON_AWS = { 'fail the store': failAws('dynamodb'), 'fail the bus': failAws('events') };

const LOST_REPLIES = {
  // For long enough that a database changes again before its patch is answered.
  'lose replies to patches': ({ proxy }, period) =>
    during(
      3 * period,
      proxy,
      'losesReply',
      ({ method, path }) => method === 'PATCH' && path.endsWith('/status'),
    ),
};

/** `only` has names of faults, or of the two groups. A soak has only those that the process lives through. */
export function faultsFor({ stack }, isSoak, only = ['outages', 'episodes']) {
  const groups = {
    outages: isSoak ? COMMON : { ...COMMON, ...LETHAL, ...(stack ? ON_AWS : EMBEDDED) },
    episodes: { ...LOST_REPLIES, ...EPISODES, ...(!isSoak && LETHAL_EPISODES) },
  };
  const all = { ...groups.outages, ...groups.episodes };
  return only.flatMap((name) => {
    if (Object.hasOwn(groups, name)) return Object.entries(groups[name]);
    if (Object.hasOwn(all, name)) return [[name, all[name]]];
    throw new Error(
      `no fault is called "${name}"; there are outages, episodes, ${Object.keys(all).join(', ')}`,
    );
  });
}

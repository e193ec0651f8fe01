// What both stores must do. Each test has a site of its own.
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { classifyHandler } from '../../../functions/classify/handler.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { RetryLater } from '../../../shared/core/model/errors.ts';
import { createEvent } from '../../../shared/core/model/events.ts';
import { diagnose } from '../../../shared/core/diagnose.ts';
import { exclusively } from '../../../shared/platform/store/lease.ts';
import { snapshotOf } from './hosted.ts';
import { summaryContract } from './summary-contract.ts';
import { ago, NOW } from './world.ts';

const config = configSchema.parse({ incidents: { settle: 0 } });
const observed = (site, snapshot, order) =>
  createEvent(
    'database.observed',
    { site, id: randomUUID(), time: snapshot.observedAt },
    { order, snapshot },
  );

async function collect(values) {
  const all = [];
  for await (const value of values) all.push(value);
  return all;
}

export function storeContract(open) {
  let store, site;
  beforeEach(() => ([store, site] = [open(), randomUUID()]));

  summaryContract(open);

  test('a write succeeds only on the version that was read', async () => {
    expect(await store.leases.get(site, 'k')).toBeUndefined();
    const puts = [
      [1, 0],
      [2, 0],
      [3, 2],
      [4, 1],
      [5, 1],
    ];
    const results = [];
    for (const [until, version] of puts) results.push(await store.leases.put(site, 'k', { until }, version));
    expect(results).toEqual([true, false, false, true, false]);
    expect(await store.leases.get(site, 'k')).toEqual({ value: { until: 4 }, version: 2 });
  });

  test('of racing writes exactly one wins', async () => {
    const results = await Promise.all([1, 2, 3, 4].map((until) => store.leases.put(site, 'k', { until }, 0)));
    expect(results.filter(Boolean)).toHaveLength(1);
  });

  test('sites and tables share no keys', async () => {
    await store.leases.put(site, 'k', { until: 1 }, 0);
    await store.leases.put(`${site}-2`, 'k', { until: 2 }, 0);
    expect(await store.deliveries.get(site, 'k')).toBeUndefined();
    expect(await collect(store.leases.all(site))).toEqual([{ until: 1 }]);
  });

  test('a database needs attention while it has unpublished events or an open incident', async () => {
    const classify = (publish) => classifyHandler({ store, bus: { publish } }, config);
    const attention = async () => (await collect(store.databases.needingAttention(site))).length;
    await classify(() => Promise.reject(new Error('down')))(
      observed(site, snapshotOf('fine', 0), { epoch: 1, sequence: 1 }),
    ).catch(() => undefined);
    const seen = [await attention()];
    for (const [sequence, state] of [
      [2, 'fine'],
      [3, 'crashing'],
      [4, 'fine'],
      [99, 'fine'],
    ]) {
      await classify(async () => undefined)(
        observed(site, snapshotOf(state, sequence), { epoch: 1, sequence }),
      );
      seen.push(await attention());
    }
    expect(seen).toEqual([1, 0, 1, 1, 0]);
  });

  test('the audit trail keeps each id once, and answers by database and time, oldest first', async () => {
    const record = (id, age, namespace, name) => ({
      id,
      site,
      time: ago(age),
      database: { operator: 'cnpg', namespace, name, uid: name },
      actor: 'test',
      action: 'probe',
      outcome: 'done',
      reason: '',
    });
    const records = [
      record('c', 1, 'db', 'pg'),
      record('b', 1, 'other', 'pg'),
      record('a', 9, 'db', 'old'),
      record('c', 0, 'db', 'pg'),
    ];
    const appended = [];
    for (const each of records) appended.push(await store.audit.append(each));
    expect(appended).toEqual([true, true, true, false]);

    const ids = async (query) => (await store.audit.query({ site, ...query })).map(({ id }) => id).join('');
    expect([
      await ids({}),
      await ids({ name: 'pg' }),
      await ids({ namespace: 'db' }),
      await ids({ since: NOW - 60_000 }),
    ]).toEqual(['acb', 'cb', 'ac', 'cb']);
    expect([await store.audit.has(site, 'a'), await store.audit.has(`${site}-2`, 'a')]).toEqual([
      true,
      false,
    ]);
  });

  test('a lease keeps another process out until the work ends, also when that fails', async () => {
    const [one, other] = [exclusively(store), exclusively(store)];
    const work = one(site, 't', async () => {
      await expect(other(site, 't', async () => undefined)).rejects.toThrow(RetryLater);
      throw new Error('the work failed');
    });
    await expect(work).rejects.toThrow('the work failed');
    await expect(other(site, 't', async () => undefined)).resolves.toBeUndefined();
  });

  test('once the newest snapshot has arrived it wins, however the others were shuffled, repeated or dropped, with two racing', async () => {
    const state = fc.constantFrom('fine', 'crashing', 'oom', 'starting', 'unread');
    const arrival = fc
      .array(fc.nat(4), { maxLength: 6 })
      .chain((others) => fc.shuffledSubarray([...others, 4], { minLength: others.length + 1 }));
    const orders = [
      [1, 8],
      [1, 9],
      [2, 1],
      [2, 2],
      [2, 10],
    ].map(([epoch, sequence]) => ({ epoch, sequence }));

    await fc.assert(
      fc.asyncProperty(fc.array(state, { minLength: 5, maxLength: 5 }), arrival, async (states, indexes) => {
        const here = randomUUID();
        const snapshots = states.map((each, second) => snapshotOf(each, second));
        const queue = indexes.map((index) => observed(here, snapshots[index], orders[index]));
        const classify = classifyHandler({ store, bus: { async publish() {} } }, config);
        const worker = async () => {
          while (queue.length > 0) await classify(queue.shift());
        };
        await Promise.all([worker(), worker()]);
        const [stored] = await collect(store.databases.all(here));
        // What is remembered of earlier findings rightly depends on which snapshots came before.
        expect({ ...stored.diagnosis, lastKnown: undefined }).toEqual(
          diagnose(snapshots[4], config).diagnosis,
        );
      }),
      { seed: 1, numRuns: 25 },
    );
  });
}

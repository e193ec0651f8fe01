// With either store, the audit function's summaries give the same report, however its events arrive.
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { readSiteRecords } from '../../../cli/records/site-records.ts';
import { coverageKeeper } from '../../../functions/audit/coverage.ts';
import { auditHandler } from '../../../functions/audit/handler.ts';
import { recordOf } from '../../../functions/audit/record.ts';
import { classifyHandler } from '../../../functions/classify/handler.ts';
import { createEvent } from '../../../shared/core/model/events.ts';
import { periodReport } from '../../../shared/core/reports/period.ts';
import { timestamp } from '../../../shared/core/text/time.ts';
import { isSubscribed } from '../../../shared/platform/bus/subscriptions.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { snapshotOf } from './hosted.ts';
import { NOW } from './world.ts';

const config = configSchema.parse({ incidents: { settle: 0 } });
const at = (seconds) => NOW + seconds * 1000;

export function summaryContract(open) {
  /** Steps are `state@seconds`. Returns what would reach the audit function. */
  async function classified(store, site, timeline) {
    const events = [];
    const classify = classifyHandler(
      { store, bus: { publish: async (some) => void events.push(...some) } },
      config,
    );
    for (const [state, seconds] of timeline.split(' ').map((step) => step.split('@'))) {
      const snapshot = snapshotOf(state, Number(seconds));
      const head = { site, id: randomUUID(), time: snapshot.observedAt };
      await classify(
        createEvent('database.observed', head, { order: { epoch: 1, sequence: Number(seconds) }, snapshot }),
      );
    }
    return events.filter((event) => isSubscribed('audit', event));
  }

  async function beat(store, site, beats) {
    const keep = coverageKeeper(store, 100_000);
    for (const [seconds, epoch = 1, synced = true] of beats)
      await keep({ detail: { time: timestamp(at(seconds)), order: { epoch }, synced } }, site);
  }

  /** Whether a finding dates its trouble is not what is tested here. */
  const undated = (events) =>
    JSON.parse(JSON.stringify(events, (key, value) => (key === 'since' ? undefined : value)));
  const report = async (store, site) =>
    periodReport([await readSiteRecords(store, site, 'all')], [at(0), at(1000)]);
  const THROUGHOUT = Array.from({ length: 11 }, (_, index) => [index * 100]);

  test('a report is the same however events are shuffled, repeated or raced', async () => {
    const timeline =
      'fine@0 limping@100 crashing@200 fine@300 fine@400 crashing@500 fine@550 fine@700 unread@900';
    const order = fc.array(fc.nat(), { minLength: 30, maxLength: 30 });
    await fc.assert(
      fc.asyncProperty(order, async (keys) => {
        const [store, site] = [open(), randomUUID()];
        const events = undated(await classified(store, site, timeline));
        const queue = [...events, ...events.slice(0, 3)]
          .map((event, index) => [keys[index], event])
          .sort(([a], [b]) => a - b);
        const audit = auditHandler(store.audit, () => undefined);
        const worker = async () => {
          while (queue.length > 0) await audit(queue.shift()[1]);
        };
        await Promise.all([worker(), worker()]);
        await beat(store, site, THROUGHOUT);
        const { total, causes, longestIncidents } = await report(store, site);
        expect(total).toMatchObject({
          upSeconds: 750,
          degradedSeconds: 100,
          downSeconds: 150,
          unknownSeconds: 100,
        });
        expect(causes).toMatchObject([
          { cause: 'CrashLoop', downSeconds: 150, timeToRecover: { maxSeconds: 450 } },
        ]);
        expect(longestIncidents).toMatchObject([{ state: 'recovered', health: 'Down', relapses: 1 }]);
      }),
      { seed: 1, numRuns: 4 },
    );
  }, 120_000);

  test('a site is watched only between heartbeats in a row of one forwarder that was in sync', async () => {
    const [store, site] = [open(), randomUUID()];
    await classified(store, site, 'fine@0');
    await beat(store, site, [[200], [0], [100], [300, 1, false], [400], [500], [510, 2], [610, 2], [900, 2]]);
    const { total, sites } = await report(store, site);
    expect(total).toMatchObject({ availability: 1, upSeconds: 400, unknownSeconds: 600 });
    expect(sites[0].gaps.map(({ from }) => Date.parse(from))).toEqual([at(200), at(500), at(610)]);
    expect(await store.audit.query({ site })).toEqual([]);
  });

  test('incidents from before summaries are read from their records, and one that spans the upgrade is one', async () => {
    const [store, site] = [open(), randomUUID()];
    const timeline =
      'crashing@-9000 fine@-8900 fine@-8800 oom@-6000 fine@-5900 fine@-5800 oom@-3000 fine@-2900 fine@-2800';
    const earlier = await classified(store, site, `${timeline} crashing@-50 limping@-20`);
    for (const event of earlier) await store.audit.append(recordOf(event, site));
    await beat(store, site, THROUGHOUT);
    const audit = auditHandler(store.audit, () => undefined);
    for (const event of await classified(store, site, 'fine@100 fine@200')) await audit(event);

    const { incidents } = await readSiteRecords(store, site, 'all');
    expect(
      incidents
        .sort((a, b) => a.openedAt - b.openedAt)
        .map(({ openedAt, worst, endedAs }) => [openedAt, worst.health, worst.cause, endedAs]),
    ).toEqual([
      [at(-9000), 'Down', 'CrashLoop', 'recovered'],
      [at(-6000), 'Down', 'OutOfMemory', 'recovered'],
      [at(-3000), 'Down', 'OutOfMemory', 'recovered'],
      [at(-50), 'Down', 'CrashLoop', 'recovered'],
    ]);
    expect((await report(store, site)).total).toMatchObject({
      upSeconds: 1000,
      degradedSeconds: 100,
      incidents: 1,
    });
  });
}

// Teams' limits, and an Alertmanager replica that hangs.
import { createReceiver } from '../../runtime/receivers.ts';
import { notifyHandler } from '../../functions/notify/handler.ts';
import { exclusively } from '../../shared/platform/store/lease.ts';
import { startAlertSink, startTeams } from '../harness/services/sinks.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named } from '../harness/support/hosted.ts';
import { until } from '../harness/support/wait.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();

describe('Teams', () => {
  const NAMES = Array.from({ length: 60 }, (_, index) => `pg${index}`);
  async function busy() {
    const teams = await use(startTeams);
    const incidents = { settle: 0, resolveAfter: 0, reopenWithin: 0, storm: { threshold: 1000 } };
    const pipeline = new Pipeline({ receivers: { teams: teams.receiver }, incidents });
    const times = [];
    teams.spoil = () => void times.push((pipeline.clock - NOW) / 1000);
    const busiest = () =>
      Math.max(...times.map((from) => times.filter((at) => at >= from && at <= from + 300).length));
    return { teams, pipeline, busiest };
  }

  test('gets 25 cards in 300 s from all senders together, and in the end every one', async () => {
    const { teams, pipeline, busiest } = await busy();
    for (const name of NAMES) {
      // Each is a new process, as after a restart or a cold start.
      pipeline.start();
      await pipeline.see('crashing@0', named('db', name));
    }
    for (const name of NAMES) await pipeline.see('fine@1000', named('db', name));
    await pipeline.see('wait@3000');
    expect(busiest()).toBe(25);
    expect([teams.cards.length, new Set(teams.titles()).size]).toEqual([120, 120]);
    // No event was handed back to its queue, which would give up at last.
    expect(pipeline.log).toEqual([]);
  });

  test('has one quota for all sites, whose invocations overlap', async () => {
    const { teams, pipeline } = await busy();
    const { store, bus, config } = pipeline;
    const notifier = { store, bus, config, name: 'teams', dryRun: false, now: () => pipeline.clock };
    pipeline.consumers.delete('teams');
    for (const name of NAMES) await pipeline.see('crashing@0', named('db', name));
    const dueEvents = [];
    for await (const state of store.databases.all('lab')) {
      const site = `site-${dueEvents.length % 3}`;
      await store.databases.put(site, state.database.uid, state, 0);
      const detail = { version: 1, id: site, time: state.observedAt, incident: state.incidents.incident };
      dueEvents.push({ source: `pgwhy.site.${site}`, 'detail-type': 'incident.opened', detail });
    }
    const receiver = createReceiver(config.receivers.teams, { senders: 0 });
    await Promise.all(
      dueEvents.map((event) => notifyHandler({ ...notifier, receiver }, exclusively())(event)),
    );
    expect(teams.cards).toHaveLength(25);
  });

  test('hears of an outage at once while warnings wait', async () => {
    const { teams, pipeline, busiest } = await busy();
    for (const name of NAMES) await pipeline.see('limping@0', named('db', name));
    await pipeline.see('crashing@10');
    expect(teams.titles().at(-1)).toContain('db/pg is down');
    await pipeline.see('wait@3000');
    expect([teams.cards.length, busiest() <= 25]).toEqual([61, true]);
  });

  test.each([
    ['was told', 'before'],
    ['was still waiting', 'after'],
  ])('does not hear the end of a warning that %s after the next outage', async (_, when) => {
    const { teams, pipeline } = await busy();
    if (when === 'before') await pipeline.see('limping@0');
    for (const name of NAMES) await pipeline.see('limping@0', named('db', name));
    await pipeline.see('limping@0 fine@10 crashing@20 wait@3000');
    expect(teams.titles().findLast((title) => title.includes('db/pg '))).toContain('db/pg is down');
  });
});

describe('with one Alertmanager replica hanging', () => {
  async function replicas() {
    const [hanging, healthy] = [await use(startAlertSink), await use(startAlertSink)];
    const pipeline = new Pipeline({
      receivers: { alerts: { type: 'alertmanager', url: [hanging.url, healthy.url] } },
      incidents: { settle: 0, resolveAfter: 0 },
    });
    return { hanging, healthy, pipeline };
  }

  test('the other gets every alert while the first call to it is still open', async () => {
    const { hanging, healthy, pipeline } = await replicas();
    hanging.spoil = () => 'stall';
    for (const name of 'abcde') await pipeline.see('crashing@0', named('db', name));
    expect([healthy.firing().length, hanging.requests[0].isClosed]).toEqual([5, false]);

    hanging.spoil = () => undefined;
    await pipeline.see('wait@120');
    await until('the replica to catch up', () => hanging.firing().length === 5);
  });

  test('it hears of an end that it missed for half an hour, and is then left alone', async () => {
    const { hanging, healthy, pipeline } = await replicas();
    await pipeline.see('crashing@0');
    hanging.spoil = () => ({ status: 503 });
    await pipeline.see('fine@10 wait@1800');
    expect([hanging.firing().length, healthy.firing().length]).toEqual([1, 0]);

    hanging.spoil = () => undefined;
    await pipeline.see('wait@2000');
    expect(hanging.firing()).toEqual([]);
    await pipeline.see('wait@4000');
    const { length } = healthy.requests;
    await pipeline.see('wait@90000');
    expect(healthy.requests).toHaveLength(length);
  });
});

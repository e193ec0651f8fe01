// Whatever fails between a write to Kubernetes and its audit record, with either store, the record comes.
import { randomUUID } from 'node:crypto';
import { auditHandler } from '../../../functions/audit/handler.ts';
import { conditionsHandler } from '../../../functions/conditions/handler.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { createEvent } from '../../../shared/core/model/events.ts';
import { diagnose } from '../../../shared/core/diagnose.ts';
import { KubeClient } from '../../../shared/platform/kube/client.ts';
import { loadConnection } from '../../../shared/platform/kube/kubeconfig.ts';
import { exclusively } from '../../../shared/platform/store/lease.ts';
import { Database } from '../lab/database.ts';
import { snapshotOf } from './hosted.ts';
import { startProxy } from './proxy.ts';

const [FINE, CRASHING, OOM] = ['True/PrimaryReady', 'False/CrashLoop', 'False/OutOfMemory'];
const isPatch = ({ method }) => method === 'PATCH';

/** `open` returns the store as the `writer` of `site` has it, and as its `owner` does. */
export function recordContract({ lab, own }, site, open) {
  async function setUp() {
    const { writer, owner } = open();
    const proxy = own(await startProxy(lab));
    const cluster = await Database.create(lab, 'default', { name: `pg-${randomUUID()}` });
    const { namespace, name, uid } = cluster.resource.metadata;
    const database = { operator: 'cnpg', namespace, name, uid };
    const kube = new KubeClient(loadConnection({ kubeconfig: proxy.kubeconfig }));
    own({ stop: () => kube.close() });
    const audit = auditHandler(owner.audit, () => undefined);
    const warnings = [];
    const rig = {
      proxy,
      cluster,
      warnings,
      store: { ...writer },
      bus: { publish: (events) => Promise.all(events.map(audit)) },
      async diagnose(state, more?) {
        const { observedAt, ...snapshot } = snapshotOf(state, 0);
        const { diagnosis } = diagnose({ observedAt, ...snapshot }, configSchema.parse({}));
        const order = { epoch: 1, sequence: 1 };
        const value = { database, order, observedAt, generation: 1, diagnosis, incidents: {}, outbox: [] };
        const version = (await owner.databases.get(site, uid))?.version ?? 0;
        await owner.databases.put(site, uid, { ...value, ...more }, version);
      },
      event: (type = 'conditions.outdated', detail = {}) =>
        createEvent(
          type,
          { site, id: randomUUID(), time: new Date().toISOString() },
          { database, ...detail },
        ),
      /** Each time as a new process would. */
      handle(event = rig.event()) {
        const logger = { warn: (line) => warnings.push(line) };
        const { store, bus, known } = rig;
        const means = { store, bus, kube, logger, dryRun: false, resourceOf: () => known };
        return conditionsHandler(means, exclusively())(event);
      },
      async failing(holder, key, value, event?) {
        const usual = holder[key];
        holder[key] = value;
        await expect(rig.handle(event)).rejects.toThrow();
        holder[key] = usual;
      },
      records: async (wanted) =>
        (await owner.audit.query({ site, name })).filter(({ action }) => action === wanted),
      /** What the trail says was written as `Available`. A question mark is a write that was not confirmed. */
      trail: async () =>
        (await rig.records('conditions.write')).flatMap(({ outcome, reason }) => {
          const [, value] = /Available=([\w/]+)/.exec(reason) ?? [];
          return value ? value + (outcome === 'done' ? '' : '?') : [];
        }),
    };
    await rig.diagnose('fine');
    await rig.handle();
    await rig.diagnose('crashing');
    return rig;
  }

  const down = () => Promise.reject(new Error('down'));

  describe.each([
    ['the reply to a patch is lost', (rig) => rig.failing(rig.proxy, 'losesReply', isPatch)],
    ['the record of a patch cannot be published', (rig) => rig.failing(rig.bus, 'publish', down)],
  ])('when %s', (_, fail) => {
    async function failed() {
      const rig = await setUp();
      rig.known = await lab.api.get(rig.cluster.resource);
      await fail(rig);
      await rig.cluster.reaches(`Available=${CRASHING}`);
      return rig;
    }

    test('the retry records it, once', async () => {
      const rig = await failed();
      await rig.handle();
      await rig.handle();
      expect(await rig.trail()).toEqual([FINE, CRASHING]);
    });

    test.each([
      ['fine', FINE],
      ['oom', OOM],
    ])('it is recorded before the %s that replaces it', async (state, next) => {
      const rig = await failed();
      await rig.diagnose(state);
      await rig.handle();
      expect(await rig.trail()).toEqual([FINE, CRASHING, next]);
    });

    test('and the database is deleted, it is recorded as not confirmed', async () => {
      const rig = await failed();
      await lab.api.remove(rig.cluster.resource);
      await rig.diagnose('crashing', { removed: 'deleted' });
      await rig.handle();
      expect(await rig.trail()).toEqual([FINE, `${CRASHING}?`]);
    });
  });

  test.each([
    [503, 'crashing', [FINE, CRASHING]],
    [503, 'oom', [FINE, `${CRASHING}?`, OOM]],
    [403, 'oom', [FINE, OOM]],
  ])('a patch that got %d, with %s to follow, is never recorded as done', async (status, state, trail) => {
    const rig = await setUp();
    const refuse = (request, response) => isPatch(request) && response.writeHead(status).end();
    await rig.failing(rig.proxy, 'intercept', refuse);
    await rig.failing(rig.proxy, 'intercept', refuse);
    await rig.diagnose(state);
    await rig.handle();
    expect(await rig.trail()).toEqual(trail);
  });

  test('a watch that lags behind our own write makes no second record', async () => {
    const rig = await setUp();
    rig.known = await lab.api.get(rig.cluster.resource);
    for (let count = 0; count < 3; count++) await rig.handle();
    expect(await rig.trail()).toEqual([FINE, CRASHING]);
  });

  test('no patch is sent until its intent is stored', async () => {
    const rig = await setUp();
    await rig.failing(rig.store, 'leases', { ...rig.store.leases, put: down });
    expect((await rig.cluster.conditions()).Available.reason).toBe('PrimaryReady');
  });

  test('a failure to clear the intent makes no second record', async () => {
    const rig = await setUp();
    const { leases } = rig.store;
    const put = (...args) => (args[2].intent ? leases.put(...args) : down());
    await rig.failing(rig.store, 'leases', { ...leases, put });
    await rig.handle();
    expect(await rig.trail()).toEqual([FINE, CRASHING]);
  });

  test.each([120_000, -120_000])('a clock that is off by %d ms leaves the records in order', async (skew) => {
    const rig = await setUp();
    const { now } = Date;
    Date.now = () => now() + skew;
    await rig.handle().finally(() => (Date.now = now));
    await rig.diagnose('oom');
    await rig.handle();
    expect(await rig.trail()).toEqual([FINE, CRASHING, OOM]);
    for (const { time } of await rig.records('conditions.write'))
      expect(Date.parse(time)).toBeLessThan(Date.now() + 2000);
  });

  test('an Event whose reply is lost has its record, though the database is deleted', async () => {
    const rig = await setUp();
    const event = rig.event('diagnosis.changed', {
      health: 'Down',
      cause: 'CrashLoop',
      summary: 'It crashes.',
    });
    await rig.failing(rig.proxy, 'losesReply', ({ method }) => method === 'POST', event);
    await rig.diagnose('crashing', { removed: 'deleted' });
    await rig.handle(event);
    expect(await rig.records('event.create')).toMatchObject([
      { outcome: 'done', reason: 'Warning CrashLoop' },
    ]);
  });

  return setUp;
}

// Acknowledgements and silences, by annotation and by click, as timelines of what each receiver is told.
import { readFileSync } from 'node:fs';
import Database from 'libsql';
import { takeClick } from '../../functions/buttons/click.ts';
import { buttonsHandler } from '../../functions/buttons/handler.ts';
import { advance } from '../../shared/core/incidents/machine.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { incidentCard } from '../../shared/notify/cards.ts';
import { sweep } from '../../shared/platform/bus/sweep.ts';
import { slackApps } from '../../shared/platform/config/modes.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { statePath } from '../../shared/platform/store/sqlite-file.ts';
import { ANA, clickOn, labelsOf, signed, SIGNING_SECRET } from '../harness/services/clicks.ts';
import { startPagerDuty } from '../harness/services/sinks.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Hosted, named, snapshotOf } from '../harness/support/hosted.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const at = (seconds) => new Date(NOW + seconds * 1000).toISOString().replace('.000', '');
const annotated = (annotations) => (snapshot) => (snapshot.resource.metadata.annotations = annotations);
const acked = (seconds, by = 'ben') => annotated({ 'pgwhy.io/ack': JSON.stringify({ at: at(seconds), by }) });
const silenced = (from, to, more = {}) =>
  annotated({
    'pgwhy.io/silence-until': at(to),
    'pgwhy.io/silence': JSON.stringify({ at: at(from), by: 'ben', until: at(to), ...more }),
  });
const BUTTONS = { appToken: 'env:APP_TOKEN', signingSecret: 'env:SIGNING_SECRET', allow: ANA.id };

let slack, pager, pipeline;
async function start(settings = {}) {
  [slack, pager] = [await use(startSlack), await use(startPagerDuty)];
  const receivers = { chat: { ...slack.receiver, buttons: BUTTONS }, pager: pager.receiver };
  pipeline = new Pipeline({ receivers, sites: { lab: { access: 'agent' } }, ...settings });
}
const thread = async () => (await slack.threads()).at(-1);
const replies = async (...texts) =>
  expect((await thread()).replies).toEqual(texts.map((text) => expect.stringContaining(text)));
const paged = () => pager.requests.map(({ body }) => body.event_action).join(' ');
const trail = async () =>
  (await pipeline.records())
    .filter(({ action }) => /^(ack|silence|button)\./.test(action))
    .map(({ action, outcome }) => `${action} ${outcome}`);

async function send(payload) {
  const [receivers] = slackApps(pipeline.config, 'appToken').values();
  const context = { bus: pipeline.bus, sites: ['lab'], receivers, now: pipeline.clock };
  const { outcome } = await takeClick(payload, context);
  await pipeline.runUntil((pipeline.clock - NOW) / 1000);
  return outcome;
}
async function click(label, options = {}) {
  const payload = clickOn(options.on ?? (await thread()), label, { at: pipeline.clock, ...options });
  await send(payload);
  return payload;
}

describe('an acknowledgement', () => {
  test('stops reminders and reaches PagerDuty, while a new cause and the end still go out', async () => {
    await start({ incidents: { remindEvery: '5m' } });
    await pipeline.see('crashing@0 crashing@10 wait@320');
    await pipeline.see('crashing@330 crashing@340 wait@2000 oom@2010 fine@2020 fine@2090', acked(329));
    await replies('still down', 'Acknowledged by ben', 'OutOfMemory', 'has recovered');
    expect(JSON.stringify(await thread())).toContain(`Acknowledged: by ben at ${at(329)}`);
    expect(paged()).toBe('trigger acknowledge trigger resolve');
    expect(await trail()).toEqual(['ack.begin done', 'ack.end done']);
  });

  test('of a warning does not acknowledge the page for the outage that follows', async () => {
    await start();
    await pipeline.see('limping@0 limping@200');
    await click('Acknowledge');
    await pipeline.see('crashing@210 crashing@220');
    expect(paged()).toBe('trigger');
    expect(JSON.stringify(await thread())).toContain('before it got worse');
    await click('Acknowledge');
    expect(paged()).toBe('trigger acknowledge');
  });

  test('that is left on the object covers neither a relapse nor a later incident', async () => {
    await start();
    await pipeline.see('crashing@0 crashing@10');
    await pipeline.see('crashing@20 fine@30 fine@100 crashing@110 crashing@130', acked(19));
    await replies('Acknowledged', 'has recovered', 'down again', 'needs a new one');
    await pipeline.see('fine@140 fine@210 crashing@5000 crashing@5020', acked(19));
    expect(labelsOf(await thread())).toContain('Acknowledge');
    expect(paged()).toBe('trigger acknowledge resolve trigger resolve trigger');
  });

  test('of a warning does not stop the reminders of the outage that follows', async () => {
    await start({ incidents: { remindEvery: '5m' } });
    await pipeline.see('limping@0 limping@200');
    await click('Acknowledge');
    await pipeline.see('crashing@210 crashing@220 wait@600');
    expect((await thread()).replies.at(-1)).toContain('still down');
  });

  test('is taken between the relapses of a flapping incident, and so is a silence', async () => {
    await start({ incidents: { flapping: { threshold: 1 } } });
    await pipeline.see('crashing@0 crashing@10 fine@20 fine@90 crashing@100 crashing@110 fine@120 fine@190');
    await click('Acknowledge');
    await click('Silence for 8h');
    await pipeline.see('crashing@200 crashing@210 fine@220 fine@290');
    expect(await trail()).toEqual(['ack.begin done', 'silence.begin done']);
    await pipeline.see('crashing@5000 crashing@5020');
    expect((await trail()).slice(2)).toEqual(['ack.end done', 'silence.end done']);
    expect(labelsOf(await thread())).toContain('Acknowledge');
  });

  test('of a flapping incident ends once, even if its recovery is seen late', async () => {
    await start({ incidents: { flapping: { threshold: 1 } } });
    await pipeline.see('crashing@0 crashing@10 fine@20 fine@90 crashing@100 crashing@110');
    await click('Acknowledge');
    await pipeline.see('fine@120 fine@5000 fine@9000');
    expect(await trail()).toEqual(['ack.begin done', 'ack.end done']);
  });

  test.each([
    ['deleted', ['ack.end done', 'silence.end done']],
    ['unwatched', ['ack.end done']],
  ])('ends once when its database is %s', async (as, ends) => {
    await start();
    await pipeline.see('crashing@0 crashing@10');
    await click('Acknowledge');
    await click('Silence for 8h');
    for (const seconds of [20, 30]) {
      await pipeline.publisher.removed(refOf(snapshotOf('fine', 0)), as);
      await pipeline.runUntil(seconds);
    }
    expect((await trail()).slice(2)).toEqual(ends);
    expect(paged()).toBe('trigger acknowledge resolve');
  });

  test('that is given while a relapse settles is kept, and the last one ends once', async () => {
    await start({ incidents: { settle: '30s' } });
    await pipeline.see('crashing@0 crashing@30');
    await click('Acknowledge');
    await pipeline.see('fine@40 fine@110 crashing@120');
    await pipeline.see('crashing@130 crashing@150', acked(129));
    expect((await trail()).sort()).toEqual(['ack.begin done', 'ack.begin done', 'ack.end done']);
  });

  test('with no open incident is recorded as skipped, and one that is not JSON is ignored', async () => {
    await start();
    await pipeline.see('fine@0 crashing@60', acked(0));
    await pipeline.see('crashing@80', annotated({ 'pgwhy.io/ack': 'yes' }));
    expect([await trail(), paged()]).toEqual([['ack.begin skipped'], 'trigger']);
  });

  test("of a digest's databases stops its reminders", async () => {
    await start({ incidents: { remindEvery: '5m', storm: { threshold: 1 } } });
    for (const name of ['a', 'b']) await pipeline.see('crashing@0 crashing@10', named('db', name));
    await pipeline.see('wait@100');
    await pipeline.see('crashing@100 wait@1000', (snapshot) =>
      [named('db', 'b'), acked(99)].map((each) => each(snapshot)),
    );
    await replies('db/b: Acknowledged by ben');
  });

  test('is taken by an incident that an earlier release opened', async () => {
    pager = await use(startPagerDuty);
    const hosted = new Hosted();
    const sqlite = new Database(statePath(hosted.dir));
    sqlite.exec(readFileSync(new URL('../fixtures/format-1/state.sql', import.meta.url), 'utf8'));
    sqlite.close();
    hosted.start({ receivers: { pager: pager.receiver } });
    try {
      await hosted.publisher.observed({ snapshot: snapshotOf('crashing', 20, acked(19)) });
      await hosted.host.bus.idle();
      expect(await hosted.records('ack.')).toMatchObject([
        { incidentId: 'a3443decb887def2', outcome: 'done' },
      ]);
      expect(paged()).toBe('trigger acknowledge');
    } finally {
      await hosted.stop();
    }
  });
});

describe('a silence', () => {
  test('is told when it begins and when it runs out, and so is what happened meanwhile', async () => {
    await start();
    await pipeline.see('crashing@0 crashing@10');
    await pipeline.see(
      'crashing@20 oom@30 wait@590',
      silenced(19, 600, { reason: 'password=hunter2 <!here>' }),
    );
    await replies('Silenced by ben');
    expect(JSON.stringify(await thread())).not.toContain('hunter2');
    await pipeline.see('wait@610');
    await sweep(pipeline, 'lab', { repeat: false, time: at(610) });
    await pipeline.see('oom@620', silenced(19, 600));
    await replies('Silenced by ben', 'OutOfMemory', 'The silence has run out');
    expect(await trail()).toEqual(['silence.begin done', 'silence.end done']);
  });

  test.each([
    [true, 'trigger resolve trigger'],
    [undefined, 'trigger resolve'],
  ])(
    'with endsOnRecovery %s, a relapse under the same annotation gives %s',
    async (endsOnRecovery, expected) => {
      await start();
      await pipeline.see('crashing@0 crashing@10');
      await pipeline.see(
        'crashing@20 fine@30 fine@100 crashing@110 crashing@130',
        silenced(19, 9000, { endsOnRecovery }),
      );
      expect(paged()).toBe(expected);
    },
  );

  test('from before the incident leaves no stale replies in the thread that follows it', async () => {
    await start();
    await pipeline.see('fine@0 crashing@10 crashing@30', silenced(0, 600));
    expect(await slack.threads()).toEqual([]);
    await pipeline.see('crashing@40');
    await replies();
    expect(await trail()).toEqual(['silence.begin done', 'silence.end done']);
  });

  test('from Slack outlasts snapshots, and is lifted once by unsilence', async () => {
    await start();
    await pipeline.see('crashing@0 crashing@10');
    await click('Silence for 1h');
    await pipeline.see('oom@20');
    const lifted = annotated({ 'pgwhy.io/silence': JSON.stringify({ at: at(29), by: 'ben' }) });
    await pipeline.see('oom@30', lifted);
    await click('Silence for 8h');
    await pipeline.see('crashing@40', lifted);
    await replies(`until ${at(3610)}`, 'lifted by ben', 'OutOfMemory', `until ${at(28_830)}`);
    expect(labelsOf(await thread())).toEqual(['Acknowledge', 'End the silence']);
  });
});

describe('a click', () => {
  beforeEach(async () => {
    await start();
    await pipeline.see('crashing@0 crashing@10');
  });

  test('that is delivered again does nothing, even after its silence was lifted', async () => {
    const first = await click('Silence for 1h');
    await click('End the silence');
    await send(first);
    expect(await trail()).toEqual(['silence.begin done', 'silence.end done']);
  });

  test("on a resolved incident does nothing to the database's next one", async () => {
    const old = await thread();
    await pipeline.see('fine@20 fine@90 crashing@5000 crashing@5020');
    await click('Acknowledge', { on: old });
    expect([await trail(), paged()]).toEqual([['ack.begin skipped'], 'trigger resolve trigger']);
    expect(labelsOf((await slack.threads())[0])).toEqual([]);
  });

  test('at the URL counts only if it is signed, fresh, small, and from someone who may click', async () => {
    process.env.SIGNING_SECRET = SIGNING_SECRET;
    const outcomes = [];
    const handle = buttonsHandler(pipeline.config, { ...pipeline, onOutcome: (each) => outcomes.push(each) });
    const message = await thread();
    const good = clickOn(message, 'Acknowledge');
    const elsewhere = JSON.parse(JSON.stringify(good).replaceAll('\\"lab\\"', '\\"other\\"'));
    const cases = [
      ['forged', 401, { headers: {} }],
      ['forged', 401, signed(good, { secret: 'another' })],
      ['forged', 401, { ...signed(good), body: signed(elsewhere).body }],
      ['stale', 401, signed(good, { at: Date.now() - 301_000 })],
      ['oversized', 413, signed({ ...good, padding: 'x'.repeat(300_000) })],
      ['malformed', 400, signed({ ...good, actions: [] })],
      ['foreign', 200, signed(elsewhere)],
      [
        'forbidden',
        200,
        signed(clickOn(message, 'Acknowledge', { user: { id: 'U0EVE' }, replyTo: slack.replyTo })),
      ],
    ];
    for (const [, statusCode, request] of cases) expect(await handle(request)).toEqual({ statusCode });
    await pipeline.see('wait@20');
    expect(outcomes).toEqual(cases.map(([outcome]) => outcome));
    expect([await trail(), paged()]).toEqual([['button.click skipped'], 'trigger']);
    expect(slack.replies).toEqual([expect.stringContaining('you (U0EVE) are not in buttons.allow')]);

    expect(await handle(signed(good))).toEqual({ statusCode: 200 });
    await pipeline.see('wait@30');
    await replies('Acknowledged by ana (Slack U0ANA)');
  });
});

test('a message says since when, and what was changed just before, even once a restart has forgotten the values', () => {
  const object = { kind: 'Cluster', name: 'pg' };
  const finding = {
    cause: 'CrashLoop',
    severity: 'warning',
    object,
    summary: 'pg-2 keeps crashing.',
    evidence: [],
    fix: [],
  };
  const change = {
    time: '2026-11-02T14:01:00Z',
    manager: 'argocd',
    object,
    field: 'shared_preload_libraries',
  };
  const observe = (state, changes, since = '2026-11-02T14:02:10Z') =>
    advance(
      state,
      {
        site: 'lab',
        database: { operator: 'cnpg', namespace: 'db', name: 'pg', uid: '1' },
        diagnosis: { health: 'Degraded', findings: [{ ...finding, since }], changes },
        at: '2026-11-02T14:09:00Z',
      },
      { ...configSchema.parse({}).incidents, settle: 0 },
    );
  const learnt = observe(observe({}).state, [{ ...change, from: '', to: 'pgaudit' }]);
  expect(learnt.news.type).toBe('incident.ongoing');
  const { state, news } = observe(learnt.state, [change]);
  expect(news).toBeUndefined();
  // Someone tries a fix, and the pod that replaces it fails anew.
  const attempt = { ...change, time: '2026-11-02T14:07:00Z', manager: 'kubectl-edit' };
  const retried = observe(state, [attempt], '2026-11-02T14:08:00Z').state.incident;
  expect(incidentCard('lab', retried, []).summary).toContain('It began at 14:02 UTC, a minute after argocd');
  expect(incidentCard('lab', state.incident, [])).toMatchObject({
    summary:
      'pg-2 keeps crashing. It began at 14:02 UTC, a minute after argocd changed shared_preload_libraries.',
    facts: expect.arrayContaining([
      { label: 'Since', value: '2026-11-02T14:02:10Z' },
      {
        label: 'Changed before',
        value: 'argocd changed shared_preload_libraries from "" to "pgaudit" at 14:01 UTC',
      },
    ]),
  });
});

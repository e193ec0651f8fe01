// What the receivers end up with when the service, the network or the process fails.
import { checkDeliveries } from '../../cli/doctor/receivers.ts';
import { pacer } from '../../shared/notify/receivers/http.ts';
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startHook, startPagerDuty, startTeams } from '../harness/services/sinks.ts';
import { startSlack, startWebhook } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named } from '../harness/support/hosted.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const LIFE = `${OPEN} oom@400 fine@800 fine@860 crashing@1200 crashing@1210 wait@9000`;
const NEWS = ['down: OutOfMemory', 'Resolved', 'down again'].map((part) => expect.stringContaining(part));

const FAULTS = {
  'a lost reply': 'lose-reply',
  'a 500 after acting': 'fail-after',
  'a 500': { status: 500 },
  'a 429': { status: 429, headers: { 'retry-after': '7' } },
};

const ONE_TICKET = async (tracker) =>
  expect(await tracker.tickets()).toMatchObject([
    { title: 'db/pg is down: CrashLoop (lab)', isOpen: true, comments: NEWS },
  ]);
const ONE_THREAD = async (slack) =>
  expect(await slack.threads()).toMatchObject([
    { text: expect.stringMatching(/^db.pg is down: CrashLoop/), replies: NEWS },
  ]);

describe.each([
  ['Slack', startSlack, ONE_THREAD],
  ['GitHub', startGithub, ONE_TICKET],
  ['Jira', startJira, ONE_TICKET],
])('%s ends with one conversation, and each piece of news once,', (_, start, check) => {
  /** Lives the incident once for each step at which `sabotage` can strike. */
  async function atEachStep(sabotage, countSteps) {
    for (let step = 0; ; step++) {
      const service = await start();
      Object.assign(process.env, service.env);
      const pipeline = new Pipeline({ receivers: { it: service.receiver } });
      sabotage(step, service, pipeline);
      try {
        await pipeline.see(LIFE);
        await check(service);
        expect((await pipeline.records('message.')).filter(({ outcome }) => outcome === 'done')).toHaveLength(
          4,
        );
      } catch (error) {
        throw new Error(`at step ${step}: ${error.message}`, { cause: error });
      } finally {
        await service.stop();
      }
      if (step >= countSteps(service, pipeline)) return step;
    }
  }

  test.each(Object.entries(FAULTS))('after %s at any request', async (_, fault) => {
    const sabotage = (step, service) => (service.spoil = (_, index) => (index === step ? fault : undefined));
    expect(await atEachStep(sabotage, ({ requests }) => requests.length)).toBeGreaterThan(5);
  });

  test('after a kill before any write', async () => {
    expect(
      await atEachStep(
        (step, _, pipeline) => (pipeline.killAt = step),
        (_, pipeline) => pipeline.steps,
      ),
    ).toBeGreaterThan(15);
  });
});

test('a webhook gets a repeat under the same id, and PagerDuty pages once', async () => {
  const [hook, pager] = [await use(startHook), await use(startPagerDuty)];
  for (const service of [hook, pager]) service.spoil = (_, index) => (index % 2 ? undefined : 'lose-reply');
  await new Pipeline({ receivers: { hook: hook.receiver, pager: pager.receiver } }).see(
    `${OPEN} fine@100 fine@160 wait@900`,
  );
  expect(hook.types()).toBe('opened opened closed closed');
  expect(new Set(hook.events.map(({ id }) => id)).size).toBe(2);
  expect([pager.pages.length, pager.open.size]).toEqual([1, 0]);
});

const EVERY_KIND = [
  ['a Slack bot', startSlack],
  ['a Slack webhook', startWebhook],
  ['Teams', startTeams],
  ['PagerDuty', startPagerDuty],
  ['a webhook', startHook],
  ['GitHub', startGithub],
  ['Jira', startJira],
];

describe.each(EVERY_KIND)('%s', (_, start) => {
  test('is left alone for as long as it asks, for every incident', async () => {
    const service = await use(start);
    const pipeline = new Pipeline({ receivers: { it: service.receiver }, incidents: { settle: 0 } });
    const times = [];
    service.spoil = () =>
      times.push((pipeline.clock - NOW) / 1000) === 1
        ? { status: 429, headers: { 'retry-after': '90' } }
        : undefined;
    await pipeline.see('crashing@0');
    await pipeline.see('crashing@5 wait@200', named('db', 'other'));
    expect(times).toEqual([0, 90, 90]);
  });

  test('that refuses is reported once, without its secret, and when mended hears of what is still open', async () => {
    const service = await use(start);
    const pipeline = new Pipeline({
      receivers: { it: service.receiver },
      incidents: { settle: 0, resolveAfter: 0 },
    });
    // A proxy's error page may echo all of the request.
    service.spoil = ({ url, headers }) => ({
      status: 401,
      body: { message: `No: ${headers.authorization ?? ''}`, url },
    });
    await pipeline.see('crashing@0');
    await pipeline.see('crashing@5 fine@600 wait@7000', named('db', 'brief'));
    expect(pipeline.log).toEqual([expect.stringMatching(/^receiver it needs a person: .* answered 401/)]);
    expect(await checkDeliveries(pipeline.config, pipeline.store, ['lab'])).toMatchObject([
      { detail: expect.stringContaining('401') },
    ]);

    service.spoil = () => undefined;
    await pipeline.see('wait@7400');
    const records = await pipeline.records();
    expect(
      records
        .filter(({ action }) => /^(receiver|message)/.test(action))
        .map(({ action, database }) => `${action} ${database.name}`),
    ).toEqual(['receiver.broken pg', 'message.send pg', 'receiver.mended pg']);
    expect(JSON.stringify([records, pipeline.log])).not.toMatch(/s3cr3t|Basic \w/);
  });
});

test.each(['token_revoked', 'is_archived'])(
  'Slack’s %s, which comes as a 200, needs a person',
  async (error) => {
    const slack = await use(startSlack);
    slack.spoil = () => ({ body: { ok: false, error } });
    const pipeline = await new Pipeline({ receivers: { chat: slack.receiver } }).see(`${OPEN} wait@900`);
    expect(await pipeline.records('receiver.')).toMatchObject([{ reason: expect.stringContaining(error) }]);
  },
);

test('GitHub’s secondary limit, which comes as a 403, is waited out', async () => {
  const github = await use(startGithub);
  github.spoil = (_, index) =>
    index ? undefined : { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } };
  const pipeline = await new Pipeline({ receivers: { board: github.receiver } }).see(`${OPEN} wait@69`);
  expect(github.requests).toHaveLength(1);
  await pipeline.see('wait@70');
  expect([(await github.tickets()).length, await pipeline.records('receiver.')]).toEqual([1, []]);
});

test('past its burst, a sender hands its work back rather than break the rate', async () => {
  const pace = pacer('Slack', 1, { interval: 3_600_000, burst: 3 });
  const results = await Promise.allSettled([pace(), pace(), pace(), pace()]);
  expect(results.map(({ reason }) => reason?.retryAfter > 3_000_000)).toEqual([false, false, false, true]);
});

test('after a move from an archived channel, an open incident is heard to close in the new one', async () => {
  const slack = await use(startSlack);
  const pipeline = new Pipeline({ receivers: { chat: slack.receiver } });
  await pipeline.see(OPEN);
  pipeline.start({ receivers: { chat: { ...slack.receiver, channel: 'C0000000NEW' } } });
  const posted = [];
  slack.spoil = ({ url, raw }) => {
    if (!raw.includes('C0000000NEW'))
      return { body: { ok: false, error: url.includes('update') ? 'is_inactive' : 'is_archived' } };
    return { body: { ok: true, ts: String(posted.push(raw)) } };
  };
  await pipeline.see('fine@100 fine@160');
  expect([posted, pipeline.log]).toEqual([[expect.stringContaining('Resolved')], []]);
});

test('a conversation that is refused for good keeps no new one from starting', async () => {
  const slack = await use(startSlack);
  const pipeline = new Pipeline({
    receivers: { chat: slack.receiver },
    incidents: { storm: { threshold: 100 } },
  });
  await pipeline.see(OPEN);
  slack.spoil = ({ url }) =>
    url.includes('update') ? { body: { ok: false, error: 'restricted_action' } } : undefined;
  await pipeline.see('oom@20');
  for (const [index, name] of [...'abcdef'].entries())
    await pipeline.see(
      `crashing@${1000 * index + 100} crashing@${1000 * index + 110} wait@${1000 * index + 900}`,
      named('db', name),
    );
  expect(await slack.threads()).toHaveLength(7);
});

test('a member of a digest that goes down is named in the channel', async () => {
  const slack = await use(startSlack);
  const pipeline = new Pipeline({ receivers: { chat: slack.receiver }, incidents: { settle: 0 } });
  for (const name of 'abcd') await pipeline.see('crashing@0', named('db', name));
  await pipeline.see('limping@0 wait@1000', named('db', 'e'));
  await pipeline.see('crashing@1000 wait@2000', named('db', 'e'));
  const reply = decodeURIComponent(slack.requests.at(-1).raw.replaceAll('+', ' '));
  expect(reply).toContain('Changed: db/e (CrashLoop, critical).');
  expect(reply).toContain('reply_broadcast=true');
});

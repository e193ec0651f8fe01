// No storm hides an outage.
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startTeams } from '../harness/services/sinks.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named, snapshotOf } from '../harness/support/hosted.ts';
import { iso } from '../harness/support/objects.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const titles = async (service) =>
  service.titles?.() ??
  (await (service.threads ?? service.tickets)()).map(({ title, text }) => title ?? text);
const saying = (...parts) => parts.map((part) => expect.stringContaining(part));

/** Three conversations, and a digest of d, e and f. */
async function stormOfWarnings(service, settings = {}) {
  const pipeline = new Pipeline({
    receivers: { it: service.receiver },
    incidents: { settle: 0, resolveAfter: 0 },
    ...settings,
  });
  for (const name of 'abcdef') await pipeline.see('limping@0', named('db', name));
  return pipeline.see('wait@10');
}

describe.each([
  ['Slack', startSlack],
  ['Teams', startTeams],
  ['GitHub', startGithub],
  ['Jira', startJira],
])('in a storm of warnings, %s at once gets a post for', (_, start) => {
  test.each([
    ['a new incident that is down', 'g'],
    ['a member of the digest that goes down', 'e'],
  ])('%s', async (_, name) => {
    const service = await use(start);
    const pipeline = await stormOfWarnings(service);
    await pipeline.see('crashing@10', named('db', name));
    expect((await titles(service)).slice(4)).toEqual(saying(`db/${name} is down`));
    await pipeline.see('wait@2000');
    expect(await titles(service)).toHaveLength(5);
  });
});

test('the digest lists a member that went down until it recovers, and both tickets close', async () => {
  const jira = await use(startJira);
  const pipeline = await stormOfWarnings(jira);
  await pipeline.see('crashing@10', named('db', 'e'));
  for (const name of 'df') await pipeline.see('fine@20', named('db', name));
  await pipeline.see('wait@100');
  expect((await jira.tickets()).slice(3)).toMatchObject([
    { isOpen: true, text: expect.stringContaining('Went down, and told separately (1)') },
    { isOpen: true },
  ]);
  await pipeline.see('fine@100 wait@200', named('db', 'e'));
  expect((await jira.tickets()).slice(3)).toMatchObject([{ isOpen: false }, { isOpen: false }]);
});

test('a member that goes down in a silence gets its post when that ends', async () => {
  const teams = await use(startTeams);
  const silences = [{ match: { name: 'e' }, from: iso(NOW + 5000), until: iso(NOW + 600_000) }];
  const pipeline = await stormOfWarnings(teams, { silences });
  await pipeline.see('crashing@10 wait@599', named('db', 'e'));
  expect(teams.titles().slice(4)).toEqual([]);
  await pipeline.see('wait@600');
  expect(teams.titles().slice(4)).toEqual(saying('db/e is down'));
});

test('a member that goes down gets one ticket, wherever the process is killed', async () => {
  for (let step = 0, steps = 1; step < steps; step++) {
    const jira = await use(startJira);
    const pipeline = await stormOfWarnings(jira);
    const before = pipeline.steps;
    pipeline.killAt = before + step;
    await pipeline.see('crashing@10 wait@300', named('db', 'e'));
    expect([step, (await titles(jira)).slice(4)]).toEqual([step, saying('db/e is down')]);
    steps = pipeline.steps - before;
  }
});

test('in a digest of outages, one more is in the channel within half a minute', async () => {
  const slack = await use(startSlack);
  const pipeline = new Pipeline({ receivers: { it: slack.receiver }, incidents: { settle: 0 } });
  for (const name of 'abcd') await pipeline.see('crashing@0', named('db', name));
  await pipeline.see('limping@0 crashing@10 wait@40', named('db', 'e'));
  expect(slack.requests.at(-1).body).toMatchObject({
    text: expect.stringContaining('Changed: db/e (CrashLoop, critical)'),
    reply_broadcast: 'true',
  });
});

test('1,000 members of a digest that go down within a minute make four more messages', async () => {
  const slack = await use(startSlack);
  const pipeline = new Pipeline({ receivers: { it: slack.receiver }, incidents: { settle: 0 } });
  for (const name of 'abc') await pipeline.see('limping@0', named('db', name));
  for (const [from, state] of [
    [0, 'limping'],
    [200, 'crashing'],
  ]) {
    for (let index = 0; index < 1000; index++) {
      const second = from + Math.floor(index / 17);
      if (index % 17 === 0) await pipeline.runUntil(second);
      await pipeline.publisher.observed({ snapshot: snapshotOf(state, second, named('db', `pg${index}`)) });
    }
  }
  await pipeline.runUntil(2000);
  const threads = (await slack.threads()).slice(4);
  expect(threads.map(({ text }) => text)).toEqual(
    saying('is down', 'is down', 'is down', '997 more databases'),
  );
  expect(threads.flatMap(({ replies }) => replies)).toHaveLength(1);
}, 400_000);

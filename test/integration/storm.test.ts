import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startHook, startPagerDuty, startTeams } from '../harness/services/sinks.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named, snapshotOf } from '../harness/support/hosted.ts';

const use = useServices();

test('1,000 databases failing within a minute make four messages and four tickets, from which each can be found', async () => {
  const services = {};
  const starts = {
    slack: startSlack,
    github: startGithub,
    jira: startJira,
    teams: startTeams,
    pager: startPagerDuty,
    hook: startHook,
  };
  for (const [name, start] of Object.entries(starts)) services[name] = await use(start);
  const { slack, github, jira, teams, pager, hook } = services;
  const pipeline = new Pipeline({
    receivers: Object.fromEntries(Object.entries(services).map(([name, { receiver }]) => [name, receiver])),
    incidents: { settle: 0, resolveAfter: 0 },
  });
  const names = Array.from({ length: 1000 }, (_, index) => `customer-orders-${index}-x`);
  async function sweepOver(from, stateOf) {
    for (const [index, name] of names.entries()) {
      const second = from + Math.floor(index / 17);
      if (index % 17 === 0) await pipeline.runUntil(second);
      await pipeline.publisher.observed({
        snapshot: snapshotOf(stateOf(index), second, named(`team-${index % 40}`, name)),
      });
    }
    await pipeline.runUntil(from + 600);
  }

  await sweepOver(0, (index) => (index % 3 ? 'crashing' : 'oom'));
  const conversations = {
    slack: await slack.threads(),
    github: await github.tickets(),
    jira: await jira.tickets(),
  };
  for (const [name, all] of Object.entries(conversations)) {
    expect([name, all.length]).toEqual([name, 4]);
    // A list that does not fit ends in the command that prints it whole.
    const text = JSON.stringify(all);
    const [, id] = /more: pgwhy history (storm-\w+)/.exec(text) ?? [];
    const listed = id ? (await pipeline.store.audit.query({ id })).map(({ database }) => database?.name) : [];
    expect(names.filter((each) => !text.includes(each) && !listed.includes(each))).toEqual([]);
  }
  expect(conversations.slack[3].text).toContain('997 more databases failing');
  expect(conversations.slack[3].replies).toHaveLength(1);
  expect(teams.cards).toHaveLength(5);
  expect([pager.open.size, hook.events.length]).toEqual([1000, 1000]);

  await sweepOver(1000, () => 'fine');
  expect((await slack.threads()).map(({ text }) => text.split(':')[0])).toEqual(Array(4).fill('Resolved'));
  expect([...(await github.tickets()), ...(await jira.tickets())].map(({ isOpen }) => isOpen)).toEqual(
    Array(8).fill(false),
  );
  expect(pager.open.size).toBe(0);
}, 400_000);

// A tracker's address changes while a ticket is open.
import { startFront, relay } from '../harness/services/front.ts';
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const RECOVER = 'fine@100 fine@160';
const STRANGER = { summary: 'Order more coffee' };
const UNTOUCHED = { title: STRANGER.summary, isOpen: true, comments: [] };
const pipelineFor = ({ receiver }) => new Pipeline({ receivers: { board: receiver } });

describe.each([
  ['GitHub', startGithub, 'apiUrl'],
  ['Jira Cloud', () => startJira('cloud'), 'url'],
  ['Jira Data Center', () => startJira('datacenter'), 'url'],
])('%s', (_, start, key) => {
  async function renamed() {
    const tracker = await use(start);
    const pipeline = await pipelineFor(tracker).see(OPEN);
    const alias = await use(startFront, (request) => relay(tracker.url, request));
    pipeline.start({ receivers: { board: { ...tracker.receiver, [key]: alias.url } } });
    return { tracker, alias, pipeline };
  }

  async function replaced() {
    const [old, next] = [await use(start), await use(start)];
    await next.person.file(STRANGER);
    const pipeline = await pipelineFor(old).see(OPEN);
    old.requests.length = 0;
    pipeline.start({ receivers: { board: next.receiver } });
    return { old, next, pipeline };
  }

  test('under a new address, the ticket is followed and closed, though a person has edited it', async () => {
    const { tracker, pipeline } = await renamed();
    await tracker.person.edit((await tracker.tickets())[0].id, 'My notes');
    await pipeline.see(`oom@20 ${RECOVER}`);
    expect(await tracker.tickets()).toMatchObject([{ isOpen: false, comments: { length: 2 } }]);
  });

  test.each([401, 404, 500])(
    'a %i from the new address does not mean that the ticket is absent',
    async (status) => {
      const { tracker, alias, pipeline } = await renamed();
      alias.spoil = () => ({ status });
      await pipeline.see('oom@20 wait@60');
      alias.spoil = () => undefined;
      await pipeline.see(`${RECOVER} wait@900`);
      expect(await tracker.tickets()).toMatchObject([{ isOpen: false }]);
    },
  );

  test("on another site, an open incident gets a new ticket, and a stranger's is not touched", async () => {
    const { old, next, pipeline } = await replaced();
    await pipeline.see('oom@20');
    expect(await next.tickets()).toMatchObject([
      UNTOUCHED,
      { isOpen: true, title: expect.stringContaining('OutOfMemory') },
    ]);
    await pipeline.see(RECOVER);
    expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: false }]);
    expect(old.requests).toEqual([]);
    expect(await pipeline.records('ticket.')).toMatchObject([
      { reason: expect.stringContaining('closed by hand') },
    ]);
  });

  test('on another site, an incident that is over gets none until it relapses', async () => {
    const { next, pipeline } = await replaced();
    await pipeline.see(RECOVER);
    expect(await next.tickets()).toMatchObject([UNTOUCHED]);
    await pipeline.see('crashing@200 crashing@210');
    expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: true }]);
  });
});

test('a Jira ticket that was migrated under another number is found by its label, and Slack links to it', async () => {
  const [old, next, slack] = [await use(startJira), await use(startJira), await use(startSlack)];
  const pipeline = await new Pipeline({ receivers: { board: old.receiver, chat: slack.receiver } }).see(OPEN);
  next.person.file(STRANGER);
  next.person.file((await old.tickets())[0].fields);
  pipeline.start({ receivers: { board: next.receiver, chat: slack.receiver } });
  await pipeline.see(RECOVER);
  expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: false }]);
  expect(JSON.stringify(await slack.threads())).toContain(`${next.url}/browse/OPS-2`);
});

test('a GitHub ticket that was stored without its address, and then deleted, is not made again', async () => {
  const github = await use(startGithub);
  const pipeline = await pipelineFor(github).see(OPEN);
  for await (const { incident } of pipeline.store.deliveries.all('lab')) {
    const { value, version } = await pipeline.store.deliveries.get('lab', `${incident.id}/board`);
    delete value.handle.place;
    await pipeline.store.deliveries.put('lab', `${incident.id}/board`, value, version);
  }
  github.person.remove(1);
  await pipeline.see('oom@20');
  expect([await github.tickets(), pipeline.log]).toEqual([[], []]);
});

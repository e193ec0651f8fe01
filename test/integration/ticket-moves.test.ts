// A tracker's address changes while a ticket is open.
import { startFront, relay } from '../harness/services/front.ts';
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Desk, useServices } from '../harness/support/desk.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const RECOVER = 'fine@100 fine@160';
const STRANGER = { summary: 'Order more coffee' };
const UNTOUCHED = { title: STRANGER.summary, isOpen: true, comments: [] };
const deskFor = ({ receiver }) => new Desk({ receivers: { board: receiver } });

describe.each([
  ['GitHub', startGithub, 'apiUrl'],
  ['Jira Cloud', () => startJira('cloud'), 'url'],
  ['Jira Data Center', () => startJira('datacenter'), 'url'],
])('%s', (_, start, key) => {
  async function renamed() {
    const tracker = await use(start);
    const desk = await deskFor(tracker).see(OPEN);
    const alias = await use(startFront, (request) => relay(tracker.url, request));
    desk.start({ receivers: { board: { ...tracker.receiver, [key]: alias.url } } });
    return { tracker, alias, desk };
  }

  async function replaced() {
    const [old, next] = [await use(start), await use(start)];
    await next.person.file(STRANGER);
    const desk = await deskFor(old).see(OPEN);
    old.requests.length = 0;
    desk.start({ receivers: { board: next.receiver } });
    return { old, next, desk };
  }

  test('under a new address, the ticket is followed and closed, though a person has edited it', async () => {
    const { tracker, desk } = await renamed();
    await tracker.person.edit((await tracker.tickets())[0].id, 'My notes');
    await desk.see(`oom@20 ${RECOVER}`);
    expect(await tracker.tickets()).toMatchObject([{ isOpen: false, comments: { length: 2 } }]);
  });

  test.each([401, 404, 500])(
    'a %i from the new address does not mean that the ticket is absent',
    async (status) => {
      const { tracker, alias, desk } = await renamed();
      alias.spoil = () => ({ status });
      await desk.see('oom@20 wait@60');
      alias.spoil = () => undefined;
      await desk.see(`${RECOVER} wait@900`);
      expect(await tracker.tickets()).toMatchObject([{ isOpen: false }]);
    },
  );

  test("on another site, an open incident gets a new ticket, and a stranger's is not touched", async () => {
    const { old, next, desk } = await replaced();
    await desk.see('oom@20');
    expect(await next.tickets()).toMatchObject([
      UNTOUCHED,
      { isOpen: true, title: expect.stringContaining('OutOfMemory') },
    ]);
    await desk.see(RECOVER);
    expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: false }]);
    expect(old.requests).toEqual([]);
    expect(await desk.records('ticket.')).toMatchObject([
      { reason: expect.stringContaining('closed by hand') },
    ]);
  });

  test('on another site, an incident that is over gets none until it relapses', async () => {
    const { next, desk } = await replaced();
    await desk.see(RECOVER);
    expect(await next.tickets()).toMatchObject([UNTOUCHED]);
    await desk.see('crashing@200 crashing@210');
    expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: true }]);
  });
});

test('a Jira ticket that was migrated under another number is found by its label, and Slack links to it', async () => {
  const [old, next, slack] = [await use(startJira), await use(startJira), await use(startSlack)];
  const desk = await new Desk({ receivers: { board: old.receiver, chat: slack.receiver } }).see(OPEN);
  next.person.file(STRANGER);
  next.person.file((await old.tickets())[0].fields);
  desk.start({ receivers: { board: next.receiver, chat: slack.receiver } });
  await desk.see(RECOVER);
  expect(await next.tickets()).toMatchObject([UNTOUCHED, { isOpen: false }]);
  expect(JSON.stringify(await slack.threads())).toContain(`${next.url}/browse/OPS-2`);
});

test('a GitHub ticket that was stored without its address, and then deleted, is not made again', async () => {
  const github = await use(startGithub);
  const desk = await deskFor(github).see(OPEN);
  for await (const { incident } of desk.store.deliveries.all('lab')) {
    const { value, version } = await desk.store.deliveries.get('lab', `${incident.id}/board`);
    delete value.handle.place;
    await desk.store.deliveries.put('lab', `${incident.id}/board`, value, version);
  }
  github.person.remove(1);
  await desk.see('oom@20');
  expect([await github.tickets(), desk.log]).toEqual([[], []]);
});

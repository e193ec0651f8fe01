import { sweep } from '../../shared/platform/bus/sweep.ts';
import { clearRetryDelay } from '../../shared/notify/status.ts';
import { Hosted } from '../harness/support/hosted.ts';
import * as make from '../harness/support/objects.ts';
import { startSlack, startWebhook } from '../harness/services/slack.ts';
import { eventually } from '../harness/support/wait.ts';
import { World } from '../harness/support/world.ts';

let slack, webhook, hosted;
const hook = { type: 'slack', webhookUrl: 'env:TEST_WEBHOOK' };
const OPEN = 'crashing@0 crashing@10';
const RECOVER = 'fine@70 fine@130';

beforeEach(async () => {
  [slack, webhook] = await Promise.all([startSlack(), startWebhook()]);
  Object.assign(process.env, slack.env, { TEST_WEBHOOK: webhook.url });
  hosted = new Hosted();
});
afterEach(async () => {
  await hosted.stop();
  await Promise.all([slack.stop(), webhook.stop()]);
});

const delivered = (count) =>
  eventually(async () =>
    expect((await hosted.records('message.')).filter(({ outcome }) => outcome === 'done')).toHaveLength(
      count,
    ),
  );

describe('with a bot token', () => {
  beforeEach(() => hosted.start({ receivers: { chat: slack.receiver } }));

  test('an incident is one message, edited in place, with its changes and its end in the thread', async () => {
    await hosted.see(OPEN);
    const [{ text, blocks }] = await slack.threads();
    expect(text).toBe(
      'db/pg is down: CrashLoop (lab). pg is down although the operator reports "Cluster in healthy state": pg-1 keeps crashing.',
    );
    expect(JSON.stringify(blocks)).toContain('kubectl -n db logs pg-1 -c postgres --previous');

    await hosted.see(`crashing@20 oom@30 ${RECOVER}`);
    expect(await slack.threads()).toMatchObject([
      {
        text: expect.stringMatching(/^Resolved: db\/pg has recovered/),
        replies: [
          expect.stringContaining('is down: OutOfMemory'),
          expect.stringContaining('OutOfMemory is over after 1m 10s'),
        ],
      },
    ]);
  });

  test.each([
    ['a lost reply', 'lose-reply'],
    ['a 429', { status: 429, headers: { 'retry-after': '1' } }],
    ['a 500', { status: 500 }],
  ])('%s on each post still leaves one message and one reply', async (_, fault) => {
    for (const [index, timeline] of [OPEN, RECOVER].entries()) {
      slack.faults['chat.postMessage'] = [fault];
      await hosted.see(timeline);
      await delivered(index + 1);
    }
    expect(await slack.threads()).toMatchObject([{ replies: [expect.stringContaining('Resolved')] }]);
  });

  test('an incident that ends before its first post is confirmed still gets its ending', async () => {
    slack.faults['chat.postMessage'] = ['lose-reply'];
    await hosted.see(`${OPEN} ${RECOVER}`);
    await delivered(2);
    expect(await slack.threads()).toMatchObject([
      { text: expect.stringMatching(/^Resolved/), replies: [expect.any(String)] },
    ]);
  });

  test('when events come out of order, the old incident still ends before the new one opens', async () => {
    await hosted.see(OPEN);
    await hosted.pause();
    await hosted.start().see(`${RECOVER} crashing@1400 crashing@1500`);
    await hosted.pause();
    await sweep(hosted.start({ receivers: { chat: slack.receiver } }).host, 'lab', {
      repeat: true,
      time: make.iso(),
    });
    await hosted.host.bus.idle();
    expect((await slack.threads()).map(({ text }) => text.split(' ')[0])).toEqual(['Resolved:', 'db/pg']);
  });

  test('the end is still heard after someone deleted the message', async () => {
    await hosted.see(OPEN);
    await slack.call('chat.delete', { ts: (await slack.threads())[0].ts });
    await hosted.see(RECOVER);
    expect(await slack.threads()).toMatchObject([{ text: expect.stringMatching(/^Resolved/) }]);
  });
});

describe('with an incoming webhook', () => {
  test('the opening, a new cause and the end are one message each', async () => {
    await hosted.start({ receivers: { hook } }).see(`${OPEN} crashing@20 oom@30 ${RECOVER}`);
    expect(webhook.texts().map((text) => text.split(' (lab)')[0])).toEqual([
      'db/pg is down: CrashLoop',
      'db/pg is down: OutOfMemory',
      'Resolved: db/pg has recovered',
    ]);
  });

  test('a recovery that must be retried is not overtaken by the relapse', async () => {
    await hosted.start({ receivers: { hook } }).see(OPEN);
    webhook.faults.push({ status: 429, headers: { 'retry-after': '1' } });
    await hosted.see(`${RECOVER} crashing@1400 crashing@1500`);
    await delivered(3);
    expect(webhook.texts().map((text) => text.split(' ')[0])).toEqual(['db/pg', 'Resolved:', 'db/pg']);
  });

  test('a refusal is audited without the URL, delays no other receiver, and is retried after a restart', async () => {
    const settings = { receivers: { hook, chat: slack.receiver } };
    webhook.faults.push({ status: 410, body: 'channel_is_archived' });
    await hosted.start(settings).see(OPEN);
    expect(await slack.threads()).toHaveLength(1);
    const failed = await hosted.records('receiver.broken');
    expect(failed).toMatchObject([
      { reason: expect.stringMatching(/^hook needs a person: Slack answered 410 channel_is_archived\./) },
    ]);

    await hosted.pause();
    await clearRetryDelay(hosted.start(settings).host.store, 'lab', 'hook');
    await hosted.host.fireTimers(Date.now() + 60_000);
    await delivered(2);
    expect(webhook.messages).toHaveLength(1);
  });

  test('a receiver that is added later hears of what is still open, and the others do not hear it twice', async () => {
    await hosted.start({ receivers: { chat: slack.receiver } }).see(OPEN);
    await hosted.pause();
    await sweep(hosted.start({ receivers: { hook, chat: slack.receiver } }).host, 'lab', {
      repeat: true,
      time: make.iso(),
    });
    await hosted.host.bus.idle();
    expect([webhook.messages.length, (await slack.threads()).length]).toEqual([1, 1]);
  });

  test('mentions and links from a cluster stay text', async () => {
    const hostile = '<!channel> @here <https://example.com|click> ```';
    const world = World.bootstrapping({ imageName: hostile });
    world.attempt(make.waiting('initdb', 'InvalidImageName', `invalid reference ${hostile}`));
    await hosted
      .start({ receivers: { hook }, incidents: { settle: 0 } })
      .publisher.observed({ snapshot: world.snapshot() });
    await hosted.host.bus.idle();

    const [message] = webhook.messages;
    expect(message.text).toContain('&lt;!channel&gt;');
    expect(message.text).not.toMatch(/[<>]/);
    expect(message).toMatchObject({ parse: 'none', mrkdwn: false, unfurl_links: false });
    expect(JSON.stringify(message.blocks)).toContain('<!channel>');
    expect(JSON.stringify(message.blocks)).not.toContain('mrkdwn');
  });
});

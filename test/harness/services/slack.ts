// Slack stand-ins: an incoming webhook, and the `emulate` Web API. Both enforce Block Kit's limits.
import assert from 'node:assert';
import { freePorts } from '../support/wait.ts';
import { APP_TOKEN, startSockets } from './clicks.ts';
import { atMost, nodesOf, relay, startFront } from './front.ts';
import { spec } from './specs.ts';

const ARGUMENTS = spec('slack/arguments.json');
/** Newer than the published specification. */
const NEWER = ['metadata', 'include_all_metadata'];

function checkMessage({ text, blocks }) {
  atMost(4000, 'text', text);
  atMost(50, 'blocks', blocks);
  const texts = nodesOf(blocks).flatMap((node) => (typeof node.text === 'string' ? node.text : []));
  assert(text && texts.every(Boolean), 'a text is empty');
  atMost(13_000, 'the text of all blocks', texts.join(''));
  for (const block of blocks) {
    atMost(block.type === 'header' ? 150 : 3000, block.type, block.text?.text);
    if (block.type !== 'rich_text')
      atMost(10, `the parts of a ${block.type}`, block.fields ?? block.elements);
    if (block.type === 'actions') checkButtons(block.elements);
    for (const field of block.fields ?? []) atMost(2000, 'a field', field.text);
  }
}

function checkButtons(buttons) {
  assert.equal(new Set(buttons.map(({ action_id: id }) => id)).size, buttons.length, 'an action_id repeats');
  for (const { text, value } of buttons) {
    atMost(75, "a button's label", text.text);
    atMost(2000, "a button's value", value);
  }
}

function checkCall(method, given) {
  for (const name of Object.keys(given))
    assert(name in ARGUMENTS[method] || NEWER.includes(name), `unknown argument ${name}`);
  for (const [name, { required }] of Object.entries(ARGUMENTS[method]))
    assert(!required || given[name], `${name} is missing`);
  if (given.blocks) checkMessage({ ...given, blocks: JSON.parse(given.blocks) });
  if (given.metadata) assert.match(JSON.parse(given.metadata).event_type, /^[\w-]+$/);
}

/** Push onto `faults` to spoil the next requests. */
export async function startWebhook(onMessage = () => undefined) {
  const [messages, faults] = [[], []];
  const front = await startFront(({ body }) => {
    checkMessage(body);
    messages.push(body);
    onMessage(body);
    return { body: 'ok' };
  });
  return Object.assign(front, {
    url: `${front.url}/services/T0/B0/s3cr3t`,
    spoil: () => faults.shift(),
    receiver: { type: 'slack', webhookUrl: 'env:TEST_WEBHOOK' },
    env: { TEST_WEBHOOK: `${front.url}/services/T0/B0/s3cr3t` },
    messages,
    faults,
    texts: () => messages.map((message) => message.text),
  });
}

const TOKEN = 'xoxb-s3cr3t';
/** The emulator allows a token 5,000 calls, which a test that polls on a slow machine would take from pgwhy. */
const OWN_TOKENS = Array.from({ length: 50 }, (_, index) => `xoxb-test-${index}`);

/** `faults` maps a method to what happens to its next calls. */
export async function startSlack() {
  const { createEmulator } = await import('emulate');
  const [port] = await freePorts(1);
  const seed = {
    tokens: Object.fromEntries([TOKEN, ...OWN_TOKENS].map((token) => [token, { login: 'U000000001' }])),
  };
  const emulator = await createEmulator({ service: 'slack', port, seed });
  const base = `http://127.0.0.1:${port}`;
  let calls = 0;
  async function call(method, body) {
    const token = OWN_TOKENS[calls++ % OWN_TOKENS.length];
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    return (
      await fetch(`${base}/api/${method}`, { method: 'POST', headers, body: JSON.stringify(body) })
    ).json();
  }
  const { id: channel } = (await call('conversations.create', { name: 'databases' })).channel;

  const faults = {};
  const methodOf = ({ path }) => path.split('/').at(-1);
  const [sockets, replies] = [await startSockets(), []];
  const front = await startFront((request) => {
    if (request.path === '/reply') return replies.push(request.body.text) && {};
    if (methodOf(request) === 'apps.connections.open') {
      const isKnown = request.headers.authorization === `Bearer ${APP_TOKEN}`;
      return { body: isKnown ? { ok: true, url: sockets.url } : { ok: false, error: 'invalid_auth' } };
    }
    request.body = Object.fromEntries(new URLSearchParams(request.raw));
    checkCall(methodOf(request), request.body);
    return relay(base, request);
  });
  const { stop } = front;

  return Object.assign(front, {
    receiver: { type: 'slack', token: 'env:SLACK_BOT_TOKEN', channel, apiUrl: `${front.url}/api/` },
    env: { SLACK_BOT_TOKEN: TOKEN },
    sockets,
    /** A click's `response_url`, and what was sent there. */
    replyTo: `${front.url}/reply`,
    replies,
    addChannel: async (name) => (await call('conversations.create', { name })).channel.id,
    faults,
    spoil: (request) => faults[methodOf(request)]?.shift(),
    call: (method, body) => call(method, { channel, ...body }),
    /** Oldest first, each with the texts of its replies. */
    async threads(where = channel) {
      const { messages } = await call('conversations.history', { channel: where, limit: 999 });
      const roots = messages.filter(({ ts, thread_ts: parent }) => !parent || parent === ts).toReversed();
      return Promise.all(
        roots.map(async (root) => {
          const thread = await call('conversations.replies', { channel: where, ts: root.ts });
          const replies = thread.messages.filter(({ ts }) => ts !== root.ts);
          return { ...root, replies: replies.map((reply) => reply.text) };
        }),
      );
    },
    async stop() {
      stop();
      sockets.stop();
      await emulator.close();
    },
  });
}

// Slack stand-ins: an incoming webhook, and the `emulate` Web API behind a proxy that can misbehave.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { freePorts, listen } from './wait.ts';

/** Push onto `faults` to spoil the next requests: `{ status, body, headers }`. */
export async function startWebhook(onMessage = () => undefined) {
  const [messages, faults] = [[], []];
  const server = createServer(async (request, response) => {
    const message = JSON.parse(await text(request));
    const fault = faults.shift();
    if (!fault) {
      messages.push(message);
      onMessage(message);
    }
    response.writeHead(fault?.status ?? 200, fault?.headers).end(fault?.body ?? 'ok');
  });
  return {
    url: `http://127.0.0.1:${await listen(server)}/services/T0/B0/s3cr3t`,
    messages,
    faults,
    texts: () => messages.map((message) => message.text),
    stop: () => server.close().closeAllConnections(),
  };
}

const TOKEN = 'xoxb-test-token';

/**
 * `faults` maps a method to what happens to its next calls: `'lose-reply'` and `'hang'` after Slack has acted, or
 * `{ status, body, headers }` in place of acting.
 */
export async function startSlack() {
  const { createEmulator } = await import('emulate');
  const [port] = await freePorts(1);
  const emulator = await createEmulator({
    service: 'slack',
    port,
    seed: { tokens: { [TOKEN]: { login: 'U000000001' } } },
  });
  const call = async (method, body, type = 'application/json') => {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': type };
    const payload = typeof body === 'string' ? body : JSON.stringify(body);
    return (
      await fetch(`http://127.0.0.1:${port}/api/${method}`, { method: 'POST', headers, body: payload })
    ).json();
  };
  const channel = (await call('conversations.create', { name: 'databases' })).channel.id;

  const faults = {};
  const proxy = createServer(async (request, response) => {
    const method = request.url.split('/').at(-1);
    const fault = faults[method]?.shift();
    const json = { 'content-type': 'application/json' };
    if (typeof fault === 'object')
      return response
        .writeHead(fault.status ?? 200, { ...json, ...fault.headers })
        .end(JSON.stringify(fault.body ?? {}));
    const answer = await call(method, await text(request), request.headers['content-type']);
    if (fault === 'lose-reply') response.destroy();
    else if (fault !== 'hang') response.writeHead(200, json).end(JSON.stringify(answer));
  });

  return {
    receiver: {
      type: 'slack',
      token: 'env:SLACK_BOT_TOKEN',
      channel,
      apiUrl: `http://127.0.0.1:${await listen(proxy)}/api/`,
    },
    env: { SLACK_BOT_TOKEN: TOKEN },
    faults,
    call: (method, body) => call(method, { channel, ...body }),
    /** Oldest first, each with the texts of its replies. */
    async threads() {
      const { messages } = await call('conversations.history', { channel });
      const roots = messages.filter(({ ts, thread_ts: parent }) => !parent || parent === ts).toReversed();
      return Promise.all(
        roots.map(async (root) => {
          const thread = await call('conversations.replies', { channel, ts: root.ts });
          return {
            ...root,
            replies: thread.messages.filter(({ ts }) => ts !== root.ts).map((reply) => reply.text),
          };
        }),
      );
    },
    async stop() {
      proxy.close().closeAllConnections();
      await emulator.close();
    },
  };
}

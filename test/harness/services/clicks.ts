// Slack's side of a click: over a Socket Mode connection, or as a signed request.
import { createHmac, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';
import { listen, sleep } from '../support/wait.ts';
import { nodesOf } from './front.ts';

export const APP_TOKEN = 'xapp-s3cr3t';
export const SIGNING_SECRET = 'signing-s3cr3t';
export const ANA = { id: 'U0ANA', username: 'ana' };
/** How long Slack waits for an answer. */
const PATIENCE = 3000;

export const buttonsOf = (message) => nodesOf(message.blocks).filter(({ type }) => type === 'button');
export const labelsOf = (message) => buttonsOf(message).map(({ text }) => text.text);

let clicks = 0;

/** What Slack sends when `user` clicks the button whose label begins with `label`. */
export function clickOn(message, label, { user = ANA, at = Date.now(), replyTo } = {}) {
  const button = buttonsOf(message).find(({ text }) => text.text.startsWith(label));
  if (!button) throw new Error(`there is no button ${label}, only ${labelsOf(message).join(', ')}`);
  const action_ts = `${Math.floor(at / 1000)}.${String(++clicks).padStart(6, '0')}`;
  return { type: 'block_actions', user, message, response_url: replyTo, actions: [{ ...button, action_ts }] };
}

/** The event that a function's URL makes of Slack's request. */
export function signed(payload, { secret = SIGNING_SECRET, at = Date.now() } = {}) {
  const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
  const sentAt = String(Math.floor(at / 1000));
  const signature = createHmac('sha256', secret).update(`v0:${sentAt}:${body}`).digest('hex');
  return {
    headers: { 'x-slack-request-timestamp': sentAt, 'x-slack-signature': `v0=${signature}` },
    body: Buffer.from(body).toString('base64'),
    isBase64Encoded: true,
  };
}

export async function startSockets() {
  const server = createServer();
  const sockets = new WebSocketServer({ server });
  const waiting = new Map();
  sockets.on('connection', (socket) => {
    socket.on('error', () => undefined);
    socket.on('message', (text) => waiting.get(JSON.parse(text).envelope_id)?.(true));
    socket.send(JSON.stringify({ type: 'hello' }));
  });
  const cut = () => sockets.clients.forEach((socket) => socket.terminate());
  return {
    url: `ws://127.0.0.1:${await listen(server)}/`,
    count: () => sockets.clients.size,
    cut,
    /** Whether it was answered in time. */
    async send(payload) {
      const [socket, envelope_id] = [[...sockets.clients].at(-1), randomUUID()];
      if (!socket) return false;
      const answered = new Promise((resolve) => waiting.set(envelope_id, resolve));
      socket.send(JSON.stringify({ type: 'interactive', envelope_id, payload }));
      return Promise.race([answered, sleep(PATIENCE, false, { ref: false })]);
    },
    stop() {
      cut();
      server.close();
    },
  };
}

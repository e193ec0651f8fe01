// What every stand-in service shares: it records requests, can spoil them, and keeps a list of broken rules.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../support/wait.ts';

/**
 * `answer` turns a request into `{ status, body }`, and throws if it breaks a rule of the service. `spoil` may return
 * `'lose-reply'`, `'hang'` or `'fail-after'` for after the service has acted, or in place of acting `'stall'`
 * or an answer to give.
 */
export async function startFront(answer) {
  const front = { requests: [], complaints: [], spoil: () => undefined };
  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams: query } = new URL(incoming.url, 'http://127.0.0.1');
    const { method, url, headers } = incoming;
    const request = { method, url, path, query, headers, raw: await text(incoming) };
    if (/json/.test(headers['content-type'])) request.body = JSON.parse(request.raw);
    const fault = front.spoil(request, front.requests.push(request) - 1);
    request.isClosed = false;
    response.on('close', () => (request.isClosed = true));
    if (fault === 'stall') return;
    let result = fault;
    try {
      if (typeof fault !== 'object') result = await answer(request);
    } catch (error) {
      front.complaints.push(`${method} ${path}: ${error.message}`);
      result = { status: 400 };
    }
    if (fault === 'lose-reply') return response.destroy();
    if (fault === 'hang') return;
    const { status = 200, body = {}, headers: extra } = fault === 'fail-after' ? { status: 500 } : result;
    response
      .writeHead(status, { 'content-type': 'application/json', ...extra })
      .end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  return Object.assign(front, {
    url: `http://127.0.0.1:${await listen(server)}`,
    stop: () => server.close().closeAllConnections(),
  });
}

export async function relay(base, { method, url, headers: { authorization, 'content-type': type }, raw }) {
  const headers = { ...(authorization && { authorization }), ...(type && { 'content-type': type }) };
  const response = await fetch(base + url, { method, headers, body: raw || undefined });
  return { status: response.status, body: await response.text() };
}

export function atMost(limit, what, value = '') {
  if (value.length > limit) throw new Error(`${what} is ${value.length} long, and may be ${limit}`);
}

/** Every object in a payload, however deep. */
export function nodesOf(value) {
  return value && typeof value === 'object' ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
}

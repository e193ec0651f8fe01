// The ways a watch fails, against a scripted HTTP server.
import { createServer } from 'node:http';
import { listAndWatch } from '../../forwarder/watch.ts';
import { PODS } from '../../shared/platform/kube/sources.ts';
import { clientFor } from '../harness/support/scripted.ts';

const pod = (uid, resourceVersion?) => ({ metadata: { uid, resourceVersion } });
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
const page =
  (metadata, ...uids) =>
  (response) =>
    response.end(JSON.stringify({ metadata, items: uids.map((uid) => pod(uid)) }));
const list = (resourceVersion, ...uids) => page({ resourceVersion }, ...uids);
const status =
  (code, body = '{}', headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end(body);
const stream =
  (text, then = (response) => response.end()) =>
  (response) =>
    response.write(text, () => setTimeout(then, 50, response));

/** Answers requests from the script in turn, and returns what was asked and what the listener heard. */
async function play(...script) {
  const [asked, heard] = [[], []];
  const stop = new AbortController();
  const server = createServer((request, response) => {
    const query = new URL(request.url, 'http://127.0.0.1').searchParams;
    asked.push(
      query.has('watch') ? `watch@${query.get('resourceVersion')}` : `list${query.get('continue') ?? ''}`,
    );
    if (script.length > 0) script.shift()(response);
    else stop.abort();
  });
  const { client, close } = await clientFor(server, { timeouts: { request: 1500, watch: 500 } });

  const listener = {
    put: ({ metadata }) => heard.push(`+${metadata.uid}`),
    remove: (uid) => heard.push(`-${uid}`),
    listed: (uids) => heard.push(`[${[...uids]}]`),
    failed: () => heard.push('failed'),
    listing() {},
    watching() {},
  };
  await listAndWatch(client, { resource: PODS }, listener, stop.signal);
  close();
  return { asked: asked.join(' '), heard: heard.join(' '), client };
}

test('a list is followed page by page, and the watch resumes from the last bookmark', async () => {
  const events =
    line('ADDED', pod('c', '11')) + line('DELETED', pod('a', '12')) + line('BOOKMARK', pod('', '20'));
  expect(await play(page({ continue: '2' }, 'a'), list('10', 'b'), stream(events))).toMatchObject({
    asked: 'list list2 watch@10 watch@20',
    heard: '+a +b [a,b] +c -a',
  });
});

test('a line that is split across chunks, even inside a character, is read whole', async () => {
  const bytes = Buffer.from(line('ADDED', pod('é', '11')));
  const cut = bytes.indexOf('é') + 1;
  expect(
    (
      await play(
        list('10'),
        stream(bytes.subarray(0, cut), (response) => response.end(bytes.subarray(cut))),
      )
    ).heard,
  ).toBe('[] +é');
});

test.each([
  ['as a status', status(410)],
  ['inside the stream', stream(line('ERROR', { code: 410 }))],
])('a 410 %s leads to a new list, and is no failure', async (_, expired) => {
  expect(await play(list('10', 'a'), expired, list('30', 'b'))).toMatchObject({
    asked: 'list watch@10 list watch@30',
    heard: '+a [a] +b [b]',
  });
});

test('an expired page token starts the list again, and the partial list deletes nothing', async () => {
  expect((await play(page({ continue: '2' }, 'a'), status(410), list('10', 'b'))).heard).toBe('+a +b [b]');
});

test('a 429 with a plain-text body is waited out without listing again', async () => {
  const throttled = status(429, 'Too many requests, please try again later.', { 'retry-after': '1' });
  expect((await play(throttled, list('10'), throttled)).asked).toBe('list list watch@10 watch@10');
});

test('a reset in the middle of a line resumes after the last whole one', async () => {
  const cut = stream(line('ADDED', pod('a', '11')) + line('ADDED', pod('b', '12')).slice(0, 20), (response) =>
    response.destroy(),
  );
  expect(await play(list('10'), cut)).toMatchObject({
    asked: 'list watch@10 watch@11',
    heard: '[] +a failed',
  });
});

test('a half-open watch is given up on', async () => {
  expect(await play(list('10'), (response) => response.flushHeaders())).toMatchObject({
    asked: 'list watch@10 watch@10',
    heard: '[] failed',
  });
});

test('a list that never answers is given up on', async () => {
  expect((await play(() => undefined, list('10', 'a'))).heard).toBe('failed +a [a]');
});

test.each([
  ['a login page', status(200, '<html>')],
  ['JSON that is no list', status(200, '{}')],
  ['a 500', status(500)],
  ['a 403', status(403)],
])('%s is a failure, not an empty list', async (_, answer) => {
  expect((await play(answer, list('10', 'a'))).heard).toBe('failed +a [a]');
});

test("the clock follows the API server's", async () => {
  const ahead = (response) =>
    list('10')(response.setHeader('date', new Date(Date.now() + 7_200_000).toUTCString()));
  expect(Math.round(((await play(ahead)).client.now() - Date.now()) / 3_600_000)).toBe(2);
});

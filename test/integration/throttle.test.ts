import { createServer } from 'node:http';
import { Repair } from '../../forwarder/repair.ts';
import { PODS } from '../../shared/platform/kube/sources.ts';
import { clientFor } from '../harness/support/scripted.ts';

test('when the rate binds, what keeps pgwhy safe goes first, then databases that are down, and writes before reads', async () => {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url.split('/').at(-1));
    response.end('{}');
  });
  const { client, close } = await clientFor(server, { requestsPerSecond: 1 });
  const pod = (name) => ({ resource: PODS, namespace: 'db', name });
  await Promise.all([
    client.get(pod('first')),
    client.at('later').get(pod('later')),
    client.get(pod('normal')),
    client.at('down').get(pod('read')),
    client.at('down').jsonPatch(pod('write'), []),
    client.at('vital').get(pod('vital')),
  ]);
  close();
  expect(asked).toEqual(['first', 'vital', 'write', 'read', 'normal', 'later']);
});

test('conditions that stay wrong are asked for ever less often, and at once again after they were right', () => {
  const repair = new Repair();
  const asked = [0];
  const pass = (from, to, doMatch) => {
    for (let second = from; second < to; second++)
      if (repair.isDue(doMatch, asked.at(-1) * 1000, second * 1000)) asked.push(second);
  };
  pass(0, 200, false);
  pass(200, 210, true);
  pass(210, 212, false);
  expect(asked).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183, 210]);
});

describe('requests that are never answered', () => {
  const NEVER = 600_000;
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const pod = (namespace, name) => ({ resource: PODS, namespace, name });
  const log = (client, namespace, name, node?) =>
    (node ? client.about({ node }) : client).getLog({ ...pod(namespace, name), subresource: 'log' }, NEVER);

  /** Resolves, once `ask` has its answer, with how many of the others were sent before it. */
  async function sentBefore(hang, ask, options?) {
    let [sent, before] = [0, undefined];
    const server = createServer((request, response) => {
      if (request.url.includes('/hangs')) return void sent++;
      before = sent;
      response.end('{}');
    });
    const timeouts = { request: NEVER, watch: NEVER };
    const { client, close } = await clientFor(server, { timeouts, ...options });
    void Promise.allSettled(hang(client.at('down')));
    await ask(client.at('later'));
    close();
    return before;
  }

  test.each([
    ['in one namespace', () => ['stuck', 'hangs'], ['other', 'pg']],
    ['in one namespace, on many nodes', (n) => ['stuck', 'hangs', `node-${n}`], ['other', 'pg', 'node-0']],
    ['on one node, in many namespaces', (n) => [`team-${n}`, 'hangs', 'dead'], ['team-0', 'pg', 'alive']],
    ['on one node of the same namespace', () => ['team', 'hangs', 'dead'], ['team', 'pg', 'alive']],
  ])('300 for logs %s let a less urgent log go ahead', async (_, hanging, readable) => {
    const hang = (client) => times(300, (index) => log(client, ...hanging(index)));
    expect(await sentBefore(hang, (client) => log(client, ...readable))).toBeLessThanOrEqual(16);
  });

  test('for logs hold no place that another log of the same namespace and node needs', async () => {
    const hang = (client) => times(20, () => log(client, 'team', 'hangs', 'node'));
    expect(await sentBefore(hang, (client) => log(client, 'team', 'pg', 'node'))).toBeLessThanOrEqual(20);
  });

  test('of one namespace leave places for another', async () => {
    const hang = (client) => times(300, () => client.jsonPatch(pod('stuck', 'hangs'), []));
    expect(await sentBefore(hang, (client) => client.get(pod('other', 'pg')))).toBeLessThanOrEqual(12);
  });
});

test("one namespace's urgent backlog does not use up the rate", async () => {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url.split('/').at(-3));
    response.end('{}');
  });
  const { client, close } = await clientFor(server, { requestsPerSecond: 10 });
  const get = (urgency, namespace) => client.at(urgency).get({ resource: PODS, namespace, name: 'pg' });
  await Promise.all([...Array.from({ length: 20 }, () => get('down', 'busy')), get('later', 'quiet')]);
  close();
  expect(asked.indexOf('quiet')).toBeLessThan(10);
});

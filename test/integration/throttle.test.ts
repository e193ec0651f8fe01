import { createServer } from 'node:http';
import { Repair } from '../../forwarder/repair.ts';
import { PODS } from '../../shared/kube/sources.ts';
import { clientFor } from '../support/scripted.ts';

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

// What the watches tell the forwarder, against a scripted HTTP server.
import { createServer } from 'node:http';
import { Watches } from '../../forwarder/watches.ts';
import { PODS } from '../../shared/platform/kube/sources.ts';
import { clientFor } from '../harness/support/scripted.ts';

/** Answers with these statuses in turn, and returns the number of the request after which each change was told. */
async function changesOn(slot, ...statuses) {
  const [changes, stop] = [[], new AbortController()];
  let asked = 0;
  const server = createServer((_, response) => {
    if (asked < statuses.length) response.writeHead(statuses[asked++]).end('{}');
    else stop.abort();
  });
  const { client, close } = await clientFor(server);
  await new Watches({
    client,
    catalog: { retain() {} },
    sources: [{ slot, target: { resource: PODS } }],
    logger: { warn() {} },
    onChange: () => changes.push(asked),
    onListed() {},
  }).run(stop.signal);
  close();
  return changes;
}

test.each([
  ['an operator that is not installed', 'resource', 404],
  ['a kind that was never allowed', 'nodes', 403],
])('%s is a change once, however often it is asked for', async (_, slot, status) => {
  expect(await changesOn(slot, status, status, status)).toEqual([1]);
});

test('each turn between missing and failing is a change', async () => {
  expect(await changesOn('resource', 404, 500, 404)).toEqual([1, 2, 3]);
});

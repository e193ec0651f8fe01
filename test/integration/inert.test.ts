// Text from a cluster stays text in every receiver.
import MarkdownIt from 'markdown-it';
import { nodesOf } from '../harness/services/front.ts';
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startHook, startPagerDuty, startTeams } from '../harness/services/sinks.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const use = useServices();
const HOSTILE =
  '<!channel> @here @evil [~evil] <https://evil.example|a> [b](https://evil.example) ` ``` {noformat} evil \u001b[2J\u202e';

/** It opens on an Event and changes on a container's state, both of them hostile. */
async function tell(service) {
  const pipeline = new Pipeline({
    receivers: { it: service.receiver },
    routes: [{ to: 'it' }],
    incidents: { settle: 0 },
  });
  const refused = World.bootstrapping();
  refused.refuse(`admission webhook "policy.example.com" denied the request: ${HOSTILE.repeat(6)}`);
  const unpulled = World.bootstrapping({ imageName: HOSTILE });
  unpulled.attempt(make.waiting('initdb', 'InvalidImageName', HOSTILE, ago(5)));
  for (const [second, world] of [refused, unpulled].entries()) {
    await pipeline.publisher.observed({ snapshot: world.snapshot({ at: NOW + second * 1000 }) });
    await pipeline.runUntil(second);
  }
  const bodies = service.requests
    .filter(({ body }) => JSON.stringify(body)?.includes('evil'))
    .map(({ body }) => body);
  expect(bodies.length).toBeGreaterThanOrEqual(2);
  expect(JSON.stringify(bodies)).not.toMatch(/u001b|\u202e/);
  return bodies;
}

const holders = (payload) =>
  nodesOf(payload).filter((node) =>
    Object.values(node).some((value) => typeof value === 'string' && value.includes('evil')),
  );
const typesOf = (nodes) => [...new Set(nodes.map(({ type }) => type))].sort();

test('Slack gets it as plain or preformatted text, and escaped in the notification', async () => {
  for (const { text, blocks, parse } of await tell(await use(startSlack))) {
    expect(text).not.toMatch(/[<>]/);
    expect(parse).toBe('none');
    expect(['plain_text', 'text']).toEqual(expect.arrayContaining(typesOf(holders(JSON.parse(blocks)))));
  }
});

test('GitHub gets it only inside code', async () => {
  for (const { title = '', body } of await tell(await use(startGithub))) {
    const html = new MarkdownIt({ html: true, linkify: true }).render(body);
    expect(title + html.replace(/<code[^>]*>.*?<\/code>/gs, '')).not.toMatch(/evil|@|channel/);
  }
});

test('Jira Cloud gets it in text nodes without marks', async () => {
  const nodes = holders(await tell(await use(startJira, 'cloud')));
  expect([typesOf(nodes), nodes.filter(({ marks }) => marks)]).toEqual([['text'], []]);
});

test('Jira Data Center gets it only inside noformat, which it cannot close', async () => {
  for (const { fields, body = fields.description } of await tell(await use(startJira, 'datacenter')))
    expect(body.replace(/\{noformat\}.*?\{noformat\}/gs, '')).not.toMatch(/evil|noformat/);
});

test('Teams gets it in text runs, which render no Markdown', async () => {
  expect(typesOf(holders(await tell(await use(startTeams))))).toEqual(['TextRun']);
});

test.each([
  ['PagerDuty', startPagerDuty],
  ['a webhook', startHook],
])('%s gets no link from it', async (_, start) => {
  for (const { data, links = data.links } of await tell(await use(start))) expect(links).toEqual([]);
});

// One Slack receiver for many teams, and a configuration checked without a cluster.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { audienceOf } from '../../shared/notify/audience.ts';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { startSlack } from '../harness/services/slack.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { named } from '../harness/support/hosted.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';

const of =
  (team, name = 'pg', channel?) =>
  (snapshot) => {
    named(team, name)(snapshot);
    const annotations = channel ? { 'pgwhy.io/slack-channel': channel } : {};
    snapshot.namespaces = [{ metadata: { name: team, uid: team, labels: { team }, annotations } }];
  };

describe('routes to channels', () => {
  let slack, pay, data;
  beforeEach(async () => {
    slack = await use(startSlack);
    [pay, data] = [await slack.addChannel('pay'), await slack.addChannel('data')];
  });
  const start = (routes, more = {}) => new Pipeline({ receivers: { chat: slack.receiver }, routes, ...more });
  const team = (name, channel) => ({ match: { namespaceLabels: { team: name } }, to: 'chat', channel });
  const heard = async (channel?) =>
    (await slack.threads(channel)).map(({ text }) => text.split(/[:(] ?[A-Z]/)[0]);

  test('each team hears of its own, and the fallback of the rest', async () => {
    const pipeline = start([team('pay', pay), team('data', data), { fallback: true, to: 'chat' }]);
    for (const name of ['pay', 'data', 'stray']) await pipeline.see(OPEN, of(name));
    expect([await heard(pay), await heard(data), await heard()]).toEqual([
      ['pay/pg is down'],
      ['data/pg is down'],
      ['stray/pg is down'],
    ]);
  });

  test('two routes give two threads, each with its reminder and its end, though one route has gone', async () => {
    const pipeline = start([team('pay', pay), { to: 'chat', channel: data }], {
      incidents: { remindEvery: '5m' },
    });
    await pipeline.see(`${OPEN} wait@320`, of('pay'));
    pipeline.start({ ...pipeline.settings, routes: [team('pay', pay)] });
    await pipeline.see('fine@330 fine@400', of('pay'));
    const replies = [expect.stringContaining('still down'), expect.stringContaining('has recovered')];
    for (const channel of [pay, data]) expect(await slack.threads(channel)).toMatchObject([{ replies }]);
    expect(await heard()).toEqual([]);
  });

  test("one team's storm is a digest in its channel, and delays no other team", async () => {
    const pipeline = start([team('pay', pay), team('data', data)], {
      incidents: { storm: { threshold: 1 } },
    });
    for (const name of ['a', 'b', 'c']) await pipeline.see(OPEN, of('pay', name));
    await pipeline.see(`${OPEN} wait@60`, of('data'));
    expect(await heard(pay)).toEqual(['pay/a is down', expect.stringContaining('Storm: 2 more databases')]);
    expect(await heard(data)).toEqual(['data/pg is down']);
  });

  test('a namespace may choose only among the allowed channels', async () => {
    const pipeline = start([{ to: 'chat', allowedChannels: [pay] }]);
    await pipeline.see(OPEN, of('pay', 'pg', pay));
    await pipeline.see(OPEN, of('data', 'pg', data));
    expect([await heard(pay), await heard(data), await heard()]).toEqual([
      ['pay/pg is down'],
      [],
      ['data/pg is down'],
    ]);
    expect(await pipeline.records('route.')).toMatchObject([{ reason: expect.stringContaining(data) }]);
  });

  test("what a channel refuses goes to the receiver's own, once, although the reply is lost", async () => {
    const pipeline = start([team('pay', 'C0GONE')]);
    slack.faults['chat.postMessage'] = [undefined, 'lose-reply'];
    await pipeline.see(`${OPEN} fine@60 fine@130`, of('pay'));
    expect(await slack.threads()).toMatchObject([{ replies: [expect.stringContaining('has recovered')] }]);
    expect(await pipeline.records('receiver.')).toEqual([]);
  });

  test("trouble with the receiver's own channel holds up no team", async () => {
    const receivers = { chat: { ...slack.receiver, channel: 'C0GONE' } };
    const pipeline = start([team('pay', pay), { fallback: true, to: 'chat' }], { receivers });
    await pipeline.see(OPEN, of('stray'));
    await pipeline.see(OPEN, of('pay'));
    expect(await heard(pay)).toEqual(['pay/pg is down']);
    expect(await pipeline.records('receiver.')).toMatchObject([{ action: 'receiver.broken' }]);
  });

  test('labels that cannot be read lose no alert', async () => {
    const pipeline = start([team('pay', pay), { fallback: true, to: 'chat' }]);
    await pipeline.see(OPEN, (snapshot) => (snapshot.namespaces = []));
    expect([await heard(pay), await heard()]).toEqual([['db/pg is down'], ['db/pg is down']]);
  });
});

const EXAMPLE = join(ROOT, 'examples/teams.yaml');

test.each([
  [{ team: 'payments' }, undefined, ['C0PAYMENTS']],
  [{ team: 'payments', tier: 'production' }, undefined, ['C0PAYMENTS', 'pager Down', 'C0PLATFORM Down']],
  [{ team: 'data-ml' }, 'C0DATAML', ['C0DATAML']],
  [{ team: 'data-ml' }, 'C0PAYMENTS', ['C0DATA']],
  [{}, undefined, ['C0PLATFORM']],
])(
  'in the worked example, a namespace with %j that asks for %s is heard by %j',
  (labels, channel, expected) => {
    const { listeners, unheardWhen } = audienceOf(parseConfig(readFileSync(EXAMPLE, 'utf8'), EXAMPLE), {
      site: 'prod-eu',
      database: { operator: 'cnpg', namespace: 'db', name: 'pg', uid: '1' },
      tags: { labels: {}, namespace: { labels, channel } },
      now: NOW,
    });
    const when = ({ health }) => (health.length < 3 ? ` ${health.join()}` : '');
    expect(listeners.map((each) => (each.channel ?? each.receiver) + when(each))).toEqual(expected);
    expect(unheardWhen).toEqual([]);
  },
);

describe('doctor --offline', () => {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-config-'));
  afterAll(() => rmSync(dir, { recursive: true }));
  const CHAT = 'type: slack, token: env:T, channel: C01';

  test('passes the worked example with no cluster and no secret', async () => {
    expect(await pgwhy(['doctor', '--offline', '--config', EXAMPLE])).toMatchObject({ code: 0, stderr: '' });
  });

  test.each([
    [
      `receivers: { a: { ${CHAT} } }\nroutes: [{ to: a, channel: '#pay' }]`,
      2,
      "routes.0.channel: expected a Slack channel's ID",
    ],
    [
      `receivers: { a: { type: teams, webhookUrl: env:T } }\nroutes: [{ to: a, channel: C02 }]`,
      2,
      'only a Slack receiver',
    ],
    [`receivers: { a: { ${CHAT}, buttons: { appToken: env:A } } }`, 2, 'expected anyone, or the member IDs'],
    [
      `receivers: { a: { ${CHAT}, buttons: { signingSecret: env:S, allow: anyone } } }`,
      1,
      'needs buttons.appToken',
    ],
    [`receivers: { a: { ${CHAT} } }\nsites: { lab: { access: agent } }`, 1, 'a Lambda cannot read env:T'],
    [
      `receivers: { a: { ${CHAT} } }\nroutes: [{ to: a }, { to: a, fallback: true }]`,
      0,
      'routes.1 never applies',
    ],
    [`receivers: { a: { ${CHAT} } }\nroutes: [{ to: a, match: { name: pg } }]`, 0, 'add one with fallback'],
  ])('%j exits %i', async (text, expected, words) => {
    writeFileSync(join(dir, 'pgwhy.yaml'), text);
    const { code, stdout, stderr } = await pgwhy([
      'doctor',
      '--offline',
      '--config',
      join(dir, 'pgwhy.yaml'),
    ]);
    expect([code, stdout + stderr]).toEqual([expected, expect.stringContaining(words)]);
  });
});

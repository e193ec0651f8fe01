// Events on the bus → the built classify and audit functions → `incidents` and `report`, with a site's own rights.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { siteEventPublisher } from '../../forwarder/publisher.ts';
import { Stack } from '../harness/aws/stack.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { TOOLS_MISSING, TOOLS_PATH } from '../harness/support/e2e.ts';
import { named, snapshotOf } from '../harness/support/hosted.ts';
import { unless } from '../harness/support/skips.ts';
import { eventually } from '../harness/support/wait.ts';
import { NOW } from '../harness/support/world.ts';

unless(TOOLS_MISSING, describe)('incidents and reports on AWS', () => {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-reports-'));
  const stack = new Stack();
  const config = {
    sites: { east: { access: 'agent' } },
    incidents: { settle: 0 },
    heartbeat: { interval: '100s' },
    audit: { retention: '36500d' },
  };
  const at = (seconds) => new Date(NOW + seconds * 1000).toISOString();

  beforeAll(async () => {
    await stack.create(TOOLS_PATH, dir, config);
    await stack.startFunctions(['classify', 'audit']);
    writeFileSync(join(dir, 'reader.json'), JSON.stringify(config));
  }, 240_000);
  afterAll(async () => {
    await stack.stop();
    rmSync(dir, { recursive: true });
  });

  async function json(...args) {
    const flags = ['--config', join(dir, 'reader.json'), '-o', 'json'];
    const { stdout, stderr } = await pgwhy([...args, ...flags], { env: stack.env('pgwhy-site-east') });
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  test('heartbeats give the watched time, and snapshots the incidents', async () => {
    let now = NOW;
    const publisher = siteEventPublisher({
      site: 'east',
      epoch: 1,
      namespaces: [],
      now: () => now,
      async send({ source: Source, 'detail-type': DetailType, detail }) {
        const entry = { EventBusName: 'pgwhy', Source, DetailType, Detail: JSON.stringify(detail) };
        await stack.events.putEvents({ Entries: [entry] });
        await eventually(async () => expect(await stack.depth('pgwhy-classify')).toBe(0));
      },
    });
    for (const [name, state, seconds] of [
      ['over', 'fine', 0],
      ['over', 'oom', 100],
      ['over', 'fine', 200],
      ['over', 'fine', 300],
      ['open', 'crashing', 0],
    ])
      await publisher.observed({ snapshot: snapshotOf(state, seconds, named('db', name)) });
    for (const seconds of [0, 100, 200, 400, 500]) {
      now = NOW + seconds * 1000;
      await publisher.heartbeat({ synced: true });
    }
    await eventually(async () => expect(await stack.depth('pgwhy-audit')).toBe(0));

    const { databases, sites } = await json('report', '--since', at(0), '--until', at(500));
    expect(sites).toMatchObject([{ site: 'east', watchedSeconds: 300, unknownSeconds: 200 }]);
    expect(databases).toMatchObject([
      { database: { name: 'open' }, availability: 0, downSeconds: 300, unknownSeconds: 200 },
      { database: { name: 'over' }, recovered: 1, unknownSeconds: 200 },
    ]);
    expect((await json('incidents')).incidents).toMatchObject([
      { database: { name: 'open' }, state: 'open' },
    ]);
    const [, { id }] = (await json('incidents', '--since', at(0))).incidents;
    const { incident, findings } = await json('report', id);
    expect([incident.state, findings[0].cause]).toEqual(['recovered', 'OutOfMemory']);
    expect(stack.aws.refused).toEqual([]);
  }, 120_000);
});

// Inputs in, exact messages out, on a fake clock.
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { noteEvent } from '../../shared/platform/bus/records.ts';
import { startHook, startPagerDuty } from '../harness/services/sinks.ts';
import { startSlack, startWebhook } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named, snapshotOf } from '../harness/support/hosted.ts';
import { iso } from '../harness/support/objects.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const at = (seconds) => iso(NOW + seconds * 1000);
const silenced = (until) => (snapshot) =>
  (snapshot.resource.metadata.annotations = { 'pgwhy.io/silence-until': until });

/** `heard` gets each message's title, after the second in which it came. */
async function listen(settings = {}) {
  const heard = [];
  const chat = await use(startWebhook, ({ text }) =>
    heard.push(`${(pipeline.clock - NOW) / 1000} ${text.split(' (lab)')[0]}`),
  );
  const pipeline = new Pipeline({ receivers: { chat: chat.receiver }, ...settings });
  return { pipeline, heard, chat };
}

const DOWN = 'db/pg is down: CrashLoop';
const RESOLVED = 'Resolved: db/pg has recovered';
const relapse = (from) => `fine@${from} fine@${from + 60} crashing@${from + 80} crashing@${from + 90}`;

test.each([
  ['open', `${OPEN} crashing@600 wait@90000`, [`10 ${DOWN}`]],
  [
    'change',
    `limping@0 limping@10 crashing@20 oom@30 oom@40 fine@50 fine@110`,
    ['10 db/pg is degraded: CrashLoop', `20 ${DOWN}`, '30 db/pg is down: OutOfMemory', `110 ${RESOLVED}`],
  ],
  [
    'relapse',
    `${OPEN} ${relapse(20)}`,
    [`10 ${DOWN}`, `80 ${RESOLVED}`, '110 db/pg is down again: CrashLoop'],
  ],
  ['delete', `${OPEN} deleted@50 wait@5000`, [`10 ${DOWN}`, '50 Closed: db/pg was deleted']],
  [
    'flap between up and down',
    `${OPEN} ${[100, 200, 300, 400, 500].map(relapse).join(' ')} fine@600 fine@660 wait@9000`,
    [
      `10 ${DOWN}`,
      `160 ${RESOLVED}`,
      '190 db/pg is down again: CrashLoop',
      `260 ${RESOLVED}`,
      '290 db/pg is down again: CrashLoop',
      `360 ${RESOLVED}`,
      '390 db/pg is flapping: CrashLoop',
      `1510 ${RESOLVED}`,
    ],
  ],
  [
    'flap between two causes',
    `${OPEN} oom@20 crashing@30 oom@40 crashing@50 oom@60 crashing@70 oom@80`,
    [
      `10 ${DOWN}`,
      '20 db/pg is down: OutOfMemory',
      `30 ${DOWN}`,
      '40 db/pg is down: OutOfMemory',
      '50 db/pg is flapping: CrashLoop',
    ],
  ],
])('%s', async (_, timeline, expected) => {
  const { pipeline, heard } = await listen();
  await pipeline.see(timeline);
  expect(heard).toEqual(expected);
});

test('only a critical incident gets reminders, and only until it ends', async () => {
  const { pipeline, heard } = await listen({ incidents: { remindEvery: '1h' } });
  await pipeline.see('limping@0 limping@10 crashing@9000 fine@17000 fine@17060 wait@90000');
  expect(heard.slice(1)).toEqual([
    `9000 ${DOWN}`,
    '12600 db/pg is still down: CrashLoop',
    '16200 db/pg is still down: CrashLoop',
    `17060 ${RESOLVED}`,
  ]);
});

test('a relapse and a note stay in the thread of the one Slack message, which has the whole story', async () => {
  const slack = await use(startSlack);
  const chat = { ...slack.receiver, mentions: { critical: ['here', 'S0ONCALL'] } };
  const links = { runbook: 'https://example.com/causes', audit: 'https://example.com/audit?q={id}' };
  const pipeline = await new Pipeline({ receivers: { chat }, links }).see(`${OPEN} ${relapse(20)}`);
  const note = noteEvent('lab', { database: refOf(snapshotOf('fine', 0)), noteId: 'a', text: 'Paged.' });
  await pipeline.bus.publish([note, note]);
  await pipeline.see('wait@120');

  const [thread, ...others] = await slack.threads();
  const summary = 'pg is down although the operator reports "Cluster in healthy state": pg-1 keeps crashing.';
  expect(others).toEqual([]);
  expect(thread.replies).toEqual([
    `✅ ${RESOLVED}. CrashLoop is over after 20s. pg is serving, with 1 of 1 instance ready.`,
    `🔴 db/pg is down again: CrashLoop. ${summary} <!here> <!subteam^S0ONCALL>`,
    '📝 db/pg. Paged.',
  ]);
  for (const part of [
    'Site: lab',
    'Database: db/pg',
    'Impact: Down',
    'Cause: CrashLoop',
    'exited with code 1',
    'kubectl -n db logs',
    'causes#crashloop|Runbook',
    'audit?q=',
  ])
    expect(JSON.stringify(thread.blocks)).toContain(part);
});

describe('a silence', () => {
  test.each([
    ['puts off what is still open when it ends', `${OPEN} wait@900`, [`600 ${DOWN}`]],
    ['hides what came and went within it', `${OPEN} fine@100 fine@160 wait@900`, []],
  ])('%s', async (_, timeline, expected) => {
    const { pipeline, heard } = await listen();
    await pipeline.see(timeline, silenced(at(600)));
    expect(heard).toEqual(expected);
    expect(await pipeline.records('message.')).toContainEqual(
      expect.objectContaining({
        outcome: 'skipped',
        reason: expect.stringContaining("database's annotation"),
      }),
    );
  });

  test('keeps back changes and relapses, but never the end of what was heard', async () => {
    const { pipeline, heard } = await listen();
    await pipeline.see(OPEN);
    await pipeline.see(`oom@20 ${relapse(30)} wait@900`, silenced(at(600)));
    expect(heard).toEqual([`10 ${DOWN}`, `90 ${RESOLVED}`, '600 db/pg is down again: CrashLoop']);
  });

  test('ends when its annotation is removed', async () => {
    const { pipeline, heard } = await listen();
    await pipeline.see(OPEN, silenced(at(9000)));
    await pipeline.see('crashing@50');
    expect(heard).toEqual([`50 ${DOWN}`]);
  });

  test.each([
    [
      'on the Namespace',
      {},
      (snapshot) =>
        snapshot.namespaces.push({
          metadata: { name: 'db', uid: 'n', annotations: { 'pgwhy.io/silence-until': at(600) } },
        }),
      600,
    ],
    ['in the configuration', { silences: [{ match: { namespace: 'd*' }, until: at(300) }] }, undefined, 300],
    ['that has not begun', { silences: [{ from: at(100) }] }, undefined, 10],
    ['for another cause', { silences: [{ match: { cause: 'DiskFull' } }] }, undefined, 10],
    [
      'that the route refuses',
      { routes: [{ to: 'chat', ignoreSilenceAnnotation: true }] },
      silenced(at(600)),
      10,
    ],
    ['that is not a time', {}, silenced('tomorrow'), 10],
  ])('%s', async (_, settings, change, second) => {
    const { pipeline, heard } = await listen(settings);
    await pipeline.see(`${OPEN} wait@900`, change);
    expect(heard).toEqual([`${second} ${DOWN}`]);
  });
});

describe('routes', () => {
  const labelled = (snapshot) => {
    snapshot.resource.metadata.labels = { tier: 'gold' };
    snapshot.namespaces.push({ metadata: { name: 'db', uid: 'n', labels: { team: 'pay' } } });
  };

  test.each([
    [{ match: { site: 'lab', namespace: ['x', 'd*'], name: 'pg', health: 'Down', severity: 'critical' } }, 1],
    [{ match: { labels: { tier: 'gold' }, namespaceLabels: { team: 'p*' }, cause: 'CrashLoop' } }, 1],
    [{ match: { site: 'other' } }, 0],
    [{ match: { namespace: 'd.' } }, 0],
    [{ match: { labels: { team: '*' } } }, 0],
    [{ match: { namespaceLabels: { team: 'web' } } }, 0],
    [{ match: { health: 'Blocked' } }, 0],
    [{ exclude: [{ name: 'other' }, { labels: { tier: 'gold' } }] }, 0],
    [{ exclude: { name: 'pg', severity: 'warning' } }, 1],
  ])('%j lets %i through', async (route, count) => {
    const { pipeline, heard } = await listen({ routes: [{ ...route, to: 'chat' }] });
    await pipeline.see(OPEN, labelled);
    expect(heard).toHaveLength(count);
  });

  test('labels that could not be read lose no alert', async () => {
    const { pipeline, heard } = await listen({
      routes: [{ match: { namespaceLabels: { team: 'web' } }, to: 'chat' }],
    });
    await pipeline.see(OPEN);
    expect(heard).toHaveLength(1);
  });

  test('a receiver hears from when a route matches, and hears the end though none does by then', async () => {
    const { pipeline, heard } = await listen({ routes: [{ match: { severity: 'critical' }, to: 'chat' }] });
    await pipeline.see('limping@0 limping@10 crashing@20 limping@30 fine@40 fine@100');
    expect(heard).toEqual([`20 ${DOWN}`, '30 db/pg is degraded: CrashLoop', `100 ${RESOLVED}`]);
  });

  test('with none, PagerDuty gets only what is critical, and a webhook everything', async () => {
    const [pager, hook] = [await use(startPagerDuty), await use(startHook)];
    const pipeline = new Pipeline({ receivers: { pager: pager.receiver, hook: hook.receiver } });
    await pipeline.see('limping@0 limping@10');
    expect(pager.pages).toEqual([]);
    await pipeline.see(`crashing@20 oom@30 ${relapse(40)} deleted@200`);
    expect(pager.pages).toEqual(Array(2).fill(expect.stringContaining(`${DOWN} (lab)`)));
    expect(pager.open.size).toBe(0);
    expect(hook.types()).toBe('opened changed changed closed reopened closed');
    expect(new Set(hook.events.map(({ data }) => data.incident.id)).size).toBe(1);
  });
});

test('storm: past the threshold one digest holds the rest, and stays open until they have all closed', async () => {
  const { pipeline, heard, chat } = await listen({ incidents: { settle: 0, resolveAfter: 0 } });
  const each = async (timelines) => {
    for (const [name, timeline] of Object.entries(timelines)) await pipeline.see(timeline, named('db', name));
  };
  await each({ a: 'crashing@0', b: 'crashing@1', c: 'crashing@2', d: 'crashing@3', e: 'oom@4', f: 'oom@20' });
  await each({ d: 'fine@500', e: 'fine@510', g: 'crashing@520', f: 'fine@600 wait@9000' });
  expect(heard).toEqual([
    '0 db/a is down: CrashLoop',
    '1 db/b is down: CrashLoop',
    '2 db/c is down: CrashLoop',
    '5 Storm: 2 more databases failing',
    '80 Storm: 3 more databases failing',
    '520 db/g is down: CrashLoop',
    '605 Resolved: the storm of 3 databases is over',
  ]);
  expect(JSON.stringify(chat.messages[4].blocks)).toMatch(
    /OutOfMemory \(2\).*db: e, f.*CrashLoop \(1\).*db: d/,
  );
});

// An incident with several root causes: each reaches every receiver that it is routed to.
import { readFileSync } from 'node:fs';
import { databaseCause } from '../../shared/core/model/causes.ts';
import { createEvent } from '../../shared/core/model/events.ts';
import { advance } from '../../shared/core/incidents/machine.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startAlertSink, startHook, startPagerDuty, startTeams } from '../harness/services/sinks.ts';
import { startSlack, startWebhook } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';
import { named, snapshotOf, unarchived } from '../harness/support/hosted.ts';
import { iso } from '../harness/support/objects.ts';
import { NOW } from '../harness/support/world.ts';

const use = useServices();
const at = (seconds) => iso(NOW + seconds * 1000);
const pipelineFor = ({ receiver }) =>
  new Pipeline({ receivers: { it: receiver }, routes: [{ to: 'it' }], incidents: { settle: 0 } });
const stringsOf = (value) =>
  value && typeof value === 'object' ? Object.values(value).flatMap(stringsOf) : [String(value)];
/** The text of what a service was sent, from its request number `from` on. */
const sent = ({ requests }, from = 0) =>
  requests
    .slice(from)
    .flatMap(({ body }) => stringsOf(typeof body?.blocks === 'string' ? JSON.parse(body.blocks) : body))
    .join('\n');

async function expectExplained(pipeline, text) {
  const all = [];
  for await (const { diagnosis } of pipeline.store.databases.all('lab')) all.push(diagnosis.findings);
  const findings = all.find(({ length }) => length > 1);
  expect(findings.map(({ cause }) => cause)).toEqual(['CrashLoop', 'ArchivingFailing']);
  for (const { cause, evidence, fix } of findings)
    for (const part of [cause, evidence[0].text, fix[0].command ?? fix[0].text]) expect(text).toContain(part);
}

/** Opens an incident on findings that no snapshot would give. */
async function openWith(pipeline, findings, name = 'pg') {
  const database = refOf(snapshotOf('fine', 0, named('db', name)));
  const observed = { site: 'lab', database, diagnosis: { health: 'Down', findings }, at: at(0) };
  const { state, news } = advance({}, observed, pipeline.config.incidents);
  const stored = {
    database,
    order: { epoch: 1, sequence: 1 },
    observedAt: at(0),
    incidents: state,
    outbox: [],
  };
  await pipeline.store.databases.put('lab', database.uid, stored, 0);
  await pipeline.bus.publish([createEvent(news.type, { site: 'lab', id: name, time: at(0) }, news)]);
  await pipeline.runUntil(0);
  return news.incident;
}

const long = (cause, severity = 'critical') => {
  const text = (kind, length) => `${kind}-of-${cause} `.padEnd(length, 'a "quoted" word ');
  return {
    cause,
    severity,
    object: { kind: 'Pod', name: 'pg-1' },
    summary: text('summary', 900),
    evidence: Array(4).fill({ source: 'Log of pg-1', text: text('evidence', 1000) }),
    fix: Array(4).fill({ text: text('fix', 500), command: `${text('command', 300)}END` }),
  };
};

const READ = [
  ['a Slack bot', startSlack],
  ['a Slack webhook', startWebhook],
  ['Teams', startTeams],
  ['GitHub', startGithub],
  ['Jira Cloud', () => startJira('cloud')],
  ['Jira Data Center', () => startJira('datacenter')],
];

describe.each([
  ...READ,
  ['PagerDuty', startPagerDuty],
  ['Alertmanager', startAlertSink],
  ['a webhook', startHook],
])('%s', (_, start) => {
  test('gets each cause with its evidence and fix', async () => {
    const service = await use(start);
    await expectExplained(await pipelineFor(service).see('limping@0', unarchived), sent(service));
  });

  test('hears once of a cause that is added, and sees it end', async () => {
    const service = await use(start);
    const pipeline = await pipelineFor(service).see('limping@0');
    await pipeline.see('limping@10 limping@20 limping@30', unarchived);
    await expectExplained(pipeline, sent(service));
    expect(await pipeline.records('message.')).toHaveLength(2);
    const before = service.requests.length;
    await pipeline.see('limping@40');
    expect(sent(service, before)).toContain('ArchivingFailing');
    expect(sent(service, before)).not.toContain('exit status 4');
  });

  test.each([2, 5, 20])('takes %i long causes, each of them named', async (count) => {
    const service = await use(start);
    const causes = databaseCause.options.slice(0, count);
    await openWith(
      pipelineFor(service),
      causes.map((cause) => long(cause)),
    );
    const text = sent(service);
    for (const cause of causes) expect(text).toContain(cause);
    for (const cause of causes.slice(0, 5))
      expect(text).toMatch(new RegExp(`evidence-of-${cause}.*fix-of-${cause}`, 's'));
    for (const command of text.match(/command-of-.*/g) ?? []) expect(command).toMatch(/END$/);
  });
});

describe.each(READ)('a digest in %s', (_, start) => {
  test('lists a database under each cause, with evidence and a fix', async () => {
    const service = await use(start);
    const pipeline = pipelineFor(service);
    for (const name of 'abc') await pipeline.see('limping@0', named('db', name));
    const before = service.requests.length;
    await pipeline.see('limping@0 wait@5', unarchived);
    await expectExplained(pipeline, sent(service, before));
    expect(sent(service, before)).toContain('ArchivingFailing (1), CrashLoop (1)');
  });

  test('fits with many long causes and names', async () => {
    const service = await use(start);
    const pipeline = pipelineFor(service);
    const findings = databaseCause.options.slice(0, 15).map((cause) => long(cause));
    for (let index = 0; index < 80; index++)
      await openWith(pipeline, findings, `db-${index}-`.padEnd(50, 'x'));
    await pipeline.see('wait@300');
    expect(sent(service)).toContain('77 more databases failing');
  });
});

test('advice is no cause, and the same cause on two pods is one', async () => {
  const findings = [
    long('CrashLoop'),
    long('DiskFull'),
    long('CrashLoop'),
    long('DiskFull'),
    long('BackupOverdue', 'info'),
  ];
  const incident = await openWith(new Pipeline({ incidents: { settle: 0 } }), findings);
  expect([incident.finding, incident.otherFindings]).toEqual([findings[0], [findings[1]]]);
});

test('the audit trail names each cause, and one that has ended', async () => {
  const pipeline = await new Pipeline({ incidents: { settle: 0 } }).see('limping@0', unarchived);
  await pipeline.see('limping@10');
  expect((await pipeline.records('incident.')).map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/^Degraded\/CrashLoop: .* Also ArchivingFailing: /),
    expect.stringMatching(/No longer a cause: ArchivingFailing\.$/),
  ]);
});

async function listen(settings = {}) {
  const heard = [];
  const chat = await use(startWebhook, ({ text }) => heard.push(`${(pipeline.clock - NOW) / 1000} ${text}`));
  const pipeline = new Pipeline({
    receivers: { chat: chat.receiver },
    incidents: { settle: 0 },
    ...settings,
  });
  return { pipeline, heard, times: () => heard.map((line) => parseInt(line)) };
}

const [CRASH, ARCHIVING] = [{ cause: 'CrashLoop' }, { cause: 'ArchivingFailing' }];

test.each([
  ['a route for the second', { routes: [{ match: ARCHIVING, to: 'chat' }] }, [10]],
  ['a route for the first', { routes: [{ match: CRASH, to: 'chat' }] }, [0]],
  ['an exclusion of the first', { routes: [{ exclude: CRASH, to: 'chat' }] }, [10]],
  ['an exclusion of both', { routes: [{ exclude: [CRASH, ARCHIVING], to: 'chat' }] }, []],
  ['a silence of the first', { silences: [{ match: CRASH, until: at(600) }] }, [10, 600]],
  ['a silence of the second', { silences: [{ match: ARCHIVING, until: at(600) }] }, [0, 600]],
  ['a silence of all but the second', { silences: [{ exclude: ARCHIVING }] }, [10]],
  ['a later silence of the first', { silences: [{ match: CRASH, from: at(5), until: at(600) }] }, [0, 10]],
  ['a silence of each', { silences: [{ match: CRASH }, { match: ARCHIVING, until: at(300) }] }, [300]],
])('a replica crashes and then archiving fails, with %s', async (_, settings, expected) => {
  const { pipeline, times } = await listen(settings);
  await pipeline.see('limping@0');
  await pipeline.see('limping@10 limping@20 wait@2000', unarchived);
  expect(times()).toEqual(expected);
});

test('a cause that keeps coming back is flapping, and is then told no more', async () => {
  const { pipeline, heard } = await listen();
  for (let step = 0; step < 20; step++)
    await pipeline.see(`limping@${10 * step}`, step % 2 ? unarchived : undefined);
  expect(heard.slice(1, 3)).toEqual([
    expect.stringContaining('New cause: ArchivingFailing.'),
    expect.stringContaining('No longer a cause: ArchivingFailing.'),
  ]);
  expect(heard.slice(7)).toEqual([expect.stringMatching(/^70 db\/pg is flapping/)]);
});

test('a cause that is added to a member of a digest is told once', async () => {
  const { pipeline, heard } = await listen();
  for (const name of ['a', 'b', 'c', 'pg'])
    await pipeline.see('limping@0', name === 'pg' ? undefined : named('db', name));
  await pipeline.see('limping@100 limping@200 wait@5000', unarchived);
  expect(heard.slice(4)).toEqual([
    expect.stringContaining('Changed: db/pg (CrashLoop, ArchivingFailing, warning)'),
  ]);
});

test('what was stored with one finding each is not announced again, and only a hidden cause is told', async () => {
  const { pipeline, heard } = await listen();
  // Down: a, b and, in the digest, e. Degraded: pg, whose archiving fails too, and d in the digest.
  const stored = JSON.parse(
    readFileSync(new URL('../fixtures/format-1/incidents.json', import.meta.url), 'utf8'),
  );
  for (const [table, key, value] of stored) await pipeline.store[table].put('lab', key, value, 0);
  for (const [table, key, { incidents }] of stored) {
    if (table !== 'databases') continue;
    await pipeline.bus.publish([
      createEvent('incident.ongoing', { site: 'lab', id: key, time: at(0) }, incidents),
    ]);
  }
  pipeline.clock = NOW + 1_000_000;
  await pipeline.see('wait@1500');
  for (const name of 'abe') await pipeline.see('crashing@1500', named('db', name));
  await pipeline.see('limping@1500 wait@3000', named('db', 'd'));
  expect(heard).toEqual([]);
  await pipeline.see('limping@3000 limping@3100 wait@9000', unarchived);
  expect(heard).toEqual([expect.stringContaining('New cause: ArchivingFailing.')]);
});

// `incidents` and `report`, as built, on a state that the functions wrote.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import MarkdownIt from 'markdown-it';
import { recordCoverage } from '../../runtime/coverage.ts';
import { createEvent } from '../../shared/core/model/events.ts';
import { DAY, timestamp } from '../../shared/core/text/time.ts';
import { statePath } from '../../shared/platform/store/sqlite-file.ts';
import { prune } from '../../shared/platform/store/sqlite.ts';
import { keepSignOfLife } from '../../shared/platform/store/summaries.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { expectOneLine } from '../harness/support/e2e.ts';
import { Hosted, named, snapshotOf } from '../harness/support/hosted.ts';
import { NOW } from '../harness/support/world.ts';

const at = (seconds) => timestamp(NOW + seconds * 1000);
const PERIOD = ['--since', at(0), '--until', at(1000)];
const FUTURE = '2099-01-01T00:00:00Z';

let hosted;
beforeEach(() => (hosted = new Hosted()));
afterEach(() => hosted.stop());

const start = () => hosted.start({ incidents: { settle: 0 } });
const run = (...args) => pgwhy([...args, '--state-dir', hosted.dir]);
const json = async (...args) => JSON.parse((await run(...args, '-o', 'json')).stdout);

async function see(path, timeline, change?) {
  for (const [state, seconds] of timeline.split(' ').map((step) => step.split('@'))) {
    const snapshot = snapshotOf(state, Number(seconds), named(...path.split('/')));
    change?.(snapshot);
    await hosted.publisher.observed({ snapshot });
    await hosted.host.bus.idle();
  }
}

async function watched(from, to) {
  for (const seconds of [from, to])
    await keepSignOfLife(hosted.host.store.audit, 'lab', {
      run: from,
      time: NOW + seconds * 1000,
      tolerance: DAY,
    });
}

/** Changes a database's open incident, in its state and in an event. */
async function revise(name, change) {
  const { store, bus } = hosted.host;
  for await (const state of store.databases.all('lab')) {
    if (state.database.name !== name) continue;
    const before = state.incidents.incident;
    const incident = { ...before, ...change(before), revision: before.revision + 1 };
    const { version } = await store.databases.get('lab', state.database.uid);
    await store.databases.put('lab', state.database.uid, { ...state, incidents: { incident } }, version);
    await bus.publish([
      createEvent('incident.changed', { site: 'lab', id: name, time: at(150) }, { incident }),
    ]);
  }
  await bus.idle();
}

test('incidents lists what is open, worst first, with acknowledgements and every kind of silence', async () => {
  start();
  const annotated = (until) => (snapshot) =>
    (snapshot.resource.metadata.annotations = { 'pgwhy.io/silence-until': until });
  await see('a/over', 'oom@0 fine@100 fine@200');
  await see('a/limping', 'limping@0', annotated(FUTURE));
  await see('b/taken', 'crashing@10');
  await see('c/planned', 'crashing@20', annotated(at(0)));
  await revise('taken', () => ({
    acknowledgement: { by: 'ana\u001b[2J\n', at: at(30) },
    silence: { until: FUTURE, by: 'ben', reason: 'restoring', endsOnRecovery: true },
  }));
  const config = join(hosted.dir, 'config.json');
  const hook = { type: 'webhook', url: 'env:UNSET' };
  const silences = [{ match: { namespace: 'c' }, receivers: 'pager', reason: 'moving' }];
  writeFileSync(config, JSON.stringify({ receivers: { chat: hook, pager: hook }, silences }));

  const [configured, text, past, own] = await Promise.all([
    json('incidents', '--config', config),
    run('incidents'),
    json('incidents', '--since', at(50), '-n', 'a'),
    run('incidents', 'a/over'),
  ]);
  const byName = Object.fromEntries(configured.incidents.map((each) => [each.database.name, each]));
  expect(configured.incidents.map(({ health }) => health)).toEqual(['Down', 'Down', 'Degraded']);
  expect(byName).toMatchObject({
    taken: { cause: 'CrashLoop', acknowledgedAt: at(30), silence: { until: FUTURE, by: 'ben' } },
    planned: { silence: { by: 'the configuration (moving)', receivers: ['pager'] } },
    limping: { database: { operator: 'cnpg', namespace: 'a' }, silence: { until: FUTURE } },
  });
  expect(text.stdout).toContain(
    `open, acknowledged by ana , silenced until ${FUTURE} or recovery by ben (restoring)\n`,
  );
  expect(text.stdout).toMatch(/c\/planned .* open\n/);
  expect(text.stdout).toMatch(/a\/limping .* silenced until 2099/);
  expect(text.stderr).toMatch(/no watch of lab is on record/);
  expect(past.incidents).toMatchObject([
    { state: 'open' },
    { state: 'recovered', cause: 'OutOfMemory', endedAt: at(100) },
  ]);
  expect(own).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('no incident is open') });
});

test('time that was not watched is unknown, and a deleted database counts until it went', async () => {
  start();
  await see('a/steady', 'fine@0');
  await see('a/broken', 'fine@0 crashing@300');
  await see('a/broken', 'fine@700 fine@800');
  await see('a/gone', 'fine@0');
  const [{ database }] = await hosted.host.store.audit.query({ name: 'gone' });
  const head = { site: 'lab', id: 'removal', time: at(100) };
  await hosted.host.classify(
    createEvent('database.removed', head, {
      order: { epoch: Number.MAX_SAFE_INTEGER, sequence: 0 },
      database,
      as: 'deleted',
    }),
  );
  await hosted.host.bus.idle();
  await watched(0, 400);
  await watched(600, 1000);

  const [report, { stdout }] = await Promise.all([
    json('report', ...PERIOD),
    run('report', 'steady', ...PERIOD),
  ]);
  const [broken, gone, steady] = report.databases;
  expect(steady).toMatchObject({ availability: 1, upSeconds: 800, unknownSeconds: 200, timeToRecover: null });
  expect(gone).toMatchObject({ removed: 'deleted', upSeconds: 100, unknownSeconds: 0 });
  expect(broken).toMatchObject({ unknownSeconds: 200, incidents: 1, recovered: 1 });
  expect(broken.downSeconds).toBeGreaterThanOrEqual(200);
  expect(broken.upSeconds + broken.downSeconds).toBe(800);
  expect(report.causes).toMatchObject([{ cause: 'CrashLoop', downSeconds: broken.downSeconds }]);
  expect(report.sites).toEqual([
    { site: 'lab', watchedSeconds: 800, unknownSeconds: 200, gaps: [{ from: at(400), to: at(600) }] },
  ]);
  expect(stdout).toContain('| a/steady | 100% | 13m 20s | - | - | 3m 20s | 0 |');
  expect(stdout).not.toContain('broken');
});

test("an incident's report has its edits, steps, gaps and evidence, after later incidents too, and quotes stay text", async () => {
  start();
  const hostile = '@here <img src=x> [a](https://evil.example) | ``` \n# evil';
  await see('db/pg', 'fine@0 crashing@100');
  await revise('pg', ({ finding }) => ({
    finding: { ...finding, since: at(-40), evidence: [{ source: 'Log', text: hostile }] },
    acknowledgement: { by: hostile, at: at(150) },
    changes: [
      {
        time: at(-60),
        manager: 'argocd',
        object: { kind: 'Cluster', name: 'pg' },
        field: 'spec.x',
        to: hostile,
      },
    ],
  }));
  await see('db/pg', 'oom@200 fine@500 fine@600 oom@5000 fine@5100 fine@5200 oom@9000');
  await watched(-100, 300);
  await watched(400, 9000);
  const [{ incidentId: id }] = await hosted.records('incident.opened');

  const [{ incident, timeline, findings }, { stdout }] = await Promise.all([
    json('report', id),
    run('report', id),
  ]);
  expect(incident).toMatchObject({
    since: at(-40),
    durationSeconds: 540,
    cause: 'OutOfMemory',
    state: 'recovered',
  });
  expect(incident).toMatchObject({ downSeconds: 400, unknownSeconds: 140, acknowledgedAt: at(150) });
  expect(
    timeline
      .map(({ action }) => action)
      .filter((action) => action !== 'diagnosis.changed')
      .join(' '),
  ).toBe(
    'edit trouble.began incident.opened incident.changed acknowledged incident.changed watch.gap trouble.ended incident.closed ack.end',
  );
  expect(findings).toMatchObject([
    { cause: 'CrashLoop', evidence: [{ text: hostile }] },
    { cause: 'OutOfMemory', firstSeenAt: at(200) },
  ]);
  const html = new MarkdownIt({ html: true, linkify: true }).render(stdout);
  expect(html).toContain('evil.example');
  expect(html.replace(/<code.*?<\/code>/gs, '')).not.toMatch(/<img|<a |@here|<h1>evil/);
});

test('bad input gets the right form or the candidates', async () => {
  start();
  await see('a/pg', 'crashing@0');
  await see('b/pg', 'fine@0');
  const refusals = [
    ['incidents --since 5', /a duration such as 24h/],
    ['incidents pg', /ambiguous; name one of a\/pg, b\/pg/],
    ['report pgg', /no database named pgg is on record; did you mean a\/pg, b\/pg\?/],
    ['report -n aa', /the nearest namespace is a$/m],
    ['report 0123456789abcdef', /no incident 0123456789abcdef/],
    ['report storm-0123456789', /pgwhy history storm-0123456789/],
    [`report --since ${FUTURE}`, /--since must be in the past/],
    ['report -o text', /one of markdown, json/],
  ];
  for (const [line, message] of refusals) expectOneLine(await run(...line.split(' ')), message);
  expect((await json('report', 'pg', '-A')).databases).toHaveLength(2);
  expectOneLine(await pgwhy(['incidents', '--state-dir', join(hosted.dir, 'none')]), /no state in/);
});

test('what ended before audit.retention is dropped, and what is open stays', async () => {
  start();
  await see('a/over', 'crashing@0 fine@100 fine@200');
  await see('a/open', 'crashing@0');
  await watched(0, 1000);
  prune(hosted.file.sqlite, NOW + 3 * DAY, DAY);
  const { summaries } = hosted.host.store.audit;
  expect(await summaries.list('lab', 'incidents')).toMatchObject([{ database: { name: 'open' } }]);
  expect(await summaries.list('lab', 'evidence')).toHaveLength(1);
  expect((await summaries.list('lab', 'databases')).map(({ transitions }) => transitions.length)).toEqual([
    1, 1,
  ]);
  expect((await json('report', ...PERIOD)).total).toMatchObject({ availability: null, unknownSeconds: 2000 });
});

test('a state in format 1 shows its incident, before run has opened it and after', async () => {
  const sqlite = new Database(statePath(hosted.dir));
  sqlite.exec(readFileSync(new URL('../fixtures/format-1/state.sql', import.meta.url), 'utf8'));
  sqlite.close();
  const id = 'a3443decb887def2';
  const look = () => Promise.all([json('incidents'), json('report', id), json('report', ...PERIOD)]);

  const [list, own, period] = await look();
  expect(list.incidents).toMatchObject([
    { id, state: 'open', health: 'Down', cause: 'CrashLoop', since: at(0) },
  ]);
  expect(own.findings[0].evidence.length).toBeGreaterThan(0);
  expect(own.timeline.map(({ action }) => action)).toContain('incident.opened');
  expect(period.total).toMatchObject({ availability: null, unknownSeconds: 1000, incidents: 1 });

  const { host } = start();
  await (
    await recordCoverage({
      site: 'lab',
      host,
      isSynced: () => false,
      onBroken: (error) => expect(error).toBeNull(),
    })
  )();
  await hosted.see('fine@30 fine@100');
  const [later, ended, again] = await look();
  expect(later.incidents).toEqual([]);
  expect(ended.incident).toMatchObject({
    state: 'recovered',
    since: at(0),
    openedAt: at(10),
    endedAt: at(30),
  });
  expect(again.total.timeToRecover.maxSeconds).toBe(30);
});

import { startGithub } from '../harness/services/github.ts';
import { startJira } from '../harness/services/jira.ts';
import { startSlack } from '../harness/services/slack.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const RECOVER = 'fine@100 fine@160';
const RELAPSE = 'crashing@200 crashing@210';
const pipelineFor = (tracker, settings = {}) =>
  new Pipeline({ receivers: { board: { ...tracker.receiver, ...settings } } });
const saying = (...parts) => parts.map((part) => expect.stringContaining(part));

describe.each([
  ['GitHub', startGithub],
  ['Jira Cloud', () => startJira('cloud')],
  ['Jira Data Center', () => startJira('datacenter')],
])('%s', (_, start) => {
  let tracker;
  beforeEach(async () => (tracker = await use(start)));

  test('one ticket follows the incident through a new cause, its recovery and a relapse', async () => {
    const pipeline = await pipelineFor(tracker).see(`${OPEN} crashing@20 oom@30`);
    expect(await tracker.tickets()).toMatchObject([
      { title: 'db/pg is down: OutOfMemory (lab)', isOpen: true, comments: saying('OutOfMemory') },
    ]);
    await pipeline.see(RECOVER);
    expect(await tracker.tickets()).toMatchObject([
      { isOpen: false, comments: saying('OutOfMemory', 'Resolved') },
    ]);
    await pipeline.see(RELAPSE);
    expect(await tracker.tickets()).toMatchObject([
      { isOpen: true, comments: saying('OutOfMemory', 'Resolved', 'down again') },
    ]);
  });

  test('with `after`, only an incident that lasts gets a ticket', async () => {
    const pipeline = await pipelineFor(tracker, { after: '5m' }).see(
      `${OPEN} ${RECOVER} crashing@2000 crashing@2010 wait@2299`,
    );
    expect(await tracker.tickets()).toEqual([]);
    await pipeline.see('wait@2300');
    expect(await tracker.tickets()).toMatchObject([{ isOpen: true }]);
  });

  test('without closeOnRecovery it only comments', async () => {
    await pipelineFor(tracker, { closeOnRecovery: false }).see(`${OPEN} ${RECOVER}`);
    expect(await tracker.tickets()).toMatchObject([{ isOpen: true, comments: saying('Resolved') }]);
  });

  test.each([
    [
      'edit',
      [
        {
          text: expect.stringContaining('My notes'),
          title: expect.stringContaining('CrashLoop'),
          isOpen: true,
        },
      ],
    ],
    ['close', [{ isOpen: false }]],
    ['remove', []],
  ])('after a person chose to %s it, that stands', async (deed, expected) => {
    const pipeline = await pipelineFor(tracker).see(OPEN);
    await tracker.person[deed]((await tracker.tickets())[0].id, 'My notes');
    await pipeline.see(`oom@30 ${RECOVER} oom@200 oom@210 wait@9000`);
    expect(await tracker.tickets()).toMatchObject(expected);
    expect(pipeline.log).toEqual([]);
  });
});

test('GitHub gets the labels, follows the severity, and is told when nothing was mended', async () => {
  const github = await use(startGithub);
  const settings = { labels: ['database'], priority: { critical: 'P1', warning: 'P3' } };
  const pipeline = await pipelineFor(github, settings).see('limping@0 limping@10');
  expect((await github.tickets())[0].labels).toEqual(['database', 'P3']);
  await pipeline.see('crashing@20 deleted@30');
  expect(await github.tickets()).toMatchObject([{ labels: ['database', 'P1'], reason: 'not_planned' }]);
});

test('Jira gets the type, priority and required fields, and the configured transition', async () => {
  const jira = await use(startJira);
  jira.required = ['customfield_1'];
  const settings = {
    issueType: 'Bug',
    labels: ['database'],
    priority: { critical: 'Highest' },
    transitions: { close: 'Cancelled', closeFields: { resolution: { name: 'Fixed' } } },
  };
  const pipeline = await pipelineFor(jira, settings).see(OPEN);
  expect(pipeline.log).toEqual(
    saying('board needs a person: Jira answered 400 customfield_1: It is required.'),
  );

  pipeline.start({
    receivers: { board: { ...jira.receiver, ...settings, fields: { customfield_1: 'dba' } } },
  });
  await pipeline.see(RECOVER);
  expect((await jira.tickets())[0].fields).toMatchObject({
    project: { key: 'OPS' },
    issuetype: { name: 'Bug' },
    priority: { name: 'Highest' },
    labels: ['database', expect.stringMatching(/^pgwhy-/)],
    customfield_1: 'dba',
    status: { name: 'Cancelled' },
    resolution: { name: 'Fixed' },
  });
});

test('when a reply is lost and Jira’s search lags, the duplicate that turns up late is closed', async () => {
  const jira = await use(startJira);
  const pipeline = pipelineFor(jira);
  Object.assign(jira, {
    now: () => pipeline.clock,
    lag: 300_000,
    spoil: (_, index) => (index ? undefined : 'lose-reply'),
  });
  await pipeline.see(`${OPEN} wait@1200`);
  expect(await jira.tickets()).toMatchObject([
    { isOpen: false, comments: saying('Duplicate of OPS-2') },
    { isOpen: true },
  ]);
  expect(await pipeline.records('duplicate.')).toHaveLength(1);
});

test('the Slack message links to a ticket that was opened after it', async () => {
  const [slack, jira] = [await use(startSlack), await use(startJira)];
  await new Pipeline({ receivers: { chat: slack.receiver, board: { ...jira.receiver, after: '1m' } } }).see(
    `${OPEN} wait@70`,
  );
  const [{ blocks, replies }] = await slack.threads();
  expect(JSON.stringify(blocks)).toContain(`<${jira.url}/browse/OPS-1|Ticket OPS-1>`);
  expect(replies).toEqual([]);
});

test('when a person has closed pgwhy’s own ticket as the duplicate, the other stays open', async () => {
  const jira = await use(startJira);
  const pipeline = pipelineFor(jira);
  Object.assign(jira, {
    now: () => pipeline.clock,
    lag: 300_000,
    spoil: (_, index) => (index ? undefined : 'lose-reply'),
  });
  await pipeline.see(`${OPEN} wait@100`);
  await jira.person.close((await jira.tickets())[1].id);
  await pipeline.see('wait@1200');
  expect(await jira.tickets()).toMatchObject([{ isOpen: true }, { isOpen: false }]);
});

test("a failed attempt does not adopt another project's ticket", async () => {
  const jira = await use(startJira);
  jira.spoil = (_, index) => (index === 1 ? { status: 500 } : undefined);
  await new Pipeline({ receivers: { ops: jira.receiver, dba: { ...jira.receiver, project: 'DBA' } } }).see(
    `${OPEN} wait@900`,
  );
  expect(await jira.tickets()).toMatchObject(
    ['OPS', 'DBA'].map((key) => ({ isOpen: true, fields: { project: { key } } })),
  );
});

test('a ticket is still closed after its repository has got another name', async () => {
  const github = await use(startGithub);
  const pipeline = await pipelineFor(github).see(OPEN);
  pipeline.start({ receivers: { board: { ...github.receiver, repository: 'acme/new-name' } } });
  await pipeline.see(RECOVER);
  expect(await github.tickets()).toMatchObject([{ isOpen: false }]);
});

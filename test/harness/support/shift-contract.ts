// One night on call, in either mode: a page, a click, a restart, worse news, a silence and the recovery.
import { Arena } from '../chaos/arena.ts';
import { Database } from '../lab/database.ts';
import { clickOn, labelsOf } from '../services/clicks.ts';
import { startJira } from '../services/jira.ts';
import { startPagerDuty } from '../services/sinks.ts';
import { pgwhy } from './cli.ts';
import * as make from './objects.ts';
import { eventually, until } from './wait.ts';

const PATIENCE = 60_000;
const soon = (check) => eventually(check, PATIENCE, 300);

/** `tools` is the PATH with moto, and makes this the AWS mode. Returns the arena, which still runs. */
export async function playShift({ lab, own }, tools?) {
  const [pager, jira] = (await Promise.all([startPagerDuty(), startJira()])).map(own);
  const arena = await own(new Arena()).start(lab, 'shift', tools, { pager, jira });
  const { slack, service } = arena;
  const thread = async () => (await slack.threads())[0];
  const told = (text) => soon(async () => expect((await thread()).replies.join('\n')).toContain(text));
  const paged = () => pager.requests.map(({ body }) => body.event_action);
  const asAdmin = (...args) => pgwhy([...args, '--kubeconfig', lab.kubeconfig]);

  // A replica fails, and everyone hears.
  const database = await Database.serving(lab, arena.namespace, { instances: 2 });
  await database.reaches('Available=True/PrimaryReady', PATIENCE);
  await database.crash({ serial: 2, exitCode: 137, reason: 'OOMKilled' });
  await soon(async () => expect((await thread()).text).toContain('shift/pg is degraded: OutOfMemory'));
  await soon(async () => expect([paged(), (await jira.tickets()).length]).toEqual([['trigger'], 1]));

  // Ana acknowledges, and Slack delivers her click twice.
  const click = clickOn(await thread(), 'Acknowledge');
  await until('an answer to the click', () => arena.click(click));
  expect(await arena.click(click)).toBe(true);
  await told('Acknowledged by ana (Slack U0ANA)');
  await soon(() => expect(paged()).toEqual(['trigger', 'acknowledge']));
  await soon(async () => expect((await jira.tickets())[0].text).toContain('by ana (Slack U0ANA) at'));
  await soon(async () => expect(labelsOf(await thread())).toEqual(['Silence for 1h', 'Silence for 8h']));

  // pgwhy dies. Meanwhile the primary fails too, which pages again.
  await service.stop('SIGKILL');
  await database.crash({ serial: 1, exitCode: 137, reason: 'OOMKilled' });
  await told('shift/pg is down');
  await soon(() => expect(paged()).toEqual(['trigger', 'acknowledge', 'trigger', 'resolve']));

  // The silence holds back a new cause, and ends with the recovery.
  const silenced = await asAdmin(
    'silence',
    'shift/pg',
    '--for',
    '2h',
    '--reason',
    'restoring',
    '--until-recovered',
  );
  expect(silenced).toMatchObject({ code: 0, stderr: '' });
  await told('or its recovery: restoring.');
  await database.crash({ serial: 1, restartCount: 9, log: make.LOST_CONTROL_FILE });
  await soon(async () => expect((await thread()).text).toContain('DataDirectoryDamaged'));
  await Promise.all([database.recover(1), database.recover(2)]);
  await told('has recovered');

  const story = [
    /Acknowledged by ana \(Slack U0ANA\)/,
    /shift\/pg is down/,
    /Silenced by \S+ until \S+ or its recovery: restoring/,
    /The silence has ended with the recovery/,
    /has recovered/,
  ].map((pattern) => expect.stringMatching(pattern));
  await soon(async () => expect(await jira.tickets()).toMatchObject([{ isOpen: false, comments: story }]));
  expect(await slack.threads()).toMatchObject([{ text: expect.stringMatching(/^Resolved/), replies: story }]);
  await soon(() => expect([pager.pages.length, pager.open.size]).toEqual([2, 0]));

  // A click on the old message does nothing to the resolved incident.
  expect(await arena.click(clickOn(click.message, 'Silence'))).toBe(true);
  const records = await soon(async () => {
    const trail = (await service.history('-A')).filter(({ action }) =>
      /^(ack|silence|incident\.[oc][pl])/.test(action),
    );
    expect(trail.map(({ action, outcome }) => `${action} ${outcome}`).sort()).toEqual([
      'ack.begin done',
      'ack.end done',
      'incident.closed done',
      'incident.opened done',
      'silence.begin done',
      'silence.begin skipped',
      'silence.end done',
    ]);
    return trail;
  });
  const { incidentId } = records.find(({ action }) => action === 'incident.opened');
  expect(incidentId).toMatch(/^[\da-f]{16}$/);

  // The morning after, the report tells it all, once.
  await soon(async () => {
    const { code, stdout } = await service.command('report', incidentId);
    expect(code).toBe(0);
    for (const text of ['OutOfMemory', 'DataDirectoryDamaged', 'pg_control', 'restoring'])
      expect(stdout).toContain(text);
    expect(stdout.match(/^\|.*Acknowledged by ana.*/gm)).toHaveLength(1);
  });

  expect([slack, pager, jira].flatMap(({ complaints }) => complaints)).toEqual([]);
  expect([arena.exits, arena.stack?.aws.refused ?? []]).toEqual([[], []]);
  return { arena, click };
}

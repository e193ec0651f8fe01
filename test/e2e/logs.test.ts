// When `run` reads logs, and how soon it tells of what they show.
import { Database } from '../harness/lab/database.ts';
import { describeLab } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually, throughout } from '../harness/support/wait.ts';

const dated = (secondsAgo, line) =>
  JSON.stringify({ ts: make.iso(Date.now() - secondsAgo * 1000), ...JSON.parse(line) });

describeLab('logs', ({ lab, watchedNamespace }) => {
  async function exitOnce(database, log) {
    lab.kubelet.setLog(database.pod(), 'postgres', log);
    await lab.api.setStatus(database.pod(), { ...make.ended('postgres', 1), phase: 'Running' });
  }

  test('of a first failed exit open an incident with no wait if they are conclusive, and none otherwise', async () => {
    const config = { incidents: {}, grace: { default: '1h' } };
    const { namespace, service, slack } = await watchedNamespace({ config });
    const [lost, restarted] = await Promise.all(
      ['lost', 'restarted'].map((name) => Database.serving(lab, namespace, { name })),
    );
    await Promise.all([lost, restarted].map((each) => each.reaches('Available=True/PrimaryReady')));
    await exitOnce(restarted, make.logLine.manager('PostgreSQL process exited with errors', 'exit status 1'));
    await exitOnce(lost, make.LOST_CONTROL_FILE);

    await eventually(() =>
      expect(slack.texts()).toEqual([expect.stringMatching(/lost is down: DataDirectoryDamaged/)]),
    );
    // The snapshot that first showed the outage is the one that opened the incident.
    const records = await service.history();
    const opened = records.find(({ action }) => action === 'incident.opened');
    const diagnosed = records.find(
      ({ action, reason }) => action === 'diagnosis.changed' && /is down/.test(reason),
    );
    expect(opened.time).toBe(diagnosed.time);
    await restarted.recover();
    await throughout(2000, () => expect(slack.messages).toHaveLength(1));
  });

  test('of ready pods are read after a trigger, and followed through a restart of pgwhy', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    const log = [
      dated(600, make.logLine.postgres('LOG', 'invalid authentication method "scram"')),
      dated(600, make.logLine.postgres('LOG', 'pg_hba.conf was not reloaded')),
    ];
    lab.kubelet.setLog(database.pod(), 'postgres', log.join('\n'));
    await database.reaches('Degraded=True/InvalidConfiguration', 90_000);
    await eventually(() => expect(slack.texts()).toEqual([expect.stringContaining('InvalidConfiguration')]));

    await service.stop();
    log.push(dated(0, make.logLine.postgres('LOG', 'received SIGHUP, reloading configuration files')));
    lab.kubelet.setLog(database.pod(), 'postgres', log.join('\n'));
    await service.start();
    await eventually(() => expect(slack.texts().at(-1)).toMatch(/^Resolved/));
  }, 180_000);
});

import { Database } from '../harness/lab/database.ts';
import { describeLab } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually, throughout } from '../harness/support/wait.ts';

describeLab('an API server that is killed for a minute', ({ lab, watchedNamespace }) => {
  test('opens and resolves nothing, though deadlines pass, and watching resumes by itself', async () => {
    const config = { incidents: { settle: '1s', resolveAfter: '20s' }, grace: { default: '20s' } };
    const { namespace, service, slack } = await watchedNamespace({ config });
    const [fine, broken, mended, restarting] = await Promise.all(
      ['fine', 'broken', 'mended', 'restarting'].map((name) => Database.serving(lab, namespace, { name })),
    );
    await Promise.all([broken.crash(), mended.crash()]);
    await eventually(() => expect(slack.messages).toHaveLength(2));

    // One incident is due to resolve during the outage, and one grace period to end.
    await mended.recover();
    await lab.api.setStatus(restarting.pod(), make.running('postgres', make.iso(), { ready: false }));
    await mended.reaches('Available=True/PrimaryReady');
    await restarting.reaches('Available=False/Restarting');
    const untouched = [await fine.conditions(), await broken.conditions()];
    const incidents = async () =>
      (await service.history()).filter(({ action }) => action.startsWith('incident.'));
    const before = await incidents();

    await lab.killApiServer();
    await eventually(async () => expect((await service.get('/readyz')).status).toBe(503));
    await throughout(60_000, async () => {
      expect(slack.messages).toHaveLength(2);
      expect((await service.get('/healthz')).status).toBe(200);
    });
    expect(await incidents()).toEqual(before);

    await lab.startApiServer();
    await eventually(async () => expect((await service.get('/readyz')).status).toBe(200));
    await eventually(() =>
      expect(slack.texts().slice(2).sort()).toEqual([
        expect.stringMatching(/^Resolved: team-1\/mended/),
        expect.stringMatching(/^team-1\/restarting is down: InstancesNotReady/),
      ]),
    );
    expect([await fine.conditions(), await broken.conditions()]).toEqual(untouched);
    expect(JSON.stringify(await service.history())).not.toContain('Unknown');

    await fine.crash();
    await fine.reaches('Available=False/CrashLoop');
  }, 240_000);
});

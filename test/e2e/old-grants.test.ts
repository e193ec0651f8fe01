// An upgrade of pgwhy alone leaves its roles as they were.
import { installKinds } from '../harness/lab/crds.ts';
import { Database } from '../harness/lab/database.ts';
import { startOperator } from '../harness/lab/operator.ts';
import { describeLab, rulesOf } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually } from '../harness/support/wait.ts';

const RULES = ['pgwhy-read', 'pgwhy-write', 'pgwhy-rebuild'].flatMap((name) =>
  rulesOf(name, 'test/fixtures/first-release-rbac.yaml'),
);

describeLab("with the first release's roles", ({ lab, own, watchedNamespace }) => {
  test('pgwhy writes conditions, rebuilds and resolves, and doctor names the grants that it lacks', async () => {
    await installKinds(lab, 'Pooler', 'Database');
    const { namespace, service, slack } = await watchedNamespace({
      kubeconfig: await lab.kubeconfigFor('first-release', RULES),
      config: { remediation: { mode: 'auto', after: '1s', primaryStableFor: 0 } },
    });
    const database = await Database.serving(lab, namespace, { instances: 3 });
    await database.reaches('Degraded=False/AsExpected');
    await database.crash({ serial: 2, log: make.LOST_CONTROL_FILE, at: make.iso(Date.now() - 5000) });
    await database.reaches('Degraded=True/DataDirectoryDamaged');
    await eventually(() => expect(slack.messages).not.toEqual([]));

    const operator = own(startOperator(database));
    await database.annotate({ 'pgwhy.io/auto-rebuild': 'true' });
    await eventually(() => expect(operator.replaced).toEqual(['pg-2']));
    await database.reaches('Degraded=False/AsExpected');
    // Two functions send these, in either order.
    for (const news of [/^Resolved/, /The rebuild of pg-2 is done/])
      await eventually(() => expect(slack.texts()).toContainEqual(expect.stringMatching(news)));

    const { code, stdout } = await service.command('doctor', '-o', 'json');
    const lacking = JSON.parse(stdout).checks.filter(({ status }) => status !== 'ok');
    expect({ code, statuses: [...new Set(lacking.map(({ status }) => status))] }).toEqual({
      code: 0,
      statuses: ['warning'],
    });
    for (const resource of ['poolers.postgresql', 'databases.postgresql', 'poddisruptionbudgets.policy'])
      expect(lacking.map(({ detail }) => detail).join()).toContain(`list ${resource}`);
  });
});

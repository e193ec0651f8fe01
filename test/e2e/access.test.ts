import { existsSync } from 'node:fs';
import { Database } from '../harness/lab/database.ts';
import { pgwhy, Service } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ, WRITE } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually } from '../harness/support/wait.ts';

const without = (rules, ...denied) =>
  rules
    .map((rule) => ({ ...rule, resources: rule.resources.filter((resource) => !denied.includes(resource)) }))
    .filter(({ resources }) => resources.length > 0);

describeLab('RBAC', ({ lab, own, watchedNamespace }) => {
  test("with rights in one namespace only, it works in the context's namespace untold", async () => {
    const [mine, theirs] = await Promise.all(
      ['mine', 'theirs'].map(async (name) => Database.serving(lab, await lab.namespace(name))),
    );
    const kubeconfig = await lab.kubeconfigFor('one-namespace', [...READ, ...WRITE], 'mine');
    const service = await own(new Service(lab, { kubeconfig })).start();

    await Promise.all([mine.crash({ log: make.LOST_CONTROL_FILE }), theirs.crash()]);
    await mine.reaches('Available=False/DataDirectoryDamaged');
    expect(Object.keys(await theirs.conditions())).toEqual(['Ready']);
    expect(service.process.stderr).toContain('working in namespace mine only');
    await service.stop();
    expectOneLine(
      await service.command('run', '-A'),
      /missing permission to list clusters.postgresql.cnpg.io in all namespaces/,
    );
  });

  test('run --dry-run works with read-only rights, says what it would do, and changes nothing', async () => {
    const kubeconfig = await lab.kubeconfigFor('read-only', READ);
    const { namespace, service, slack } = await watchedNamespace({ kubeconfig, args: ['--dry-run'] });
    const database = await Database.serving(lab, namespace);
    await database.crash();
    const before = await lab.api.get(database.resource);

    await eventually(() => {
      expect(service.process.stdout).toMatch(/conditions.write \(dry-run\).*Available=False\/CrashLoop/);
      expect(service.process.stdout).toMatch(/message.send \(dry-run\) +to slack: incident opened/);
    });
    const { code, stdout, stderr } = await service.stop();
    expect(code).toBe(0);
    expect(stdout + stderr).not.toMatch(/failed|permission/);
    expect(await lab.api.get(database.resource)).toEqual(before);
    expect((await database.events()).filter(({ source }) => source.component === 'pgwhy')).toEqual([]);
    expect(slack.messages).toEqual([]);
    expect(existsSync(service.stateDir)).toBe(false);
  });

  test('with conditions off it needs no right to write, and still tells Slack', async () => {
    const kubeconfig = await lab.kubeconfigFor('no-conditions', READ);
    const { namespace, slack } = await watchedNamespace({
      kubeconfig,
      config: { conditions: { enabled: false } },
    });
    await (await Database.serving(lab, namespace)).crash();
    await eventually(() => expect(slack.texts()).toEqual([expect.stringMatching(/is down: CrashLoop/)]));
  });

  test('without quotas, Events and logs it warns, and still finds what the pods show', async () => {
    const kubeconfig = await lab.kubeconfigFor(
      'bare',
      without([...READ, ...WRITE], 'resourcequotas', 'events', 'pods/log'),
    );
    const { namespace, service, slack } = await watchedNamespace({ kubeconfig });
    const database = await Database.serving(lab, namespace);
    await database.crash({ log: make.LOST_CONTROL_FILE });

    await database.reaches('Available=False/CrashLoop');
    await eventually(() => expect(slack.messages).toHaveLength(1));
    expect(service.process.stderr).toContain(
      `missing permission to list resourcequotas in namespace ${namespace}`,
    );
  });

  test('a caller who may not read logs is shown what the stored conditions say, labelled so', async () => {
    const { namespace } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash({ log: make.LOST_CONTROL_FILE });
    await database.reaches('Degraded=True/DataDirectoryDamaged');

    const kubeconfig = await lab.kubeconfigFor('no-logs', without(READ, 'pods/log'));
    const { code, stdout } = await pgwhy(['diagnose', '-n', namespace, '--kubeconfig', kubeconfig]);
    expect(code).toBe(1);
    expect(stdout).toContain('Down: CrashLoop');
    expect(stdout).toContain(`missing permission to get pods/log in namespace ${namespace}`);
    expect(stdout).toMatch(
      /Stored condition Degraded=True\/DataDirectoryDamaged, written earlier by pgwhy.*\n.*pg_control/,
    );
  });

  test.each([
    ['nothing', [], 'list clusters.postgresql.cnpg.io'],
    ['no-pods', without([...READ, ...WRITE], 'pods'), 'list pods'],
    [
      'no-watch',
      READ.map((rule) => ({ ...rule, verbs: ['get', 'list'] })),
      'watch clusters.postgresql.cnpg.io',
    ],
    ['no-status', READ, 'patch clusters.postgresql.cnpg.io/status'],
  ])(
    'run with the rights "%s" names the verb and the resource, and exits 2',
    async (name, rules, missing) => {
      const service = new Service(lab, { kubeconfig: await lab.kubeconfigFor(name, rules) });
      expectOneLine(await service.command('run'), new RegExp(`missing permission to ${missing} in `));
    },
  );

  test('diagnose, wait and cleanup name what is missing too, and unread pods are not taken for absent', async () => {
    const namespace = await lab.namespace('hidden');
    await Database.serving(lab, namespace);
    const flags = ['-n', namespace, '--kubeconfig', await lab.kubeconfigFor('stranger', [])];
    for (const command of [['diagnose'], ['wait', 'pg'], ['cleanup']]) {
      expectOneLine(
        await pgwhy([...command, ...flags]),
        /missing permission to list clusters.postgresql.cnpg.io in namespace hidden/,
      );
    }

    const kubeconfig = await lab.kubeconfigFor('podless', without(READ, 'pods'));
    const { code, stdout, stderr } = await pgwhy(['diagnose', '-n', namespace, '--kubeconfig', kubeconfig]);
    expect(stdout).toContain('hidden/pg  Unknown');
    expect({ code, stderr }).toEqual({
      code: 2,
      stderr: 'pgwhy: missing permission to list pods in namespace hidden\n',
    });
  });

  test('a token that the API server does not know gives one line', async () => {
    const kubeconfig = lab.writeKubeconfig('expired', { token: 'expired' });
    expectOneLine(
      await pgwhy(['diagnose', '--kubeconfig', kubeconfig]),
      /rejects the kubeconfig's credentials/,
    );
  });
});

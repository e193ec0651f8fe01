import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { Database } from '../harness/lab/database.ts';
import { launch, pgwhy } from '../harness/support/cli.ts';
import { describeLab, expectOneLine } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually } from '../harness/support/wait.ts';

describeLab('the commands, live', ({ lab, watchedNamespace }) => {
  const against = (namespace, ...args) => [...args, '-n', namespace, '--kubeconfig', lab.kubeconfig];

  test("diagnose says the same live as from kubectl's dump, and its exit code follows the health", async () => {
    const namespace = await lab.namespace('look');
    await Database.serving(lab, namespace, { name: 'fine' });
    await Database.bootstrapping(lab, namespace, { name: 'stuck', priorityClassName: 'gold' });

    const live = await eventually(async () => {
      const { code, stdout } = await pgwhy(against(namespace, 'diagnose', '-o', 'json'));
      expect(code).toBe(1);
      return JSON.parse(stdout).clusters;
    });
    expect(live).toMatchObject([
      {
        name: 'stuck',
        health: 'Blocked',
        findings: [{ cause: 'MissingReference', object: { kind: 'Job', name: 'stuck-1-initdb' } }],
      },
      { name: 'fine', health: 'Healthy', findings: [] },
    ]);

    const [create, patch] = live[0].findings[0].fix;
    expect(create.command).toContain(`kubectl --kubeconfig ${lab.kubeconfig} create priorityclass `);
    expect(patch.command).toContain(`kubectl --kubeconfig ${lab.kubeconfig} -n look `);

    const kinds = 'clusters.postgresql.cnpg.io,pods,jobs,pvc,resourcequotas,events';
    const dump = await promisify(execFile)('kubectl', against(namespace, 'get', kinds, '-o', 'yaml'), {
      env: { PATH: lab.path, HOME: lab.dir },
    });
    expect(
      JSON.parse(
        (await pgwhy(against(namespace, 'diagnose', '-f', '-', '-o', 'json'), { input: dump.stdout })).stdout,
      ).clusters,
    ).toEqual(live);

    expect((await pgwhy(against(namespace, 'diagnose', 'fine'))).code).toBe(0);
    expectOneLine(
      await pgwhy(against(namespace, 'diagnose', 'absent')),
      /no database named absent in namespace look/,
    );
    const everywhere = await pgwhy(['diagnose', '-A'], {
      env: { KUBECONFIG: ['/nonexistent', lab.kubeconfig].join(delimiter) },
    });
    expect(everywhere.stdout).toContain('look/stuck  Blocked: MissingReference');
  });

  test('wait waits for a database that does not exist yet, with no pgwhy running', async () => {
    const namespace = await lab.namespace('later');
    const [available, healthy] = ['available', 'healthy'].map((goal) =>
      launch(against(namespace, 'wait', 'pg', '--for', goal, '--timeout', '90s')),
    );
    const database = await Database.create(lab, namespace, { instances: 2 });
    await database.serve(1);

    expect((await available.ended).code).toBe(0);
    expect(healthy.child.exitCode).toBeNull();
    await database.addClaim('pg-2', { state: 'ready' });
    await database.addPod('pg-2', 'replica');
    expect(await healthy.ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('2 of 2 instances ready'),
    });
  });

  test('wait fails with the cause as soon as the database is blocked or unrecoverable', async () => {
    const namespace = await lab.namespace('doomed');
    const damaged = await Database.serving(lab, namespace, { name: 'damaged' });
    await damaged.crash({ log: make.LOST_CONTROL_FILE });
    await lab.quota(namespace, { 'requests.cpu': '2' });
    const blocked = pgwhy(against(namespace, 'wait', 'pg', '--timeout', '90s'));
    await Database.create(lab, namespace, { resources: { requests: { cpu: '4' } } });

    expect(await blocked).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Blocked: QuotaExceeded'),
    });
    expect(await pgwhy(against(namespace, 'wait', 'damaged'))).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('(unrecoverable)'),
    });
  });

  test('wait exits 3 on a time-out, and says how things stand', async () => {
    const namespace = await lab.namespace('slow');
    await (await Database.serving(lab, namespace)).crash();
    expect(await pgwhy(against(namespace, 'wait', 'pg', '--timeout', '0'))).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('CrashLoop'),
    });
    expect(await pgwhy(against(namespace, 'wait', 'absent', '--timeout', '1s'))).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('slow/absent does not exist'),
    });
  });

  test('run prints incidents and serves metrics, and history tells the whole story', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    await Database.serving(lab, namespace, { name: 'other' });
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await eventually(() =>
      expect(service.process.stdout).toMatch(/\/pg +incident.opened +Down\/CrashLoop: pg is down/),
    );
    const metrics = await (await service.get('/metrics')).text();
    expect(metrics).toContain('pgwhy_databases{health="Down"} 1\n');
    expect(metrics).toContain('pgwhy_open_incidents{cause="CrashLoop"} 1\n');

    await database.recover();
    await eventually(async () => {
      const story = (await service.history('pg')).filter(({ action }) => /^(incident|message)/.test(action));
      expect(story.map(({ action }) => action)).toEqual([
        'incident.opened',
        'message.send',
        'incident.closed',
        'message.send',
      ]);
      expect(new Set(story.map(({ incidentId }) => incidentId)).size).toBe(1);
    });
    const { stdout } = await service.command('history', 'pg', '--since', '1h');
    expect(stdout).toMatch(/conditions.write .*Available=False\/CrashLoop/);
    expect(stdout).not.toContain('/other');
    expect(stdout + service.process.stderr).not.toContain(slack.url);
    expect(await service.history('--since', make.iso(Date.now() + 60_000))).toEqual([]);
    expect(await service.history('-n', 'elsewhere')).toEqual([]);
  });

  test("cleanup removes our conditions and no one else's, and closes incidents as no longer watched", async () => {
    const { namespace, service, slack } = await watchedNamespace({
      config: { conditions: { stalled: true } },
    });
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await eventually(() => expect(slack.messages).toHaveLength(1));
    await service.stop();
    const before = await database.conditions();

    const rehearsal = await service.command('cleanup', '--dry-run');
    expect(rehearsal.stdout).toMatch(/would remove conditions .*Stalled\n.*would close incident/);
    expect(await database.conditions()).toEqual(before);
    expect(slack.messages).toHaveLength(1);

    expect(await service.command('cleanup')).toMatchObject({ code: 0, stderr: '' });
    expect(await database.conditions()).toEqual({ Ready: before.Ready });
    expect(slack.texts()[1]).toMatch(/is no longer watched/);
    expect((await service.history()).map(({ actor }) => actor)).toContain('cleanup');
    expect(await service.command('cleanup')).toMatchObject({ code: 0, stdout: 'Nothing to clean up.\n' });
  });
});

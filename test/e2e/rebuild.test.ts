import { writeFileSync } from 'node:fs';
import { Database } from '../harness/lab/database.ts';
import { startOperator } from '../harness/lab/operator.ts';
import { pgwhy, Service } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ, REBUILD, WRITE } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { eventually, throughout, until } from '../harness/support/wait.ts';

const UNRECOVERABLE = 'alpha.cnpg.io/unrecoverable';
const OPT_IN = { 'pgwhy.io/auto-rebuild': 'true' };

describeLab('rebuilding a replica', ({ lab, own, watchedNamespace }) => {
  let kubeconfig;
  beforeAll(async () => (kubeconfig = await lab.kubeconfigFor('pgwhy', [...READ, ...WRITE, ...REBUILD])));

  /** A pgwhy with only the documented rights, and a database whose pg-2 is damaged. */
  async function scene(remediation, { annotations, damage = true, ...options } = {}) {
    const config = { remediation: { after: '1s', primaryStableFor: 0, ...remediation } };
    const watched = await watchedNamespace({ config, kubeconfig, ...options });
    const { namespace, service } = watched;
    const database = await Database.serving(lab, namespace, { instances: 3 });
    if (annotations) await database.annotate(annotations);
    if (damage)
      await database.crash({ serial: 2, log: make.LOST_CONTROL_FILE, at: make.iso(Date.now() - 5000) });
    return {
      ...watched,
      database,
      rebuild: (...args) =>
        pgwhy([
          'rebuild',
          '-n',
          namespace,
          '--config',
          service.flags[1],
          '--kubeconfig',
          lab.kubeconfig,
          ...args,
        ]),
      annotations: async () => (await lab.api.get(database.pod(2))).metadata.annotations,
      hears: (reason) =>
        until(reason, async () => (await database.events()).find((event) => event.reason === reason)),
    };
  }
  const asked = ({ annotations }) =>
    until('the annotation', async () => (await annotations())[UNRECOVERABLE]);
  const unasked = ({ annotations }) =>
    eventually(async () =>
      expect(Object.keys(await annotations()).join()).not.toMatch(/unrecoverable|pgwhy/),
    );

  test('auto never gives up a diverged volume, and a person does only by naming the loss', async () => {
    const { database, rebuild, hears } = await scene(
      { mode: 'auto' },
      { annotations: OPT_IN, damage: false },
    );
    const operator = own(startOperator(database));
    const forked = "requested starting point 0/5000000 on timeline 1 is not in this server's history";
    const log = [make.logLine.postgres('FATAL', forked), make.LOST_CONTROL_FILE].join('\n');
    await database.crash({ serial: 2, log, at: make.iso(Date.now() - 5000) });
    expect((await hears('RebuildRefused')).message).toContain('Checks failed: no-unique-data.');
    expect(await rebuild('pg-2', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/may hold the only copy of some commits.*--discard-diverged-commits/),
    });
    expect(operator.replaced).toEqual([]);

    const { code, stdout } = await rebuild('pg-2', '--yes', '--discard-diverged-commits');
    expect(stdout).toMatch(
      /^waived .*Commits that only pg-2 holds are lost.*asked for by admin with --discard-diverged-commits, is accepted/ms,
    );
    expect(code).toBe(0);
    expect(operator.replaced).toHaveLength(1);
  });

  test('a ready replica that lacks WAL is left alone by auto without its status, and rebuilt for a person', async () => {
    const { database, rebuild } = await scene({ mode: 'auto' }, { annotations: OPT_IN, damage: false });
    const operator = own(startOperator(database));
    await lab.api.setStatus(database.pod(1), make.running('postgres', make.iso(Date.now() - 600_000)));
    const removed = make.logLine.postgres(
      'FATAL',
      'could not receive data from WAL stream: ERROR:  requested WAL segment 01 has already been removed',
    );
    const log = [300, 150, 0].map((age) =>
      JSON.stringify({ ts: make.iso(Date.now() - age * 1000), ...JSON.parse(removed) }),
    );
    lab.kubelet.setLog(database.pod(2), 'postgres', log.join('\n'));
    await database.reaches('Degraded=True/WALUnavailable', 90_000);
    await throughout(3000, () => expect(operator.replaced).toEqual([]));

    expect(await rebuild('pg-2', '--yes')).toMatchObject({ code: 0 });
    expect(operator.replaced).toEqual(['pg-2']);
  }, 180_000);

  test('a request is checked, carried out and followed to its end, and the incident resolves', async () => {
    const { database, slack, service, rebuild } = await scene({ mode: 'request' });
    const operator = own(startOperator(database));
    await eventually(() =>
      expect(JSON.stringify(slack.messages)).toMatch(/pgwhy rebuild pg-2 -n team-\d+ --yes"/),
    );
    expect(await rebuild('pg-1', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('pg-1 is the primary'),
    });
    expect(await rebuild('pg-2', '--dry-run')).toMatchObject({
      code: 0,
      stdout: expect.not.stringContaining('failed'),
    });
    expect(await rebuild('pg-2')).toMatchObject({ code: 2, stderr: expect.stringContaining('pass --yes') });
    expectOneLine(await rebuild('pg-9'), /no pod named pg-9/);
    expect(operator.replaced).toEqual([]);

    const { code, stdout } = await rebuild('pg-2', '--yes');
    expect(stdout).toMatch(
      /asked for by admin, is accepted.*Checks passed: consent, readable.*no-repeat\..*the new pg-2 is ready\.\n$/s,
    );
    expect([code, operator.replaced]).toEqual([0, ['pg-2']]);
    await eventually(() => expect(slack.texts().join('\n')).toMatch(/asked for by admin.*is done/s));
    await eventually(() => expect(slack.texts()).toContainEqual(expect.stringMatching(/^Resolved/)));
    // A look that meets the operator halfway may hold the rebuild for a moment.
    const trail = (await service.history()).filter(({ action }) =>
      /^rebuild.(?!hold|unannotate)/.test(action),
    );
    expect(trail.map(({ action }) => action)).toEqual([
      'rebuild.accept',
      'rebuild.annotate',
      'rebuild.start',
      'rebuild.finish',
    ]);
    expect(trail.every(({ incidentId }) => incidentId)).toBe(true);
  });

  test('auto waits for the opt-in and for a silence to end, then rebuilds a replica that came back empty from a drain', async () => {
    const { database, slack, hears } = await scene({ mode: 'auto' }, { damage: false });
    const operator = own(startOperator(database));
    await database.drain(2);
    await database.reaches('Degraded=True/DataDirectoryDamaged');
    await throughout(2500, () => expect(operator.replaced).toEqual([]));
    await database.annotate({ ...OPT_IN, 'pgwhy.io/silence-until': make.iso(Date.now() + 3_600_000) });
    expect((await hears('RebuildRefused')).message).toContain('it is silenced');

    await database.annotate({ 'pgwhy.io/silence-until': null });
    await hears('RebuildSucceeded');
    await eventually(() => expect(slack.texts()).toContainEqual(expect.stringMatching(/^Resolved/)));
    expect(operator.replaced).toEqual(['pg-2']);
  });

  test('a replacement that fails the same way stops it, and a person is told', async () => {
    const { database, slack, hears } = await scene({ mode: 'auto', coolDown: 0 });
    const operator = own(startOperator(database, () => make.crashLooping()));
    await eventually(() => expect(slack.messages).toHaveLength(1));
    await database.annotate(OPT_IN);
    expect((await hears('RebuildFailed')).message).toContain('fails in the same way');
    await database.crash({
      serial: 2,
      log: make.LOST_CONTROL_FILE,
      restartCount: 9,
      at: make.iso(Date.now() - 5000),
    });
    expect((await hears('RebuildRefused')).message).toContain('is itself a replacement');
    await eventually(() => expect(slack.texts().join()).toContain('has failed and needs a person'));
    expect(operator.replaced).toEqual(['pg-2']);
  });

  test('the request outlives the pod and a kill, and is taken back when a failover begins or the operator does not act', async () => {
    const it = await scene({ mode: 'auto', actWithin: '15s' }, { annotations: OPT_IN });
    const { database, service, hears } = it;
    await asked(it);
    await service.stop('SIGKILL');
    await database.drain(2);
    await service.start();
    await asked(it);

    await service.stop('SIGKILL');
    await database.setStatus({ targetPrimary: 'pg-2' });
    await service.start();
    await unasked(it);
    expect((await hears('RebuildHeld')).message).toContain('pg-2 is to become the primary');

    await database.setStatus({ targetPrimary: 'pg-1' });
    await asked(it);
    expect((await hears('RebuildWithdrawn')).message).toContain('the operator did not act within 15s');
    await unasked(it);
  });

  test('a read that fails takes the annotation back, and so does cleanup', async () => {
    const proxy = own(await startProxy(lab));
    const it = await scene(
      { mode: 'auto', coolDown: 0 },
      { annotations: OPT_IN, kubeconfig: proxy.kubeconfig },
    );
    await asked(it);
    proxy.intercept = ({ path, query }, response) =>
      path.endsWith('/jobs') && !query.watch && response.writeHead(500).end();
    await unasked(it);
    expect(proxy.writes().filter(({ method }) => method === 'DELETE')).toEqual([]);

    await it.service.stop();
    proxy.intercept = () => false;
    const marked = { [UNRECOVERABLE]: 'true', 'pgwhy.io/rebuild': 'x' };
    await lab.api.patch(it.database.pod(2), { metadata: { annotations: marked } });
    await lab.api.patch(it.database.pod(3), { metadata: { annotations: { [UNRECOVERABLE]: 'true' } } });
    expect((await it.service.command('cleanup')).stdout).toContain('pg-2: removed pgwhy.io/rebuild');
    await unasked(it);
    expect((await lab.api.get(it.database.pod(3))).metadata.annotations[UNRECOVERABLE]).toBe('true');
  });

  test('a person stops it by removing the annotation, and a second command follows the first', async () => {
    const it = await scene({ mode: 'request' });
    expect((await it.rebuild('pg-2', '--yes', '--timeout', '0')).code).toBe(3);
    await asked(it);
    expect(await it.rebuild('pg-2', '--yes', '--timeout', '0')).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('which still stands'),
    });
    await lab.api.patch(it.database.pod(2), { metadata: { annotations: { [UNRECOVERABLE]: null } } });
    expect((await it.hears('RebuildWithdrawn')).message).toContain('its annotation was removed');
    await unasked(it);
  });

  test('state that cannot be used takes the annotation back, but a second pgwhy does not', async () => {
    const it = await scene({ mode: 'auto' }, { annotations: OPT_IN });
    await asked(it);
    expectOneLine(await it.service.command('run'), /another pgwhy/);
    await asked(it);
    await it.service.stop('SIGKILL');
    for (const suffix of ['', '-wal']) writeFileSync(`${it.service.stateDir}/pgwhy.db${suffix}`, 'damaged');
    expect((await it.service.command('run')).code).toBe(2);
    await unasked(it);
  });

  test('a database that is no longer watched has its rebuild withdrawn', async () => {
    const it = await scene({ mode: 'auto' }, { annotations: OPT_IN });
    await asked(it);
    await it.database.annotate({ 'pgwhy.io/ignore': 'true' });
    expect((await it.hears('RebuildWithdrawn')).message).toContain('no longer watched');
    await unasked(it);
  });

  test('a pgwhy that only suggests says so, and the command says when none answers', async () => {
    const { database, service, rebuild, annotations } = await scene(
      { mode: 'suggest' },
      { annotations: OPT_IN },
    );
    expect(await rebuild('pg-2', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('remediation.mode is suggest'),
    });
    await service.stop();
    expect(await rebuild('pg-2', '--yes', '--pickup', '2s')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('No pgwhy picked the request up within 2s'),
    });
    const claim = await lab.api.get(make.claim(database.resource, 'pg-2'));
    expect(Object.keys({ ...claim.metadata.annotations, ...(await annotations()) }).join()).not.toMatch(
      /unrecoverable|pgwhy/,
    );
  });

  test('without the right to patch pods it does not start, and a dry run only says what it would do', async () => {
    const reader = await lab.kubeconfigFor('reader', [...READ, ...WRITE]);
    const service = new Service(lab, { kubeconfig: reader, config: { remediation: { mode: 'request' } } });
    expectOneLine(await service.command('run'), /missing permission to patch pods/);

    const it = await scene(
      { mode: 'auto' },
      { annotations: OPT_IN, kubeconfig: reader, args: ['--dry-run'] },
    );
    await eventually(() =>
      expect(it.service.process.stdout).toMatch(/rebuild.accept \(dry-run\).*is accepted/),
    );
    expect((await it.database.events()).filter(({ reason }) => /Rebuild/.test(reason))).toEqual([]);
  });
});

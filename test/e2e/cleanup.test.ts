import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { openForWriting, statePath } from '../../shared/platform/store/sqlite-file.ts';
import { awsEnv } from '../harness/aws/synth.ts';
import { Database } from '../harness/lab/database.ts';
import { Service } from '../harness/support/cli.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { freePorts } from '../harness/support/wait.ts';

const MARKED = { 'alpha.cnpg.io/unrecoverable': 'true', 'pgwhy.io/rebuild': 'x' };
const REQUESTED = { 'pgwhy.io/rebuild-request': 'x' };

describeLab('cleanup that cannot do everything', ({ lab, own, watchedNamespace }) => {
  let namespace, database, ours;
  beforeAll(async () => {
    const watched = await watchedNamespace();
    ({ namespace } = watched);
    database = await Database.serving(lab, namespace, { instances: 3 });
    await database.reaches('Available=True/PrimaryReady');
    await Promise.all([watched.service.stop(), watched.slack.stop()]);
    ours = (await lab.api.get(database.resource)).status.conditions;
  });
  const claim = () => ({ ...database.pod(2), kind: 'PersistentVolumeClaim' });
  beforeEach(async () => {
    for (const serial of [2, 3])
      await lab.api.patch(database.pod(serial), { metadata: { annotations: MARKED } });
    await lab.api.patch(claim(), { metadata: { annotations: REQUESTED } });
    await lab.api.setStatus(database.resource, { conditions: ours });
  });

  /** What of pgwhy's is still in the cluster. */
  async function left() {
    const objects = await Promise.all(
      [database.pod(2), database.pod(3), claim()].map((each) => lab.api.get(each)),
    );
    const marked = objects.filter(({ metadata }) =>
      Object.keys({ ...MARKED, ...REQUESTED }).some((key) => metadata.annotations?.[key]),
    );
    const hasConditions = Object.keys(await database.conditions()).length > 1;
    return [
      ...marked.map(({ kind, metadata }) => `${kind}/${metadata.name}`),
      ...(hasConditions ? ['conditions'] : []),
    ];
  }
  const EVERYTHING = ['Pod/pg-2', 'Pod/pg-3', 'PersistentVolumeClaim/pg-2', 'conditions'];
  const installation = (options = {}) =>
    new Service(lab, { config: { site: 'lab', namespaces: [namespace] }, ...options });

  function withState(stateDir, statement, site = 'lab') {
    const file = openForWriting(stateDir, site);
    file.sqlite.exec(`${statement}; PRAGMA wal_checkpoint(TRUNCATE)`);
    file.close();
  }
  const withFile = (content) => (stateDir) => {
    mkdirSync(stateDir);
    writeFileSync(`${stateDir}/initialized`, '');
    if (content !== undefined) writeFileSync(statePath(stateDir), content);
  };

  test.each([
    ['a corrupt file', withFile('not a database'.repeat(99)), /cannot use the state in/],
    ['an emptied file', withFile(''), /is damaged \(pgwhy.db is empty/],
    ['a removed file', withFile(undefined), /is damaged \(pgwhy.db is empty or was removed/],
    ['a newer format', (dir) => withState(dir, 'PRAGMA user_version = 99'), /has format 99/],
    ["another site's state", (dir) => withState(dir, 'SELECT 1', 'other'), /belongs to site "other"/],
    ['a lost table', (dir) => withState(dir, 'DROP TABLE items'), /no such table: (main\.)?items/],
  ])('with %s, it removes annotations and then conditions, and fails', async (_, damage, reason) => {
    const service = installation();
    damage(service.stateDir);
    const rehearsal = await service.command('cleanup', '--dry-run');
    expect(rehearsal).toMatchObject({ code: 2, stdout: expect.stringContaining('would remove conditions') });
    expect(await left()).toEqual(EVERYTHING);

    const { code, stdout, stderr } = await service.command('cleanup');
    expect(await left()).toEqual([]);
    expect(stdout).toMatch(/^(.*removed pgwhy.io\/rebuild.*\n){3}.*removed conditions .*\n$/);
    expect(stderr).toMatch(/^pgwhy: could not close incidents: [^\n]+\n$/);
    expect(stderr).toMatch(reason);
    expect(code).toBe(2);
  });

  test('it leaves damaged state as it found it', async () => {
    const service = installation();
    withFile('not a database'.repeat(99))(service.stateDir);
    await service.command('cleanup');
    expect(readFileSync(statePath(service.stateDir), 'utf8')).toBe('not a database'.repeat(99));
    rmSync(service.stateDir, { recursive: true });
    expect((await service.command('cleanup')).code).toBe(0);
  });

  test('with AWS unreachable it does the same, unless a forwarder holds the Lease', async () => {
    const service = installation({
      forward: true,
      config: { site: 'lab', namespaces: [namespace], sites: { lab: { access: 'agent' } } },
      env: awsEnv(`http://127.0.0.1:${(await freePorts(1))[0]}`),
    });
    const lease = await lab.api.create({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace: 'default', name: 'pgwhy-lab' },
      spec: { holderIdentity: 'someone', renewTime: '2100-01-01T00:00:00.000000Z' },
    });
    expect((await service.command('cleanup')).stderr).toContain('someone still holds the Lease');
    expect(await left()).toEqual(EVERYTHING);

    await lab.api.remove(lease);
    const { code, stderr } = await service.command('cleanup');
    expect(await left()).toEqual([]);
    expect(stderr).toMatch(/^pgwhy: could not close incidents or retire the site: .*ECONNREFUSED/);
    expect(code).toBe(2);
  });

  test.each([
    ['the list of Clusters', '/clusters', ['conditions'], /cannot list clusters.*could not close incidents/],
    ['one pod', '/pods/pg-2', ['Pod/pg-2'], /cannot patch pods/],
  ])('when the API server refuses %s, the rest is still removed', async (_, refused, remains, reason) => {
    const proxy = own(await startProxy(lab));
    proxy.intercept = ({ path }, response) => path.endsWith(refused) && response.writeHead(500).end();
    const { code, stderr } = await installation({ kubeconfig: proxy.kubeconfig }).command('cleanup');
    expect(await left()).toEqual(remains);
    expect(stderr).toMatch(reason);
    expect(code).toBe(2);
  });
});

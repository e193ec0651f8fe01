// `pgwhy check` on a real control plane: live databases, edits, permissions and drains.
import { spawnSync } from 'node:child_process';
import { checkDatabases } from '../../cli/check/run.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { installKinds } from '../harness/lab/crds.ts';
import { Database } from '../harness/lab/database.ts';
import { pathOf } from '../harness/lab/api.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { until } from '../harness/support/wait.ts';

const config = configSchema.parse({});
/** Those of every bare Cluster on the lab. */
const USUAL = ['NoBackup', 'SingleInstance', 'SharedFate', 'UnboundedSlots', 'NoRoomToRecover'];

describeLab('check', ({ lab }) => {
  beforeAll(() => installKinds(lab, 'ScheduledBackup', 'Backup'));

  async function check(args, manifests?, kubeconfig = lab.kubeconfig) {
    const input = manifests && JSON.stringify({ items: [manifests].flat() });
    const from = manifests ? ['--live', '-f', '-'] : [];
    const { code, stdout, stderr } = await pgwhy(
      ['check', ...args, ...from, '-o', 'json', '--kubeconfig', kubeconfig],
      { input },
    );
    const [cluster = { risks: [] }] = JSON.parse(stdout || stderr).clusters;
    const news = cluster.risks.filter(({ id }) => !USUAL.includes(id));
    return {
      code,
      stderr,
      ...cluster,
      news,
      ids: news.map(({ id }) => id),
      of: (id) => cluster.risks.find((risk) => risk.id === id),
    };
  }
  function follow({ command }) {
    const { status, stderr } = spawnSync('sh', ['-c', command], {
      env: { PATH: `${process.env.PGWHY_LAB_PATH}:/bin:/usr/bin`, HOME: lab.dir },
    });
    expect([status, String(stderr)]).toEqual([0, '']);
  }
  const counted = (quota, resource, amount) =>
    until('the quota', async () => (await lab.api.get(quota)).status.hard[resource] === amount);

  test('a refusal is foreseen for all instances, nothing is created, and the printed raise is just enough', async () => {
    const namespace = await lab.namespace('new');
    const quota = await lab.quota(namespace, { 'requests.cpu': '2500m' });
    const manifest = make.cluster(namespace, 'pg', { instances: 3 });
    const before = await check([], manifest);
    expect([before.code, before.ids]).toEqual([1, ['QuotaExceeded']]);
    expect(before.news[0].evidence[0].text).toBe(
      'requested: requests.cpu=3, used: requests.cpu=0, limited: requests.cpu=2500m',
    );
    for (const [version, kind] of [
      ['postgresql.cnpg.io/v1', 'Cluster'],
      ['batch/v1', 'Job'],
      ['v1', 'Pod'],
      ['v1', 'PersistentVolumeClaim'],
    ])
      expect(await lab.api.list(version, kind, namespace)).toEqual([]);
    expect((await lab.api.get(quota)).status.used).toEqual({ 'requests.cpu': '0' });

    follow(before.news[0].fix[0]);
    await counted(quota, 'requests.cpu', '3');
    const after = await check([], manifest);
    expect(after.ids).toEqual([]);
    expect(after.risks.map(({ summary }) => summary)).toContainEqual(
      expect.stringContaining('the join Job of a replacement'),
    );
  });

  test('an edit counts by its difference, and says what it restarts', async () => {
    const namespace = await lab.namespace('edits');
    // The quota first: its first count can miss a pod that was made just before.
    await lab.quota(namespace, { 'requests.cpu': '2500m' });
    const database = await Database.serving(lab, namespace, { instances: 2 });
    const edit = async (spec) =>
      (await check([], make.cluster(namespace, 'pg', { instances: 2, ...spec }))).ids;
    const cpu = (amount) => ({
      resources: { requests: { cpu: amount, memory: '1024Mi' }, limits: { memory: '1Gi' } },
    });
    const setting = (parameters) => ({ postgresql: { parameters } });

    expect(await edit(cpu('1000m'))).toEqual([]);
    expect(await edit(cpu('1250m'))).toEqual(['RestartOnApply']);
    expect(await edit({ ...cpu('1251m'), primaryUpdateMethod: 'switchover' })).toEqual([
      'QuotaExceeded',
      'SwitchoverOnApply',
    ]);
    expect(await edit({ instances: 3 })).toEqual(['QuotaExceeded']);
    expect(await edit({ instances: 1, ...cpu('2500m') })).toEqual(['RestartOnApply']);
    expect(await edit(setting({ work_mem: '2MB', max_connections: '100', wal_level: 'logical' }))).toEqual(
      [],
    );
    expect(await edit(setting({ max_connections: '120' }))).toEqual(['RestartOnApply']);
    expect(await edit(setting({ 'pg_stat_statements.max': '9000' }))).toEqual(['RestartOnApply']);
    expect(await edit({ logLevel: 'debug' })).toEqual(['RestartOnApply']);
    const switching = (max_connections) =>
      edit({ ...setting({ max_connections }), primaryUpdateMethod: 'switchover' });
    expect([await switching('120'), await switching('80')]).toEqual([
      ['SwitchoverOnApply'],
      ['RestartOnApply'],
    ]);
    expect(await edit({ storage: { size: '20Gi', storageClass: 'standard' } })).toEqual(['ResizeStuck']);
    await expect(
      lab.api.patch(make.claim(database.resource, 'pg-1'), {
        spec: { resources: { requests: { storage: '20Gi' } } },
      }),
    ).rejects.toThrow(/must support resize/);
    expect((await lab.api.get(database.resource)).metadata.generation).toBe(1);
  });

  test('what the same input brings is not missing', async () => {
    const namespace = await lab.namespace('together');
    await lab.quota(namespace, { 'requests.cpu': '500m' });
    const manifest = make.cluster(namespace, 'pg', {
      priorityClassName: 'gold',
      storage: { size: '1Gi', storageClass: 'fast' },
    });
    expect((await check([], manifest)).ids).toEqual([
      'QuotaExceeded',
      'MissingReference',
      'PVCProvisioningFailed',
    ]);
    const brought = [
      {
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { namespace, name: 'team-quota' },
        spec: { hard: { 'requests.cpu': '4' } },
      },
      { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'gold' }, value: 1 },
      {
        apiVersion: 'storage.k8s.io/v1',
        kind: 'StorageClass',
        metadata: { name: 'fast' },
        provisioner: 'a.b/c',
      },
    ];
    expect((await check([], [manifest, ...brought])).ids).toEqual([]);
    const elsewhere = await check([], make.cluster('not-yet', 'pg'));
    expect([elsewhere.ids, elsewhere.unchecked[0].reason]).toEqual([
      [],
      expect.stringContaining('"not-yet" not found'),
    ]);
  });

  test("what the caller may not do is unchecked, and the chart's rights allow no dry run", async () => {
    const namespace = await lab.namespace('strict', { 'pod-security.kubernetes.io/enforce': 'restricted' });
    await lab.quota(namespace, { pods: '0' });
    const manifest = make.cluster(namespace, 'pg', {
      securityContext: { privileged: true, allowPrivilegeEscalation: true },
    });
    const reasonsIn = ({ unchecked }) => unchecked.map(({ reason }) => reason).join();
    expect((await check([], manifest)).ids).toEqual(['QuotaExceeded', 'AdmissionDenied']);

    const reader = await check([], manifest, await lab.kubeconfigFor('reader', READ));
    expect(reader.ids).toEqual(['QuotaExceeded']);
    expect(reasonsIn(reader)).toMatch(/missing permission to create pods in namespace strict/);
    const stranger = await check([], manifest, await lab.kubeconfigFor('stranger', READ, 'default'));
    expect(stranger.ids).toEqual([]);
    expect(reasonsIn(stranger)).toMatch(/missing permission to list clusters/);

    const { report } = await checkDatabases(
      { manifests: JSON.stringify(manifest), live: true, kubeconfig: lab.kubeconfig },
      config,
    );
    expect(report.clusters[0].risks.map(({ id }) => id)).not.toContain('AdmissionDenied');
    expect(reasonsIn(report.clusters[0])).toMatch(/no dry run was made/);
  });

  test("a live database's risks are mended by their commands, or accepted on its Namespace", async () => {
    const namespace = await lab.namespace('live');
    const backup = {
      barmanObjectStore: { destinationPath: 's3://live', s3Credentials: { inheritFromIAMRole: true } },
    };
    await Database.serving(lab, namespace, {
      instances: 2,
      backup,
      postgresql: { pg_hba: ['host all all all md6'] },
    });
    const before = await check(['live/pg']);
    expect(before.risks.filter(({ level }) => level === 'high').map(({ id }) => id)).toEqual([
      'InvalidConfiguration',
      'NoBackup',
      'SharedFate',
    ]);
    expect(await pgwhy(['diagnose', 'live/pg'], { env: { KUBECONFIG: lab.kubeconfig } })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(
        'High risks: InvalidConfiguration, NoBackup, SharedFate. See: pgwhy check live/pg\n',
      ),
    });

    for (const id of ['InvalidConfiguration', 'NoBackup', 'UnboundedSlots', 'NoRoomToRecover'])
      if (before.of(id).fix[0].command) follow(before.of(id).fix[0]);
    const annotations = { 'pgwhy.io/accept-risks': 'SharedFate: there is one node' };
    await lab.api.patch(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
      { metadata: { annotations } },
    );
    const after = await check(['-n', namespace]);
    expect([after.code, after.risks.map(({ id }) => id)]).toEqual([0, ['NoRoomToRecover', 'SharedFate']]);
    expect(after.of('SharedFate').accepted).toEqual({ reason: 'there is one node', on: 'Namespace live' });
    expect((await check(['-n', 'default'])).stderr).toBe('pgwhy: no database in namespace default\n');
    expectOneLine(
      await pgwhy(['check', 'live/other', '--kubeconfig', lab.kubeconfig]),
      /no database named other/,
    );
  });

  describe('--drain', () => {
    let serial = 0;
    /** One pod on each of `where`, the primary first, on nodes that only this database may use. */
    async function spread(where, { nodes = 3, spec = {}, isLocal = false } = {}) {
      const namespace = await lab.namespace(`drain-${++serial}`);
      const node = (index) => `${namespace}-${index}`;
      const room = { cpu: '4', memory: '8Gi', pods: '10' };
      for (let index = 0; index < nodes; index++)
        await lab.api.create({
          apiVersion: 'v1',
          kind: 'Node',
          metadata: { name: node(index), labels: { for: namespace } },
          status: { capacity: room, allocatable: room },
        });
      const database = await Database.create(lab, namespace, { instances: where.length, ...spec });
      for (const [index, at] of where.entries()) {
        const pod = make.instancePod(database.resource, `pg-${index + 1}`, index ? 'replica' : 'primary');
        await lab.api.create({
          ...pod,
          spec: { ...pod.spec, nodeName: node(at), nodeSelector: { for: namespace } },
        });
        await lab.api.setStatus(pod, make.running('postgres'));
        if (!isLocal) continue;
        await database.addClaim(pod.metadata.name);
        const { volumeName } = (await lab.api.get(make.claim(database.resource, pod.metadata.name))).spec;
        const matchFields = [{ key: 'metadata.name', operator: 'In', values: [node(at)] }];
        await lab.api.patch(
          { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: volumeName } },
          { spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchFields }] } } } },
        );
      }
      for (const [role, minAvailable] of [
        ['primary', 1],
        ['replica', where.length - 2],
      ].filter(([, count]) => count > 0)) {
        const selector = { matchLabels: { 'cnpg.io/cluster': 'pg', role } };
        const budget = await lab.api.create({
          apiVersion: 'policy/v1',
          kind: 'PodDisruptionBudget',
          metadata: { namespace, name: role },
          spec: { minAvailable, selector },
        });
        await until('the budget', async () => (await lab.api.get(budget)).status.currentHealthy);
      }
      const isEvictable = (instance) =>
        lab.api
          .call('POST', `${pathOf(database.pod(instance))}/eviction?dryRun=All`, {
            apiVersion: 'policy/v1',
            kind: 'Eviction',
            metadata: { name: `pg-${instance}` },
          })
          .then(
            () => true,
            ({ status }) => status !== 429,
          );
      return {
        database,
        isEvictable,
        drain: async (index) => (await check(['--drain', node(index)])).risks.map(({ id }) => id),
      };
    }

    test('a lone primary blocks it, as the API server confirms', async () => {
      const { drain, isEvictable } = await spread([0]);
      expect([await drain(0), await isEvictable(1)]).toEqual([['DrainBlocked'], false]);
      expect(await drain(1)).toEqual([]);
    });

    test('a primary switches over, and a replica goes quietly unless the other is down', async () => {
      const { drain, isEvictable, database } = await spread([0, 1, 2]);
      expect([await drain(0), await drain(1), await isEvictable(2)]).toEqual([['DrainSwitchover'], [], true]);
      await database.crash({ serial: 3 });
      await until('the budget', async () => !(await isEvictable(2)));
      expect(await drain(1)).toEqual(['DrainBlocked']);
    });

    test('the only synchronous standby takes the quorum with it', async () => {
      const { drain } = await spread([0, 1], {
        spec: { postgresql: { synchronous: { method: 'any', number: 1 } } },
      });
      expect(await drain(1)).toEqual(['DrainLosesQuorum']);
    });

    test('a local volume has nowhere to go', async () => {
      expect(await (await spread([0, 1], { isLocal: true })).drain(1)).toEqual(['NowhereToGo']);
    });

    test('a misspelt node is bad input', async () => {
      expectOneLine(
        await pgwhy(['check', '--drain', 'node-l', '--kubeconfig', lab.kubeconfig]),
        /there is no node node-l/,
      );
    });
  });
});

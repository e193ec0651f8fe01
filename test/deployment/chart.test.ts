import { readFileSync } from 'node:fs';
import { apiClient } from '../harness/lab/api.ts';
import { Database } from '../harness/lab/database.ts';
import { ROOT } from '../harness/support/cli.ts';
import { describeLab, READ, REBUILD, WRITE } from '../harness/support/e2e.ts';
import { asLines, CHART, Release, rightsOf } from '../harness/support/helm.ts';
import * as make from '../harness/support/objects.ts';
import { startWebhook } from '../harness/services/slack.ts';
import { eventually, until } from '../harness/support/wait.ts';
import { parse } from '../harness/support/yaml.ts';

const READS = asLines(READ);
const WRITES = asLines(WRITE);
const REMEDIATION = [
  ...asLines(REBUILD),
  ...['pods', 'persistentvolumeclaims', 'jobs', 'nodes', 'namespaces', 'deployments'].map(
    (kind) => `list ${kind}`,
  ),
  'get clusters',
  'get pods/log',
];
const LEASE = ['create leases', 'get leases:pgwhy-prod', 'patch leases:pgwhy-prod'];
const LAMBDA = { group: 'pgwhy-conditions-prod' };
const ROLE = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::111122223333:role/pgwhy-site-prod' };

const forwarding = (entry) => ({
  mode: 'forward',
  site: 'prod',
  config: { sites: { prod: entry } },
});
const find = (objects, kind) => objects.find((object) => object.kind === kind && !isHook(object));
const isHook = ({ metadata }) => Boolean(metadata.annotations?.['helm.sh/hook']);
const configIn = ({ data }) => JSON.parse(data['config.json']);

describeLab(
  'the Helm chart',
  ({ lab, own }) => {
    const render = (values, ...flags) => new Release(lab, 'pgwhy').render(values, ...flags);
    // The authorizer learns of a binding a moment after it is written.
    const expectRights = (who, namespace, ...expected) =>
      eventually(async () => expect(await rightsOf(lab, who, namespace)).toEqual(expected.sort()), 5000);
    const expectLeft = (release, ...expected) =>
      eventually(async () => {
        await release.reap();
        expect(await release.objects()).toEqual(expected);
      }, 10_000);

    test('embedded, it does its whole job, is refused a Secret, and leaves only its claim and account', async () => {
      const slack = own(await startWebhook());
      const release = await Release.install(lab, 'pgwhy', {
        site: 'prod',
        config: { incidents: { settle: '1s' } },
        envFrom: [{ secretRef: { name: 'slack' } }],
      });
      const secret = await lab.api.create({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace: 'pgwhy', name: 'slack' },
        stringData: { SLACK_WEBHOOK_URL: slack.url },
      });
      const [pod] = await release.pods('watcher');
      const [container] = pod.spec.containers;
      expect(container.securityContext.readOnlyRootFilesystem).toBe(true);
      const service = own(await release.run(pod));
      for (const probe of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
        await until(probe.httpGet.path, async () => (await service.probe(probe)).ok);
      }

      const database = await Database.serving(lab, await lab.namespace('shop'));
      await database.crash({ log: make.LOST_CONTROL_FILE });
      // Only the log tells this cause from a CrashLoop.
      await database.reaches('Available=False/DataDirectoryDamaged');
      await eventually(async () => {
        expect((await database.events()).map(({ reason }) => reason)).toContain('DataDirectoryDamaged');
        expect(slack.texts()).toEqual([expect.stringMatching(/is down: DataDirectoryDamaged/)]);
      });

      const asPod = apiClient({ server: lab.server, ca: lab.tls().cert, token: await release.token() });
      own({ stop: asPod.close });
      await expect(asPod.get(secret)).rejects.toMatchObject({ status: 403 });
      await expectRights(release.account, 'shop', ...READS, ...WRITES);

      const uninstalled = release.helm('uninstall', 'pgwhy');
      const [early] = await release.pods('cleanup');
      await expect(release.get('Deployment', 'pgwhy', 'apps/v1')).rejects.toMatchObject({ status: 404 });
      await expectRights(release.account, 'shop', 'get clusters', 'list clusters', 'patch clusters/status');
      const refused = await (await release.run(early)).ended;
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('another pgwhy is using') });
      await release.finish(early, refused.code);
      await service.stop();

      const [retry] = await release.pods('cleanup');
      const cleaned = await (await release.run(retry)).ended;
      expect(cleaned).toMatchObject({ code: 0, stdout: expect.stringContaining('removed conditions') });
      await release.finish(retry, cleaned.code);
      expect(await uninstalled).toMatchObject({ code: 0 });
      expect(Object.keys(await database.conditions())).toEqual(['Ready']);
      expect(slack.texts().at(-1)).toMatch(/no longer watched/);
      await expectLeft(release, 'PersistentVolumeClaim/pgwhy', 'ServiceAccount/pgwhy');
      await expectRights(release.account, 'shop');

      const { metadata } = await release.get('PersistentVolumeClaim', 'pgwhy');
      await release.upgrade({ site: 'prod' });
      expect((await release.get('PersistentVolumeClaim', 'pgwhy')).metadata.uid).toBe(metadata.uid);
    });

    test('each switch changes only its own rights, and the config agrees with them', async () => {
      const release = await Release.install(lab, 'pgwhy-switches', { site: 'a', rbac: { logs: false } });
      const withoutLogs = READS.filter((right) => right !== 'get pods/log');
      await expectRights(release.account, 'default', ...withoutLogs, ...WRITES);

      const proxying = { site: 'a', config: { postgresMetrics: { source: 'proxy' } } };
      await expect(release.upgrade(proxying)).rejects.toThrow('needs rbac.podsProxy');
      await release.upgrade({ ...proxying, rbac: { podsProxy: true } });
      await expectRights(release.account, 'default', ...READS, ...WRITES, 'get pods/proxy');

      const rebuilding = { site: 'a', config: { remediation: { mode: 'auto' } } };
      await expect(release.upgrade(rebuilding)).rejects.toThrow('needs rbac.remediation');
      await release.upgrade({ ...rebuilding, rbac: { remediation: true } });
      await expectRights(release.account, 'default', ...READS, ...WRITES, 'patch pods');

      await release.upgrade({ site: 'a', config: { conditions: { enabled: false } } });
      await expectRights(release.account, 'default', ...READS);

      const conditions = { enabled: true, stalled: true };
      await release.upgrade({ site: 'a', rbac: { conditions: false }, config: { conditions } });
      await expectRights(release.account, 'default', ...READS);
      expect(configIn(await release.get('ConfigMap', release.name)).conditions).toEqual({
        enabled: false,
        stalled: true,
      });

      const uninstalled = release.helm('uninstall', release.name);
      const [pod] = await release.pods('cleanup');
      await expectRights(release.account, 'default', 'get clusters', 'list clusters');
      const { code } = await (await release.run(pod)).ended;
      await release.finish(pod, code);
      expect([code, (await uninstalled).code]).toEqual([0, 0]);
    });

    test('with listed namespaces it has rights in those alone, and a failed cleanup leaves none', async () => {
      const namespaces = [await lab.namespace('one'), await lab.namespace('two')];
      const release = await Release.install(lab, 'pgwhy-listed', {
        config: { site: 'a', namespaces: [...namespaces, 'one'] },
        persistence: { existingClaim: 'mine' },
        cleanup: { backoffLimit: 0 },
      });
      for (const namespace of namespaces) await expectRights(release.account, namespace, ...READS, ...WRITES);
      await expectRights(release.account, release.namespace);
      expect((await release.objects()).join()).not.toMatch(/ClusterRole|PersistentVolumeClaim/);

      const uninstalled = release.helm('uninstall', release.name);
      const [pod] = await release.pods('cleanup');
      expect(pod.spec.volumes).toContainEqual({
        name: 'state',
        persistentVolumeClaim: { claimName: 'mine' },
      });
      await expectRights(release.account, 'two', 'get clusters', 'list clusters', 'patch clusters/status');
      await expectRights(release.account, 'default');
      await release.finish(pod, 2);
      expect((await uninstalled).code).toBe(1);
      await expectLeft(
        release,
        `Pod/${pod.metadata.name}`,
        'ServiceAccount/pgwhy-listed',
        'Job/pgwhy-listed-cleanup',
      );
    });

    test('forwarding as an agent, it writes the conditions itself', async () => {
      const values = { ...forwarding({ access: 'agent' }), replicas: 2, cleanup: { enabled: false } };
      const release = await Release.install(lab, 'agent', values);
      const [{ spec }] = await release.pods('watcher', 2);
      expect(spec.containers[0].args.join(' ')).toBe(
        'forward --config /etc/pgwhy/config.json --listen :8080',
      );
      expect(spec.volumes.filter((volume) => volume.persistentVolumeClaim)).toEqual([]);

      const account = { user: 'system:serviceaccount:agent:pgwhy' };
      await expectRights(account, 'default', ...READS, ...WRITES);
      await expectRights(account, 'agent', ...READS, ...WRITES, ...LEASE);
      await expectRights(LAMBDA, 'default');

      expect(await release.helm('uninstall', 'agent')).toMatchObject({ code: 0 });
      await expectLeft(release);
    });

    test('forwarding from EKS, only the Lambda writes, and cleanup has the same AWS identity', async () => {
      const entry = { access: 'eks', clusterName: 'prod', serviceAccount: 'eks/sender' };
      const values = { ...forwarding(entry), serviceAccount: { annotations: ROLE } };
      const release = await Release.install(lab, 'eks', values);
      const account = { user: 'system:serviceaccount:eks:sender' };
      await expectRights(account, 'default', ...READS);
      await expectRights(account, 'eks', ...READS, ...LEASE);
      await expectRights(LAMBDA, 'default', 'get clusters', ...WRITES);
      expect((await release.get('ServiceAccount', 'sender')).metadata.annotations).toMatchObject(ROLE);

      await expect(release.upgrade({ ...values, rbac: { conditions: false } })).rejects.toThrow(
        'set conditions.enabled to false',
      );
      await release.upgrade({
        ...values,
        config: { ...values.config, conditions: { enabled: false } },
        rbac: { remediation: true },
      });
      await expectRights(LAMBDA, 'default');
      await expectRights({ group: 'pgwhy-remediate-prod' }, 'default', ...REMEDIATION);
      await expectRights(account, 'default', ...READS);
      await release.upgrade(values);

      const lease = await lab.api.create({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { namespace: 'eks', name: 'pgwhy-prod' },
        spec: { holderIdentity: 'a-forwarder' },
      });

      const uninstalled = release.helm('uninstall', 'eks');
      const [pod] = await release.pods('cleanup');
      expect(pod.spec).toMatchObject({
        serviceAccountName: 'sender',
        containers: [{ args: ['cleanup', '--config', '/etc/pgwhy/config.json'] }],
      });
      expect((await release.get('ServiceAccount', 'sender')).metadata.annotations).toMatchObject(ROLE);
      const cleanup = ['get clusters', 'list clusters', 'patch clusters/status', 'get leases:pgwhy-prod'];
      await expectRights(account, 'eks', ...cleanup);
      await expectRights(LAMBDA, 'default');
      expect(await lab.api.get(lease)).toEqual(lease);

      await release.finish(pod, 0);
      expect(await uninstalled).toMatchObject({ code: 0 });
      await expect(lab.api.get(lease)).rejects.toMatchObject({ status: 404 });
      await expectLeft(release, 'ServiceAccount/sender');
    });

    test('the config passes through whole, site overrides it, and a change restarts the pod', async () => {
      const file = `${ROOT}/examples/pgwhy.yaml`;
      const config = parse(readFileSync(file, 'utf8'));
      const fromFile = await render({}, '--set-file', `config=${file}`);
      const renamed = await render({ config, site: 'other' });
      expect(configIn(find(fromFile, 'ConfigMap'))).toEqual(config);
      expect(configIn(find(renamed, 'ConfigMap'))).toEqual({ ...config, site: 'other' });

      const [before, after] = [fromFile, renamed].map((objects) => find(objects, 'Deployment').spec);
      expect(before.template.metadata.annotations).not.toEqual(after.template.metadata.annotations);
      expect(before).toMatchObject({ replicas: 1, strategy: { type: 'Recreate' } });
    });

    test('both pods get the proxy, the CAs and the extra volumes, and reach the API server directly', async () => {
      const objects = await render({
        site: 'a',
        env: [{ name: 'PROXY', valueFrom: { secretKeyRef: { name: 'proxy', key: 'url' } } }],
        proxy: { httpsProxy: '$(PROXY)', noProxy: ['10.0.0.0/8'] },
        extraCAs: { configMap: 'company', key: 'bundle.pem' },
        extraVolumes: [{ name: 'slack', secret: { secretName: 'slack' } }],
        extraVolumeMounts: [{ name: 'slack', mountPath: '/run/secrets/slack' }],
      });
      const pods = objects.flatMap(({ spec }) => spec?.template?.spec ?? []);
      expect(pods).toHaveLength(2);
      for (const { containers, volumes } of pods) {
        const [{ env, volumeMounts }] = containers;
        expect(env).toMatchObject([
          { name: 'PROXY' },
          { name: 'HTTPS_PROXY', value: '$(PROXY)' },
          {
            name: 'NO_PROXY',
            value: expect.stringMatching(/^\$\(KUBERNETES_SERVICE_HOST\),.*,10.0.0.0\/8$/),
          },
          {
            name: 'PGWHY_HISTORY_COMMAND',
            value: expect.stringMatching(/^kubectl -n pgwhy exec deployment\/pgwhy -- pgwhy history /),
          },
          { name: 'NODE_EXTRA_CA_CERTS', value: '/etc/pgwhy-cas/ca.crt' },
        ]);
        expect(volumes.slice(-2)).toMatchObject([
          { configMap: { name: 'company', items: [{ key: 'bundle.pem', path: 'ca.crt' }] } },
          { name: 'slack' },
        ]);
        expect(volumeMounts.slice(-2)).toMatchObject([{ mountPath: '/etc/pgwhy-cas' }, { name: 'slack' }]);
      }
    });

    test('an account and roles of your own are used, and never replaced by the hook', async () => {
      const serviceAccount = { create: false, name: 'mine' };
      const objects = await render({ site: 'a', serviceAccount, rbac: { create: false } });
      expect(objects.filter(({ kind }) => /ServiceAccount|Role/.test(kind))).toEqual([]);
      expect(objects.flatMap(({ spec }) => spec?.template?.spec.serviceAccountName ?? [])).toEqual([
        'mine',
        'mine',
      ]);
    });

    test('the ServiceMonitor finds the Service, and the alerts are about its series', async () => {
      const objects = await render({
        ...forwarding({ access: 'agent' }),
        serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
        prometheusRule: { enabled: true },
      });
      const [service, monitor] = [find(objects, 'Service'), find(objects, 'ServiceMonitor')];
      expect(monitor.metadata.labels.release).toBe('prometheus');
      expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
      expect(service.spec.ports).toMatchObject([{ name: monitor.spec.endpoints[0].port }]);

      const ours = 'namespace="pgwhy",service="pgwhy"';
      expect(find(objects, 'PrometheusRule').spec.groups[0].rules).toMatchObject([
        { alert: 'PgwhyAbsent', expr: `absent(pgwhy_synced{${ours}})` },
        { alert: 'PgwhyNotSynced', expr: `max(pgwhy_synced{${ours}}) == 0` },
        { alert: 'PgwhyDeadLetters', expr: expect.stringContaining(`{${ours},outcome="dead"}`) },
        { alert: 'PgwhyUnsentEvents', expr: `max(pgwhy_unsent_events{${ours}}) > 0` },
      ]);
    });

    test.each([
      [{}, 'set site, or config.site'],
      [{ site: 'two words' }, 'site two words: expected'],
      [{ site: 'a', mode: 'aws' }, '/mode'],
      [{ site: 'a', rbac: { log: false } }, "'log' not allowed"],
      [{ site: 'a', replicas: 2 }, 'mode embedded runs one replica'],
      [{ site: 'a', config: 'pgwhy.yaml' }, 'pass a file with --set-file'],
      [{ site: 'a', config: { namespaces: 'db' } }, '/config/namespaces'],
      [{ site: 'a', config: 'namespaces: db' }, 'config.namespaces: expected a list'],
      [{ site: 'a', config: { namespaces: [''] } }, '/config/namespaces/0'],
      [{ site: 'a', config: 'namespaces: [""]' }, 'config.namespaces: expected a name'],
      [{ site: 'a', extraCAs: { configMap: 'a', secret: 'b' } }, 'not both'],
      [{ site: 'a', mode: 'forward' }, 'needs config.sites.a.access'],
      [
        { mode: 'forward', site: 'a_b', config: { sites: { a_b: { access: 'agent' } } } },
        "'a_b' does not match",
      ],
      [forwarding({ access: 'eks', clusterName: 'a', serviceAccount: 'ops/x' }), 'ServiceAccount ops/x'],
    ])('it refuses %j', async (values, message) => {
      await expect(render(values)).rejects.toThrow(message);
    });

    test('it lints, and its default image tag is the version of the package', async () => {
      const linted = await new Release(lab, 'pgwhy').helm('lint', '--strict', CHART, '--set', 'site=a');
      expect(linted).toMatchObject({ code: 0 });
      const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8'));
      const { spec } = find(await render({ site: 'a' }), 'Deployment');
      expect(spec.template.spec.containers[0].image).toBe(`pgwhy:${version}`);
    });
  },
  { tools: true },
);

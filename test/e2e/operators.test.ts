// Both operators on one site. The StatefulSet controller and its revisions are the real ones.
import { installKinds } from '../harness/lab/crds.ts';
import { Database } from '../harness/lab/database.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { describeLab, READ, WRITE } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually, sleep, until } from '../harness/support/wait.ts';
import * as zalando from '../harness/support/zalando.ts';

describeLab('a site with both operators', ({ lab, watchedNamespace }) => {
  let kubeconfig;
  beforeAll(async () => {
    await installKinds(lab, 'postgresql', 'Backup', 'ScheduledBackup');
    kubeconfig = await lab.kubeconfigFor('documented', [...READ, ...WRITE]);
  });

  const watched = (more = {}) => watchedNamespace({ kubeconfig, ...more });
  const heard = (slack, text) => eventually(() => expect(JSON.stringify(slack.messages)).toContain(text));

  async function createZalando(namespace) {
    const resource = await lab.api.create(zalando.postgresql(namespace, 'acid-pg', { numberOfInstances: 1 }));
    await lab.api.setStatus(resource, { PostgresClusterStatus: 'Creating' });
    const statefulSet = await lab.api.create(zalando.statefulSet(resource, { volumeClaimTemplates: [] }));
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name: 'acid-pg-0' } };
    const setRole = (role) => lab.api.patch(pod, { metadata: { labels: { 'spilo-role': role } } });
    async function start() {
      await until('its pod', async () => (await lab.api.get(pod)).spec.nodeName);
      await lab.api.setStatus(pod, make.running('postgres'));
      await setRole('master');
      await lab.api.setStatus(resource, { PostgresClusterStatus: 'Running' });
    }
    async function roll(env) {
      const { metadata } = await lab.api.patch(statefulSet, {
        spec: { template: zalando.template(resource, env) },
      });
      await until(
        'the revision',
        async () => (await lab.api.get(statefulSet)).status.observedGeneration === metadata.generation,
      );
      await lab.api.remove(pod);
      await start();
    }
    const reasons = async () =>
      (await lab.api.list('v1', 'Event', namespace))
        .filter(
          ({ source, involvedObject }) =>
            source.component === 'pgwhy' && involvedObject.kind === 'postgresql',
        )
        .map(({ reason }) => reason);
    return { resource, pod, start, roll, setRole, reasons };
  }

  test("a refusal of Zalando's StatefulSet becomes an Event and a message, and the resource is not written", async () => {
    const { namespace, slack, service } = await watched({
      labels: { 'pod-security.kubernetes.io/enforce': 'restricted' },
    });
    const { resource, reasons } = await createZalando(namespace);
    const before = await lab.api.get(resource);

    await heard(slack, 'violates PodSecurity');
    await eventually(async () => expect(await reasons()).toEqual(['AdmissionDenied']));
    expect(await lab.api.get(resource)).toEqual(before);
    expect(service.process.stderr).not.toMatch(/permission|not installed/);
    const waited = await pgwhy(['wait', 'acid-pg', '-n', namespace, '--kubeconfig', kubeconfig]);
    expect(waited).toMatchObject({ code: 1, stdout: expect.stringContaining('AdmissionDenied') });
  });

  test('a lost leader is timed from when its label went, and variables that vanish and return are named', async () => {
    const { namespace, slack } = await watched({ config: { grace: { NoLeader: '3s' } } });
    const database = await createZalando(namespace);
    await database.start();
    const look = async () => {
      const { stdout } = await pgwhy(['diagnose', '-n', namespace, '-o', 'json', '--kubeconfig', kubeconfig]);
      return JSON.parse(stdout).clusters[0];
    };
    expect(await look()).toMatchObject({ operator: 'zalando', health: 'Healthy' });

    lab.kubelet.setLog(
      database.pod,
      'postgres',
      '2026-11-02 09:45:00,101 INFO: waiting for leader to bootstrap\n',
    );
    await database.setRole(null);
    await heard(slack, 'NoLeader');
    await database.setRole('master');
    await eventually(async () => expect(await database.reasons()).toContain('Healthy'));

    await database.roll([]);
    await eventually(async () => expect(await database.reasons()).toContain('NeedlessRollout'));
    await database.roll(zalando.FROM_SECRET);
    expect((await look()).findings).toMatchObject([
      {
        cause: 'NeedlessRollout',
        evidence: [
          { text: 'lacks AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY' },
          { text: expect.stringContaining('and back') },
        ],
      },
    ]);
  });

  test('what the operator itself is refused is read from its log, and its absence from its pod', async () => {
    const home = await lab.namespace('cnpg-system');
    const operator = await eventually(() =>
      lab.api.create({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: {
          namespace: home,
          name: 'operator',
          labels: { 'app.kubernetes.io/name': 'cloudnative-pg' },
        },
        spec: { nodeName: 'node-1', containers: [{ name: 'manager', image: 'operator' }] },
      }),
    );
    await lab.api.setStatus(operator, make.running('manager'));
    const { namespace } = await watched({ config: { grace: { OperatorUnavailable: '4s' } } });
    const refused = await Database.create(lab, namespace);
    const error = 'admission webhook "policy.example.com" denied the request: no claims here';
    const line = { level: 'error', ts: make.iso(), msg: 'Reconciler error', namespace, name: 'pg', error };
    lab.kubelet.setLog(operator, 'manager', `${JSON.stringify(line)}\n`);
    const serving = await Database.serving(lab, namespace, { name: 'other' });

    expect((await refused.reaches('Provisioning=False/AdmissionDenied')).message).toContain(error);
    // Once the follow-up snapshots are over, only the grace period's own timer can bring another look.
    await serving.reaches('Degraded=False/AsExpected');
    await sleep(2500);
    await lab.api.setStatus(operator, make.running('manager', make.iso(), { ready: false }));
    await serving.reaches('Degraded=True/OperatorUnavailable');
    await lab.api.remove(operator);
  });

  test('a failed backup and a lost node show, and an ignored Namespace loses its conditions', async () => {
    const { namespace } = await watched({ config: { grace: { NodeLost: '1s' } } });
    const database = await Database.serving(lab, namespace);
    const backup = async (name, status) => {
      const head = { apiVersion: 'postgresql.cnpg.io/v1', kind: 'Backup', metadata: { namespace, name } };
      await lab.api.setStatus(await lab.api.create({ ...head, spec: { cluster: { name: 'pg' } } }), status);
    };
    await backup('first', { phase: 'failed', error: 'exit status 2' });
    await database.reaches('Degraded=True/BackupFailed');
    await backup('second', { phase: 'completed' });
    await database.reaches('Degraded=False/AsExpected');

    const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'node-1' } };
    await lab.api.setStatus(database.pod(), { conditions: [{ type: 'Ready', status: 'False' }] });
    await lab.api.setStatus(node, { conditions: [{ type: 'Ready', status: 'Unknown' }] });
    await database.reaches('Available=False/NodeLost');

    const annotations = { 'pgwhy.io/ignore': 'true' };
    await lab.api.patch(
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
      { metadata: { annotations } },
    );
    await eventually(async () => expect(Object.keys(await database.conditions())).toEqual(['Ready']));
  });
});

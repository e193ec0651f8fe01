// Deleting a namespace takes its pods away first, and the database's resource only once they have all stopped.
import { installKinds } from '../harness/lab/crds.ts';
import { Database } from '../harness/lab/database.ts';
import { launch } from '../harness/support/cli.ts';
import { describeLab, READ, WRITE } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { eventually, until } from '../harness/support/wait.ts';
import { postgresql, statefulSet } from '../harness/support/zalando.ts';

const withoutNamespaces = (rules) =>
  rules.map((rule) => ({ ...rule, resources: rule.resources.filter((name) => name !== 'namespaces') }));

describeLab('a namespace that is being deleted', ({ lab, own, watchedNamespace }) => {
  beforeAll(() => installKinds(lab, 'postgresql'));

  /** Call it once the database serves: with so short a grace period, a slow set-up would be reported. */
  const watch = (namespace, kubeconfig?) =>
    watchedNamespace({ config: { grace: { default: '1s' }, namespaces: [namespace] }, kubeconfig });

  /** The database's pods stop at once. Another pod does not, which holds back the deletion of everything else. */
  async function deleteNamespace(resource) {
    const { namespace } = resource.metadata;
    const pods = () => lab.api.list('v1', 'Pod', namespace);
    const [first] = await pods();
    const holder = { name: 'holder', namespace };
    const { spec } = first;
    await lab.api.create({ apiVersion: 'v1', kind: 'Pod', metadata: holder, spec });
    await lab.api.call('DELETE', `/api/v1/namespaces/${namespace}`);
    await until('the pods to be terminating', async () =>
      (await pods()).every(({ metadata }) => metadata.deletionTimestamp),
    );
    for (const pod of await pods()) if (pod.metadata.name !== holder.name) await lab.api.remove(pod);
  }

  /** The first of the two outcomes decides. */
  async function expectDeletedUnpaged({ service, slack }, resource) {
    const isRemoved = async () =>
      (await service.history()).some(({ action }) => action === 'database.removed');
    await until('an outcome', async () => slack.messages.length > 0 || (await isRemoved()), 45_000, 1000);
    expect(slack.texts()).toEqual([]);
    const { metadata, status } = await lab.api.get(resource);
    expect(metadata.deletionTimestamp).toBeUndefined();
    expect(status.conditions ?? []).not.toContainEqual(
      expect.objectContaining({ type: 'Degraded', status: 'True' }),
    );
  }

  async function deleteHealthy(database, watching) {
    await database.reaches('Available=True/PrimaryReady');
    await deleteNamespace(database.resource);
    await expectDeletedUnpaged(watching, database.resource);
  }

  test('pages nobody', async () => {
    const database = await Database.serving(lab, await lab.namespace('plain'));
    await deleteHealthy(database, await watch(database.namespace));
  });

  test('pages nobody while the watch of namespaces lags', async () => {
    const proxy = own(await startProxy(lab));
    const database = await Database.serving(lab, await lab.namespace('lagging'));
    const watching = await watch(database.namespace, proxy.kubeconfig);
    const isNamespaces = ({ path, query }) => path === '/api/v1/namespaces' && query.watch;
    (await until('the watch', () => [...proxy.watches].find(isNamespaces))).freeze();
    await deleteHealthy(database, watching);
  });

  test.each([
    ['role', [...READ, ...WRITE]],
    ['role-without-namespaces', withoutNamespaces([...READ, ...WRITE])],
  ])('pages nobody with the rights of a %s', async (name, rules) => {
    const namespace = await lab.namespace(name);
    const kubeconfig = await lab.kubeconfigFor(name, rules, namespace);
    const database = await Database.serving(lab, namespace);
    await deleteHealthy(database, await watch(namespace, kubeconfig));
  });

  test('with such rights, a pod that goes while its namespace stays is still told of', async () => {
    const namespace = await lab.namespace('staying');
    const kubeconfig = await lab.kubeconfigFor('staying', withoutNamespaces([...READ, ...WRITE]), namespace);
    const database = await Database.serving(lab, namespace);
    const { slack } = await watch(namespace, kubeconfig);
    await database.reaches('Available=True/PrimaryReady');
    await lab.api.remove(database.pod());
    await eventually(() => expect(slack.texts()).toEqual([expect.stringContaining('is down')]));
    expect((await database.events()).filter(({ involvedObject }) => !involvedObject.name)).toEqual([]);
  });

  test("pages nobody for Zalando's operator", async () => {
    const namespace = await lab.namespace('zalando');
    const resource = await lab.api.create(postgresql(namespace, 'acid-pg', { numberOfInstances: 1 }));
    const set = statefulSet(resource, { volumeClaimTemplates: [] });
    set.spec.template.spec.nodeName = 'node-1';
    await lab.api.create(set);
    const [pod] = await until('the pod', async () => {
      const pods = await lab.api.list('v1', 'Pod', namespace);
      return pods.length > 0 && pods;
    });
    await lab.api.patch(pod, { metadata: { labels: { 'spilo-role': 'master' } } });
    await lab.api.setStatus(pod, make.running('postgres'));
    await lab.api.setStatus(resource, { PostgresClusterStatus: 'Running' });
    const watching = await watch(namespace);
    await until('it to be healthy', async () =>
      /pgwhy_databases\{[^}]*"Healthy"[^}]*\} 1/.test(await (await watching.service.get('/metrics')).text()),
    );
    await deleteNamespace(resource);
    await expectDeletedUnpaged(watching, resource);
  });

  test('closes an open incident as deleted', async () => {
    const { namespace, slack } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await eventually(() => expect(slack.messages).toHaveLength(1));
    await deleteNamespace(database.resource);
    await eventually(() => expect(slack.texts().at(-1)).toMatch(/deleted/));
    expect((await lab.api.get(database.resource)).metadata.deletionTimestamp).toBeUndefined();
  });

  test('is no database to wait for, also with read-only rights in that namespace', async () => {
    const namespace = await lab.namespace('waited-for');
    const database = await Database.serving(lab, namespace);
    const kubeconfig = await lab.kubeconfigFor('waiter', READ, namespace);
    await database.crash();
    await deleteNamespace(database.resource);
    const flags = ['-n', namespace, '--kubeconfig', kubeconfig, '--timeout', '3s'];
    const { code, stdout, stderr } = await launch(['wait', 'pg', ...flags]).ended;
    expect({ code, stdout }).toEqual({ code: 3, stdout: '' });
    expect(stderr).toContain('waited-for/pg does not exist');
  });
});

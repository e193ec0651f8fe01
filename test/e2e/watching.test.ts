import { PAGE_SIZE } from '../../shared/platform/kube/client.ts';
import { Database } from '../harness/lab/database.ts';
import { pgwhy, Service } from '../harness/support/cli.ts';
import { describeLab, expectOneLine } from '../harness/support/e2e.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { eventually, throughout } from '../harness/support/wait.ts';

const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } })}\n`;

describeLab(
  'watching a real API server',
  ({ lab, own, watchedNamespace }) => {
    async function throughProxy(config?) {
      const proxy = own(await startProxy(lab));
      const watched = await watchedNamespace({ kubeconfig: proxy.kubeconfig, config });
      const database = await Database.serving(lab, watched.namespace);
      await database.reaches('Available=True/PrimaryReady');
      return { proxy, database, ...watched };
    }

    // First, because it needs a lab without the CRD.
    test('waits for a CRD that is installed later', async () => {
      expectOneLine(await pgwhy(['diagnose', '--kubeconfig', lab.kubeconfig]), /no operator is installed/);
      const { namespace, service } = await watchedNamespace();
      expect(service.process.stderr).toContain(
        'clusters.postgresql.cnpg.io is not installed; waiting for it',
      );
      await lab.installCrd();
      await (await Database.serving(lab, namespace)).reaches('Available=True/PrimaryReady');
    });

    test('lists in pages, and asks only for the objects of databases', async () => {
      const namespace = await lab.namespace('fleet');
      const databases = [];
      for (let index = 0; index <= PAGE_SIZE; index++)
        databases.push(await Database.create(lab, namespace, { name: `pg${index}`, serviceAccount: false }));
      const proxy = own(await startProxy(lab));
      const config = { namespaces: [namespace], grace: { default: '1h' } };
      await watchedNamespace({ kubeconfig: proxy.kubeconfig, config });
      for (const database of databases) await database.reaches('Provisioning=True/InProgress');

      expect(proxy.requests.some(({ path, query }) => path.endsWith('/clusters') && query.continue)).toBe(
        true,
      );
      const selectors = [...proxy.watches].map(
        ({ path, query }) => `${path.split('/').at(-1)} ${query.labelSelector ?? query.fieldSelector ?? ''}`,
      );
      expect(selectors.sort()).toEqual([
        'clusters ',
        'deployments app.kubernetes.io/name=cloudnative-pg',
        'deployments cnpg.io/cluster,cnpg.io/poolerName',
        'events type=Normal,involvedObject.kind=PersistentVolumeClaim',
        'events type=Warning',
        'jobs cnpg.io/cluster,!cnpg.io/poolerName',
        'namespaces metadata.name=fleet',
        'nodes ',
        'persistentvolumeclaims cnpg.io/cluster,!cnpg.io/poolerName',
        'poddisruptionbudgets cnpg.io/cluster,!cnpg.io/poolerName',
        'pods app.kubernetes.io/name=cloudnative-pg',
        'pods cnpg.io/cluster,!cnpg.io/poolerName',
        'pods cnpg.io/cluster,cnpg.io/poolerName',
        'resourcequotas ',
      ]);
    });

    test('survives resets and throttling on every connection', async () => {
      const { proxy, database } = await throughProxy();
      let spoiled = 0;
      proxy.intercept = (_, response) => {
        if (++spoiled > 20) return false;
        if (spoiled % 2) response.destroy();
        else
          response.writeHead(429, { 'retry-after': '1' }).end('Too many requests, please try again later.');
        return true;
      };
      for (const { response } of proxy.watches) response.destroy();
      await database.crash();
      expect((await database.reaches('Available=False/CrashLoop')).message).toContain('pg-1');
    });

    test('after a 410 it lists again and notices what was deleted in the gap', async () => {
      const { proxy, database, slack } = await throughProxy();
      await database.crash();
      await eventually(() => expect(slack.messages).toHaveLength(1));

      const watches = [...proxy.watches];
      for (const watch of watches) watch.freeze();
      await lab.api.remove(database.resource);
      for (const { response } of watches) response.end(EXPIRED);
      await eventually(() => expect(slack.texts()[1]).toMatch(/was deleted/));
    });

    test('does not resolve an incident on the word of a watch that has gone silent', async () => {
      const { proxy, database, slack } = await throughProxy({
        incidents: { settle: '0s', resolveAfter: '5s' },
      });
      await database.crash();
      await eventually(() => expect(slack.messages).toHaveLength(1));
      await database.recover();
      await database.reaches('Available=True/PrimaryReady');

      for (const watch of proxy.watches) if (watch.path.endsWith('/pods')) watch.freeze();
      await database.crash();
      await database.reaches('Available=False/CrashLoop');
      await throughout(2000, () => expect(slack.messages).toHaveLength(1));
    });

    test('is not held up by a list of Events that hangs', async () => {
      const { proxy, database } = await throughProxy();
      proxy.intercept = ({ path, method }) => method === 'GET' && path.endsWith('/events');
      for (const { path, response } of proxy.watches) if (path.endsWith('/events')) response.end(EXPIRED);
      await database.crash();
      expect((await database.reaches('Available=False/CrashLoop')).message).toContain('pg-1');
    });

    test('does not take the refusals of an API server that is starting for its real rights', async () => {
      const proxy = own(await startProxy(lab));
      const service = own(
        new Service(lab, { kubeconfig: proxy.kubeconfig, config: { conditions: { enabled: false } } }),
      );
      await (await service.start()).stop();
      let refusals = 3;
      proxy.intercept = ({ path }, response) =>
        !path.includes('/namespaces/') && refusals-- > 0 && response.writeHead(403).end('{}');
      await service.start();
      expect(service.process.stderr).toContain('watching all namespaces');
    });

    test('does not report a missing pod that only a lagging watch is missing', async () => {
      const { proxy, database, service } = await throughProxy({ grace: { default: '3s' } });
      await lab.api.remove(database.pod());
      await database.reaches('Available=False/Restarting');
      for (const watch of proxy.watches) if (watch.path.endsWith('/pods')) watch.freeze();
      await database.addPod('pg-1', 'primary');

      await database.reaches('Available=True/PrimaryReady');
      expect(JSON.stringify(await service.history())).not.toContain('InstancesNotReady');
    });

    test('says NotObserved, and keeps the incident open, while it cannot read the pods', async () => {
      const { proxy, database, slack } = await throughProxy();
      await database.crash();
      await eventually(() => expect(slack.messages).toHaveLength(1));

      proxy.intercept = ({ path }, response) =>
        path.endsWith('/pods') && response.writeHead(500).end('etcd is unwell');
      for (const { path, response } of proxy.watches) if (path.endsWith('/pods')) response.destroy();
      await database.reaches('Available=Unknown/NotObserved', 60_000);
      await throughout(2000, () => expect(slack.messages).toHaveLength(1));

      proxy.intercept = () => false;
      await database.reaches('Available=False/CrashLoop');
      await throughout(2000, () => expect(slack.messages).toHaveLength(1));
    });
  },
  { crd: false },
);

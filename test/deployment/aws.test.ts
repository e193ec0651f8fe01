// The lab → pgwhy forward → moto, set up from the template → the built bundles on Node 24 → the lab, Slack and the audit log.
import { readFileSync } from 'node:fs';
import Ajv from 'ajv/dist/2020.js';
import { signerOf, startTokenWebhook } from '../harness/aws/eks.ts';
import { ADMIN } from '../harness/aws/moto.ts';
import { Stack } from '../harness/aws/stack.ts';
import { Database } from '../harness/lab/database.ts';
import { startOperator } from '../harness/lab/operator.ts';
import { ROOT, Service } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ, REBUILD, TOOLS_PATH, WRITE } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { startJira } from '../harness/services/jira.ts';
import { startSlack } from '../harness/services/slack.ts';
import { eventually, sleep, throughout } from '../harness/support/wait.ts';

const stack = new Stack();
const LEASES = {
  apiGroups: ['coordination.k8s.io'],
  resources: ['leases'],
  verbs: ['get', 'create', 'patch'],
};
let webhook;

describeLab(
  'pgwhy on AWS',
  ({ lab, own }) => {
    let slack, jira, config;
    const kubeconfigs = {};
    const answerEks = ({ service }) =>
      service === 'eks'
        ? {
            json: {
              cluster: {
                endpoint: lab.server,
                certificateAuthority: { data: lab.tls().cert.toString('base64') },
              },
            },
          }
        : undefined;

    beforeAll(async () => {
      [slack, jira] = await Promise.all([startSlack(), startJira()]);
      config = {
        sites: {
          cloud: { access: 'eks', clusterName: 'lab' },
          factory: { access: 'agent' },
          edge: { access: 'agent' },
        },
        receivers: {
          chat: { ...slack.receiver, token: 'aws-secret:pgwhy/slack-token' },
          board: { ...jira.receiver, token: 'aws-secret:pgwhy/jira-token' },
        },
        routes: [{ to: 'chat' }, { match: { namespace: ['cloud', 'factory', 'storm'] }, to: 'board' }],
        incidents: { settle: '1s', resolveAfter: '1s', storm: { window: '10s' } },
        remediation: { mode: 'auto', after: '1s', primaryStableFor: 0 },
        grace: { WraparoundRisk: '1s' },
        heartbeat: { interval: '2s' },
        watchdog: { silentAfter: '8s' },
      };
      await stack.create(TOOLS_PATH, lab.dir, config);
      await stack.secrets.createSecret({
        Name: 'pgwhy/slack-token',
        SecretString: slack.env.SLACK_BOT_TOKEN,
      });
      await stack.secrets.createSecret({ Name: 'pgwhy/jira-token', SecretString: jira.env.TEST_JIRA });
      stack.aws.intercept = answerEks;
      await stack.startFunctions();

      // On an EKS site only the Lambda's group may write, so a condition there proves the token.
      kubeconfigs.eks = await lab.kubeconfigFor('eks-forwarder', [...READ, LEASES]);
      kubeconfigs.agent = await lab.kubeconfigFor('agent-forwarder', [...READ, ...WRITE, ...REBUILD, LEASES]);
      const writers = {
        conditions: [{ ...READ[0], verbs: ['get'] }, ...WRITE],
        remediate: [...READ, ...REBUILD],
      };
      for (const [name, rules] of Object.entries(writers)) {
        await lab.kubeconfigFor(name, rules);
        const binding = {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'ClusterRoleBinding',
          metadata: { name },
        };
        await lab.api.patch(binding, { subjects: [{ kind: 'Group', name: `pgwhy-${name}-cloud` }] });
      }
    }, 240_000);

    afterEach(() => {
      stack.aws.intercept = answerEks;
      expect(stack.aws.refused.splice(0)).toEqual([]);
      expect(
        Object.values(stack.lambdas).flatMap(({ invocations }) =>
          invocations.filter(({ result }) => result.error),
        ),
      ).toEqual([]);
    });
    afterAll(() => Promise.all([stack.stop(), slack?.stop(), jira?.stop(), webhook?.stop()]));

    function forwarder(
      site,
      namespace,
      { kubeconfig = kubeconfigs[config.sites[site].access], role = `pgwhy-site-${site}`, ...more } = {},
    ) {
      const settings = { ...config, site, namespaces: [namespace], ...more };
      return own(new Service(lab, { forward: true, kubeconfig, config: settings, env: stack.env(role) }));
    }
    const threadsOn = async (subject) => (await slack.threads()).filter(({ text }) => text.includes(subject));
    const ticketsOn = async (subject) =>
      (await jira.tickets()).filter(({ title }) => title.includes(subject));
    const published = () => stack.aws.calls.flatMap(({ input }) => input.Entries ?? []);
    const leads = async (service) =>
      (await (await service.get('/metrics')).text()).includes('\npgwhy_leader 1\n');

    test("what the forwarder scrapes reaches the conditions and Slack, and the instance's numbers stay with it", async () => {
      const namespace = await lab.namespace('scraped');
      await forwarder('factory', namespace, {
        postgresMetrics: { source: 'direct', interval: '1s' },
      }).start();
      const database = await Database.serving(lab, namespace);
      const sessions = [{ application: 'orders', count: 5 }];
      const [primary] = (await database.serveStatistics({ sessions, xidAge: 1.5e9 })).map(own);

      await database.reaches('Degraded=True/WraparoundRisk');
      await eventually(async () =>
        expect(await threadsOn('scraped/pg is degraded: WraparoundRisk')).toHaveLength(1),
      );
      expect(JSON.stringify(published().filter(({ Detail }) => Detail.includes('"scraped"')))).not.toContain(
        'orders',
      );
      primary.state = {};
      await database.reaches('Degraded=False/AsExpected');
    });

    test.each(['cloud', 'factory'])(
      'a stuck cluster on site %s gets its condition, one Slack thread, one ticket and an audit trail',
      async (site) => {
        const namespace = await lab.namespace(site);
        const service = await forwarder(site, namespace).start();
        const quota = await lab.quota(namespace, { 'requests.cpu': '1' });
        const database = await Database.bootstrapping(lab, namespace, {
          resources: { requests: { cpu: '4' } },
        });

        expect((await database.reaches('Provisioning=False/QuotaExceeded')).message).toContain(
          'asks for 4 CPUs',
        );
        await eventually(async () =>
          expect(await threadsOn(`${site}/pg is blocked: QuotaExceeded (${site})`)).toHaveLength(1),
        );
        await eventually(async () =>
          expect(JSON.stringify(await threadsOn(`${site}/pg`))).toContain('|Ticket OPS-'),
        );
        await lab.api.patch(quota, { spec: { hard: { 'requests.cpu': '8' } } });
        await database.reaches('Provisioning=True/InProgress');
        await eventually(async () =>
          expect(await threadsOn(`${site}/pg`)).toMatchObject([
            { replies: [expect.stringContaining('Resolved')] },
          ]),
        );

        await eventually(async () =>
          expect(await ticketsOn(`${site}/pg`)).toMatchObject([{ isOpen: false }]),
        );
        await eventually(async () => {
          const logged = (await stack.auditLog()).filter((record) => record.site === site);
          const story = logged.filter(({ incidentId }) => incidentId).map(({ action }) => action);
          expect(story).toEqual(
            expect.arrayContaining([
              'incident.opened',
              'message.send',
              'conditions.write',
              'incident.closed',
            ]),
          );
          expect(logged.map(({ action }) => action)).toContain('event.create');
          // The log group may get a record twice, with the time of each attempt.
          const stored = await service.history('pg');
          const idsOf = (records) => new Set(records.map(({ id }) => id));
          expect(idsOf(stored)).toEqual(idsOf(logged));
          expect(logged).toEqual(expect.arrayContaining(stored));
        });
        expect(stack.lambdas.classify.node).toMatch(/^v24\./);

        const doctor = await service.command('doctor');
        expect(doctor.stdout).toMatch(new RegExp(`ok +Site ${site}: last heard`));
        expect(doctor.stdout).toMatch(/warning Receiver chat: cannot read secret/);
        expect(doctor.code).toBe(0);
        expect(stack.aws.refused.splice(0)).toMatchObject(Array(2).fill({ operation: 'GetSecretValue' }));
      },
    );

    test.each([
      ['cloud', (database) => database.crash({ serial: 2, log: make.LOST_CONTROL_FILE })],
      ['factory', (database) => database.drain(2)],
    ])('a damaged replica on site %s is rebuilt, and its incident resolves', async (site, damage) => {
      const namespace = await lab.namespace(`rebuild-${site}`);
      await forwarder(site, namespace).start();
      const database = await Database.serving(lab, namespace, { instances: 2 });
      const operator = own(startOperator(database));
      await damage(database);
      await eventually(async () => expect(await threadsOn(`${namespace}/pg`)).toHaveLength(1));
      await database.annotate({ 'pgwhy.io/auto-rebuild': 'true' });
      await eventually(() => expect(operator.replaced).toEqual(['pg-2']));

      await eventually(async () => {
        await stack.tick();
        await sleep(1500);
        const [{ text, replies }] = await threadsOn(`${namespace}/pg`);
        expect([text, replies.join()]).toEqual([
          expect.stringMatching(/^Resolved/),
          expect.stringMatching(/is accepted.*is done/),
        ]);
      });
      expect((await database.events()).map(({ reason }) => reason)).toContain('RebuildSucceeded');
    });

    test('the EKS token was accepted for its signature, and is good for no other cluster', () => {
      const [token] = webhook.accepted;
      expect(signerOf(token, 'lab')).toMatch(/ConditionsRole/);
      expect(signerOf(token, 'another')).toBeUndefined();
    });

    test("a site's role can neither publish as another site nor read its state", async () => {
      const { events, dynamo, sqs } = stack.clients('pgwhy-site-factory');
      const put = (Source, DetailType) =>
        events.putEvents({ Entries: [{ EventBusName: 'pgwhy', Source, DetailType, Detail: '{}' }] });
      const query = (pk) =>
        dynamo.query({
          TableName: 'pgwhy',
          KeyConditionExpression: 'pk = :pk',
          ExpressionAttributeValues: { ':pk': { S: pk } },
        });
      const attempts = [
        () => put('pgwhy.site.cloud', 'database.observed'),
        () => put('pgwhy.site.factory-2', 'database.observed'),
        () => put('pgwhy.site.factory', 'incident.opened'),
        () => query('cloud#databases'),
        () => dynamo.scan({ TableName: 'pgwhy' }),
        () =>
          dynamo.putItem({ TableName: 'pgwhy', Item: { pk: { S: 'factory#databases' }, sk: { S: 'x' } } }),
        () => sqs.receiveMessage({ QueueUrl: stack.queue('pgwhy-conditions-edge').Ref }),
      ];
      for (const attempt of attempts) await expect(attempt()).rejects.toThrow('not authorized');
      expect(stack.aws.refused.splice(0)).toHaveLength(attempts.length);
      expect((await query('factory#databases')).Count).toBeGreaterThan(0);
    });

    test('a malformed event goes to the dead-letter queue, and holds up nothing in its batch', async () => {
      const { audit } = stack.lambdas;
      await audit.pause();
      const good = {
        version: 1,
        id: 'good',
        time: make.iso(),
        actor: 'test',
        action: 'probe',
        outcome: 'done',
        reason: '',
      };
      const Entries = [{ version: 1 }, good].map((detail) => ({
        EventBusName: 'pgwhy',
        Source: 'pgwhy.site.edge',
        DetailType: 'action.recorded',
        Detail: JSON.stringify(detail),
      }));
      await stack.events.putEvents({ Entries });
      await stack.sqs.sendMessage({ QueueUrl: stack.queue('pgwhy-audit').Ref, MessageBody: 'not JSON' });
      audit.paused = false;

      await eventually(async () =>
        expect([await stack.depth('pgwhy-audit'), await stack.depth('pgwhy-dead-audit')]).toEqual([0, 2]),
      );
      const { Records, result } = audit.invocations.find((invocation) =>
        invocation.Records.some(({ body }) => body === 'not JSON'),
      );
      expect(Records.length).toBeGreaterThanOrEqual(3);
      expect(result).toEqual({ batchItemFailures: [] });
      expect((await stack.auditLog()).map(({ id }) => id)).toContain('good');
    });

    test('through an outage of AWS only the newest snapshot is held, and entries that fail in a 200 are sent again', async () => {
      const namespace = await lab.namespace('outage');
      const service = await forwarder('factory', namespace).start();
      const database = await Database.serving(lab, namespace);
      await database.reaches('Available=True/PrimaryReady');

      const isForwarded = ({ role, input }) =>
        role === 'pgwhy-site-factory' &&
        input.Entries?.some(({ DetailType }) => DetailType !== 'action.recorded');
      stack.aws.intercept = (call) => (isForwarded(call) ? { status: 503, json: {} } : undefined);
      for (let restartCount = 3; restartCount < 12; restartCount++) await database.crash({ restartCount });
      await database.crash({ exitCode: 137, reason: 'OOMKilled' });
      await throughout(2500, async () =>
        expect(await (await service.get('/metrics')).text()).toMatch(/pgwhy_unsent_events [0-2]\n/),
      );

      let rejections = 2;
      const failed = (entries) => ({
        FailedEntryCount: entries.length,
        Entries: entries.map(() => ({ ErrorCode: 'InternalFailure' })),
      });
      stack.aws.intercept = (call) =>
        isForwarded(call) && rejections-- > 0 ? { json: failed(call.input.Entries) } : undefined;
      await database.reaches('Available=False/OutOfMemory');
      await eventually(async () =>
        expect(await threadsOn('outage/pg')).toMatchObject([
          { text: expect.stringContaining('OutOfMemory'), replies: [] },
        ]),
      );
    });

    test('of two forwarders one sends, and the other takes over with no second message; cleanup then retires the site', async () => {
      const namespace = await lab.namespace('rollout');
      const old = await forwarder('cloud', namespace).start();
      const database = await Database.serving(lab, namespace);
      await database.crash();
      await eventually(async () => expect(await threadsOn('rollout/pg')).toHaveLength(1));
      const fresh = await forwarder('cloud', namespace).start();
      expect([await leads(old), await leads(fresh)]).toEqual([true, false]);

      // A frozen leader is the worst overlap: it wakes up believing that it still leads.
      old.process.child.kill('SIGSTOP');
      await eventually(async () => expect(await leads(fresh)).toBe(true)).finally(() =>
        old.process.child.kill('SIGCONT'),
      );
      await eventually(async () => expect(await leads(old)).toBe(false));
      await database.crash({ log: make.LOST_CONTROL_FILE, restartCount: 9 });
      await database.reaches('Available=False/DataDirectoryDamaged');
      await eventually(async () =>
        expect(await threadsOn('rollout/pg')).toMatchObject([
          { replies: [expect.stringContaining('DataDirectoryDamaged')] },
        ]),
      );

      const cleanup = forwarder('cloud', namespace, { kubeconfig: kubeconfigs.agent });
      expectOneLine(await cleanup.command('cleanup'), /still holds the Lease of cloud/);
      expect([(await old.stop()).code, (await fresh.stop()).code]).toEqual([0, 0]);
      expect(await cleanup.command('cleanup')).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('cloud: retired'),
      });
      await eventually(async () =>
        expect(await threadsOn('rollout/pg')).toMatchObject([
          { text: expect.stringContaining('is no longer watched') },
        ]),
      );
      expect(Object.keys(await database.conditions())).toEqual(['Ready']);
    });

    test('a site that goes blind and then silent has one incident, while its databases stand still', async () => {
      const ofRetiredSite = await threadsOn('Site cloud');
      const namespace = await lab.namespace('dark');
      const proxy = own(await startProxy(lab));
      const service = await forwarder('edge', namespace, { kubeconfig: proxy.kubeconfig }).start();
      await (await Database.serving(lab, namespace)).crash();
      await eventually(async () => expect(await threadsOn('dark/pg is down')).toHaveLength(1));
      const siteIs = (text) =>
        eventually(async () => {
          await stack.tick();
          await sleep(600);
          expect(await threadsOn('Site edge')).toMatchObject([{ text: expect.stringContaining(text) }]);
        });

      proxy.intercept = (_, response) => response.destroy();
      for (const { response } of proxy.watches) response.destroy();
      await siteIs('APIServerUnreachable');
      await service.stop('SIGKILL');
      await siteIs('SiteSilent');
      expect(stack.lambdas.watchdog.output).toMatch(/"cause":"SiteSilent".*"OpenIncidents":1/);

      proxy.intercept = () => false;
      await lab.api.call('DELETE', '/apis/coordination.k8s.io/v1/namespaces/default/leases/pgwhy-edge');
      await service.start();
      await siteIs('has recovered');
      expect(await threadsOn('dark/pg')).toMatchObject([
        { text: expect.stringContaining('is down'), replies: [] },
      ]);
      expect(await threadsOn('Site cloud')).toHaveLength(ofRetiredSite.length);
    });

    test('cleanup from a context that cannot see the Lease is refused, and a forwarder that is outranked takes its site back', async () => {
      const namespace = await lab.namespace('outranked');
      const service = await forwarder('edge', namespace).start();
      await sleep(3000);
      const laptop = forwarder('edge', namespace, {
        kubeconfig: lab.writeKubeconfig('laptop', { token: lab.token, namespace }),
      });
      expectOneLine(await laptop.command('cleanup'), /a forwarder of edge was heard from/);

      const database = await Database.serving(lab, namespace);
      await database.reaches('Available=True/PrimaryReady');
      const Detail = JSON.stringify({
        version: 1,
        id: 'stray',
        time: make.iso(),
        order: { epoch: Date.now() + 60_000, sequence: 0 },
      });
      await stack.events.putEvents({
        Entries: [{ EventBusName: 'pgwhy', Source: 'pgwhy.site.edge', DetailType: 'site.retired', Detail }],
      });
      await eventually(() => expect(service.process.stderr.match(/holding the Lease/g)).toHaveLength(2));
      await database.crash();
      await database.reaches('Available=False/CrashLoop');
    });

    test('a first start on old problems makes one digest for those past the threshold', async () => {
      const namespace = await lab.namespace('storm');
      await Promise.all(
        [...'abcde'].map(async (name) => (await Database.serving(lab, namespace, { name })).crash()),
      );
      await forwarder('factory', namespace).start();
      await eventually(async () => {
        const digest = 'Storm: 2 more databases failing';
        const found = [threadsOn('storm/'), threadsOn(digest), ticketsOn('storm/'), ticketsOn(digest)];
        expect((await Promise.all(found)).map(({ length }) => length)).toEqual([3, 1, 3, 1]);
      }, 240_000);
    }, 300_000);

    test('a bus that does not exist is found at the start', async () => {
      expectOneLine(
        await forwarder('cloud', 'default', { role: ADMIN, aws: { name: 'typo' } }).command('forward'),
        /cannot find event bus typo/,
      );
    });

    test('every event that was published is under 64 KB and fits its published schema', () => {
      const ajv = new Ajv({ strict: false });
      const validators = {};
      for (const { Source, DetailType, Detail } of published().filter((entry) => entry.Detail !== '{}')) {
        validators[DetailType] ??= ajv.compile(
          JSON.parse(readFileSync(`${ROOT}/docs/schemas/${DetailType}.json`, 'utf8')),
        );
        validators[DetailType]({ source: Source, 'detail-type': DetailType, detail: JSON.parse(Detail) });
        expect(validators[DetailType].errors).toBeNull();
        expect(Buffer.byteLength(Source + DetailType + Detail)).toBeLessThan(64_000);
      }
      expect(Object.keys(validators).length).toBeGreaterThanOrEqual(10);
    });
  },
  {
    tools: true,
    prepare: async (lab) =>
      (webhook = await startTokenWebhook(lab, 'lab', () => stack.resources?.('EKS::AccessEntry') ?? [])),
  },
);

// What Lambda, CloudWatch and KMS ask of the functions, with the built bundles on moto.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serveQueue } from '../../runtime/agent.ts';
import { decryptionOf, KEY, simulate } from '../harness/aws/iam.ts';
import { LONGEST_CHAIN } from '../harness/aws/lambda.ts';
import { reportCrash } from '../harness/aws/site.ts';
import { Stack } from '../harness/aws/stack.ts';
import { ACCOUNT, REGION } from '../harness/aws/synth.ts';
import { startFront } from '../harness/services/front.ts';
import { TOOLS_MISSING, TOOLS_PATH } from '../harness/support/e2e.ts';
import { unless } from '../harness/support/skips.ts';
import { eventually, until } from '../harness/support/wait.ts';

const MINUTE = 60_000;
const secretArn = (name, account = ACCOUNT) =>
  `arn:aws:secretsmanager:${REGION}:${account}:secret:${name}-AbC123`;
const SHARED_SECRET = secretArn('shared', '210987654321');

unless(TOOLS_MISSING, describe)('the functions on AWS', () => {
  const stack = new Stack();
  let dir, service;
  beforeAll(async () => {
    service = await startFront(() => ({ body: 'ok' }));
    await stack.create(TOOLS_PATH, (dir = mkdtempSync(join(tmpdir(), 'pgwhy-lambda-'))), {
      sites: { factory: { access: 'agent' }, cloud: { access: 'eks', clusterName: 'cloud' } },
      remediation: { mode: 'auto' },
      silences: [{ receivers: 'board' }],
      incidents: { settle: 0 },
      heartbeat: { url: 'aws-secret:heartbeat' },
      receivers: {
        chat: { type: 'slack', webhookUrl: 'aws-secret:hook' },
        pager: { type: 'alertmanager', url: service.url, resendEvery: '1s' },
        board: { type: 'github', repository: 'a/b', token: `aws-secret:${SHARED_SECRET}` },
      },
    });
    await stack.secrets.createSecret({ Name: 'hook', SecretString: `${service.url}/hook` });
    await stack.startFunctions(['classify', 'notify-chat', 'notify-pager']);
    stack.lambdas['notify-chat'].paused = stack.lambdas['notify-pager'].paused = true;
    await reportCrash(stack, 'factory');
  }, 600_000);
  afterAll(async () => {
    await Promise.all([stack.stop(), service?.stop()]);
    rmSync(dir, { recursive: true });
  });

  const functionOf = (consumer) =>
    stack.resources('Lambda::Function').find(({ props }) => props.Description === `pgwhy: ${consumer}`).props;
  const alarm = (name) =>
    stack.resources('CloudWatch::Alarm').find(({ props }) => props.AlarmName === name).props;
  const metricsOf = ({ Metrics = [] }) => Metrics.flatMap(({ MetricStat }) => MetricStat ?? []);

  test('a function logs the warnings of its configuration', () => {
    expect(stack.lambdas.classify.output).toMatch(/"level":"WARN".*mutes board for ever/);
  });

  describe('a secret under a key of the customer', () => {
    const roleOf = (consumer) => functionOf(consumer).Role.split('/').at(-1);
    const decrypts = (role, context) => simulate(stack.resources, role, 'kms:Decrypt', KEY, context);

    test('is decrypted for the role that reads it', async () => {
      expect(await decrypts(roleOf('notify-chat'), decryptionOf(secretArn('hook')))).toBe(true);
      expect(await decrypts(roleOf('tickets-board'), decryptionOf(SHARED_SECRET))).toBe(true);
      expect(await decrypts('pgwhy-site-factory', decryptionOf(secretArn('heartbeat')))).toBe(true);
    });

    test('is not decrypted for another role, nor by any way but Secrets Manager', async () => {
      const context = decryptionOf(secretArn('hook'));
      const { 'kms:ViaService': via, ...direct } = context;
      for (const role of [roleOf('tickets-board'), roleOf('notify-pager'), 'pgwhy-site-factory'])
        expect(await decrypts(role, context)).toBe(false);
      for (const other of [
        direct,
        { 'kms:ViaService': via },
        { ...context, 'kms:ViaService': `s3.${REGION}.amazonaws.com` },
        decryptionOf(secretArn('hook-two')),
      ])
        expect(await decrypts(roleOf('notify-chat'), other)).toBe(false);
    });
  });

  describe('an event that keeps failing', () => {
    /** Gives notify-chat its event once more, as if it had first come `age` ago. */
    async function tryAt(age, attributes = {}) {
      const chat = stack.lambdas['notify-chat'];
      const QueueUrl = stack.queue('pgwhy-notify-chat').Ref;
      const before = { invocations: chat.invocations.length, output: chat.output.length };
      let wait;
      stack.aws.intercept = async ({ operation, input }, proceed) => {
        if (input.QueueUrl !== QueueUrl) return undefined;
        if (operation === 'ChangeMessageVisibility') {
          wait = input.VisibilityTimeout * 1000;
          return proceed({ ...input, VisibilityTimeout: 0 });
        }
        if (operation !== 'ReceiveMessage') return undefined;
        const { Messages = [] } = JSON.parse((await proceed()).body);
        chat.paused = Messages.length > 0;
        for (const { Attributes } of Messages)
          Object.assign(Attributes, {
            ApproximateFirstReceiveTimestamp: String(Date.now() - age),
            ...attributes,
          });
        return { json: { Messages } };
      };
      chat.paused = false;
      const { result } = await until('an invocation', () => chat.invocations[before.invocations], 100_000);
      stack.aws.intercept = () => undefined;
      const output = await until(
        'its log',
        () => /trying again/.test(chat.output.slice(before.output)) && chat.output.slice(before.output),
      );
      expect(result.batchItemFailures).toHaveLength(1);
      return { wait, output };
    }

    /** Whether this log makes a data point of a metric that the function's alarm reads. */
    const raisesAlarm = ({ output }) =>
      output
        .split('\n')
        .filter((line) => line.includes('"_aws"'))
        .map((line) => JSON.parse(line))
        .some(
          ({
            _aws: {
              CloudWatchMetrics: [
                {
                  Namespace,
                  Dimensions: [names],
                },
              ],
            },
            ...fields
          }) =>
            metricsOf(alarm('pgwhy-notify-chat-QueueAge')).some(
              ({ Metric }) =>
                Metric.Namespace === Namespace &&
                fields[Metric.MetricName] > 0 &&
                Metric.Dimensions.length === names.length &&
                Metric.Dimensions.every(({ Name, Value }) => fields[Name] === Value),
            ),
        );

    test('raises the alarm within ten minutes, and keeps it on between tries', async () => {
      service.spoil = () => ({ status: 500 });
      const early = await tryAt(8 * MINUTE, { ApproximateReceiveCount: '10' });
      expect(early.output).toContain('answered 500');
      expect(raisesAlarm(early)).toBe(false);
      expect(early.wait).toBeLessThanOrEqual(MINUTE);

      const late = await tryAt(9 * MINUTE, { ApproximateReceiveCount: '20' });
      expect(raisesAlarm(late)).toBe(true);
      const { DatapointsToAlarm, EvaluationPeriods, Metrics } = alarm('pgwhy-notify-chat-QueueAge');
      expect([DatapointsToAlarm, ...metricsOf({ Metrics }).map(({ Period }) => Period)]).toEqual([1, 60, 60]);
      expect(EvaluationPeriods * MINUTE).toBeGreaterThan(late.wait + MINUTE);
    });

    test('raises none for a brief rate limit, however long ago it was sent', async () => {
      const asked = service.requests.length;
      service.spoil = () => ({ status: 429, headers: { 'retry-after': '1' } });
      const limited = await tryAt(0, { SentTimestamp: String(Date.now() - 15 * MINUTE) });
      expect(service.requests.length).toBeGreaterThan(asked);
      expect(raisesAlarm(limited)).toBe(false);
    });

    test('raises it when the function runs out of time', async () => {
      service.spoil = () => 'hang';
      stack.lambdas['notify-chat'].timeout = 5001;
      const late = await tryAt(9 * MINUTE);
      expect(late.output).toContain('ran out of time');
      expect(raisesAlarm(late)).toBe(true);
    });

    test("in an agent's queue is seen by its alarm, which leaves out delayed messages", async () => {
      const { Ref: url, QueueName } = stack.queue('pgwhy-remediate-factory');
      const { Threshold, EvaluationPeriods, Metrics } = alarm(`${QueueName}-QueueAge`);
      const metrics = metricsOf({ Metrics });
      expect(metrics.map(({ Period }) => Period * EvaluationPeriods)).toEqual([600, 600]);
      async function isBreaching() {
        const { Attributes } = await stack.sqs.getQueueAttributes({ QueueUrl: url, AttributeNames: ['All'] });
        const counts = metrics.map(({ Metric }) =>
          Number(Attributes[Metric.MetricName.replace('MessagesVisible', 'Messages')]),
        );
        return counts[0] + counts[1] >= Threshold;
      }
      await stack.sqs.purgeQueue({ QueueUrl: url });
      await stack.sqs.sendMessage({ QueueUrl: url, MessageBody: 'delayed', DelaySeconds: 900 });
      expect(await isBreaching()).toBe(false);

      await stack.sqs.sendMessage({ QueueUrl: url, MessageBody: 'failing' });
      const [warnings, stop] = [[], new AbortController()];
      const queue = {
        client: stack.clients('pgwhy-site-factory').sqs,
        url,
        logger: { warn: (text) => warnings.push(text) },
      };
      const serving = serveQueue(queue, () => Promise.reject(new Error('forbidden')), stop.signal);
      await until('three failures', () => warnings.length >= 3).finally(() => stop.abort());
      await serving;
      expect(await isBreaching()).toBe(true);
    });
  });

  describe("Lambda's recursion detection", () => {
    test('does not stop an alert that is re-sent every second', async () => {
      service.spoil = () => undefined;
      const pager = stack.lambdas['notify-pager'];
      pager.paused = false;
      const alerts = () => service.requests.filter(({ path }) => path === '/api/v2/alerts');
      // The watchdog does not run here, so each one comes from the function's own message.
      await eventually(() => {
        expect(pager.invocations.at(-1)?.chain).toBeGreaterThan(LONGEST_CHAIN);
        expect(alerts().length).toBeGreaterThan(LONGEST_CHAIN);
      }, 300_000);
      expect(Date.parse(alerts().at(-1).body[0].endsAt)).toBeGreaterThan(Date.now() + 30 * MINUTE);
      expect(stack.aws.refused).toEqual([]);
    }, 360_000);

    test('is off for just the functions whose permissions let a message lead back to them', () => {
      const functions = stack.resources('Lambda::Function').map(({ props }) => props);
      const queueOf = ({ Environment }) =>
        stack.resources('SQS::Queue').find(({ Ref }) => Ref === Environment.Variables.QUEUE_URL).Arn;
      const rules = stack.resources('Events::Rule').map(({ props }) => props);
      function reachedBy({ Role }) {
        const queues = stack
          .resources('IAM::Policy')
          .filter(({ props }) => props.Roles.includes(Role.split('/').at(-1)))
          .flatMap(({ props }) => props.PolicyDocument.Statement)
          .flatMap(({ Action, Resource, Condition }) => {
            if ([Action].flat().includes('sqs:SendMessage')) return Resource;
            const types = Condition?.['ForAllValues:StringLike']?.['events:detail-type'] ?? [];
            return rules
              .filter(({ EventPattern }) =>
                EventPattern?.['detail-type'].some((type) => types.includes(type)),
              )
              .map(({ Targets }) => Targets[0].Arn);
          });
        return functions.filter((other) => queues.includes(queueOf(other)));
      }
      for (const start of functions) {
        const reached = new Set(reachedBy(start));
        for (const each of reached) for (const next of reachedBy(each)) reached.add(next);
        expect([start.Description, start.RecursiveLoop === 'Allow']).toEqual([
          start.Description,
          reached.has(start),
        ]);
      }
    });
  });
});

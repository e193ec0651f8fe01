// The synthesized template, and the DynamoDB store on the table that it describes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dynamoStore } from '../../shared/platform/aws/dynamo.ts';
import { subscriptions } from '../../shared/platform/bus/subscriptions.ts';
import { cfnLint } from '../harness/aws/lint.ts';
import { ADMIN } from '../harness/aws/moto.ts';
import { Stack } from '../harness/aws/stack.ts';
import { resolveResources, synth } from '../harness/aws/synth.ts';
import { TOOLS_MISSING, TOOLS_PATH } from '../harness/support/e2e.ts';
import { unless } from '../harness/support/skips.ts';
import { storeContract } from '../harness/support/store-contract.ts';

unless(TOOLS_MISSING, describe)('the CDK app', () => {
  const stack = new Stack();
  let dir;
  beforeAll(() => stack.create(TOOLS_PATH, (dir = mkdtempSync(join(tmpdir(), 'pgwhy-cdk-')))), 240_000);
  afterAll(async () => {
    await stack.stop();
    rmSync(dir, { recursive: true });
  });
  const props = (type) => stack.resources(type).map((resource) => resource.props);

  test('each function has a rule from the table of subscriptions, a queue, a dead-letter queue and alarms', () => {
    const alarms = props('CloudWatch::Alarm');
    const consumers = props('Events::Rule')
      .filter(({ EventPattern }) => EventPattern)
      .map(({ EventPattern, Targets: [target] }) => {
        const queue = stack.queue(target.Arn);
        const [, name, site] = /^pgwhy-([a-z]+)(?:-(.+))?$/.exec(queue.QueueName);
        expect(EventPattern).toEqual({
          source: [name === 'conditions' ? `pgwhy.site.${site}` : { prefix: 'pgwhy.site.' }],
          'detail-type': subscriptions[name],
          ...(['notify', 'tickets'].includes(name) && { detail: { receiver: [site, { exists: false }] } }),
        });
        expect(target.DeadLetterConfig.Arn).toBe(queue.props.RedrivePolicy.deadLetterTargetArn);
        const expected = ['DeadLetters', 'QueueAge', ...(site === 'factory' ? [] : ['Errors'])].map(
          (kind) => `${queue.QueueName}-${kind}`,
        );
        expect(alarms.map(({ AlarmName }) => AlarmName)).toEqual(expect.arrayContaining(expected));
        return queue.QueueName.slice('pgwhy-'.length);
      });
    expect(consumers.sort()).toEqual([
      'audit',
      'classify',
      'conditions-factory',
      'conditions-prod-eu',
      'notify-chat',
      'watchdog',
    ]);
    for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual(['pgwhy-alarms']);
    for (const fn of props('Lambda::Function'))
      expect(fn).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'] });
  });

  test('the state and the audit trail outlive the stack', () => {
    const trail = stack.resources('Logs::LogGroup').find(({ Ref }) => Ref === '/pgwhy/pgwhy/audit');
    expect(trail.props.RetentionInDays).toBe(90);
    for (const kept of [trail, ...stack.resources('Logs::LogStream'), ...stack.resources('DynamoDB::Table')])
      expect(kept.DeletionPolicy).toBe('RetainExceptOnCreate');
    expect(props('Logs::QueryDefinition').map(({ Name }) => Name)).toEqual(
      expect.arrayContaining(['pgwhy/what happened to this database', 'pgwhy/what did pgwhy change']),
    );
  });

  test('no role has a managed policy, a wildcard action or every resource', () => {
    for (const role of props('IAM::Role')) expect(role.ManagedPolicyArns).toBeUndefined();
    for (const { Action, Resource } of props('IAM::Policy').flatMap(
      ({ PolicyDocument }) => PolicyDocument.Statement,
    )) {
      expect([Action].flat().join()).not.toContain('*');
      expect([Resource].flat()).not.toContain('*');
    }
  });

  test("an agent may store the intents of its own site's conditions, with no rebuilds configured", async () => {
    const mayPut = (pk) =>
      stack.aws.isAllowed('pgwhy-site-factory', 'dynamodb', 'PutItem', {
        TableName: 'pgwhy',
        Item: { pk: { S: pk } },
      });
    expect([await mayPut('factory#leases'), await mayPut('prod-eu#leases')]).toEqual([true, false]);
  });

  test('with every kind of site, cdk-nag and cfn-lint are clean', async () => {
    const vpc = { subnetIds: ['subnet-0123456789abcdef0'], securityGroupIds: ['sg-0123456789abcdef0'] };
    const oidcProviderArn = 'arn:aws:iam::123456789012:oidc-provider/issuer.example.com/id/1';
    const { file, template } = await synth(mkdtempSync(join(dir, 'full-')), {
      audit: { retention: '100d' },
      heartbeat: { url: 'aws-secret:pgwhy/heartbeat' },
      receivers: { hook: { type: 'slack', webhookUrl: 'aws-secret:pgwhy/hook' } },
      sites: {
        private: { access: 'eks', clusterName: 'private', vpc },
        irsa: { access: 'eks', clusterName: 'irsa', oidcProviderArn, serviceAccount: 'ops/why' },
        outside: { access: 'agent', principalArn: 'arn:aws:iam::123456789012:role/on-premises' },
      },
    });

    expect((await cfnLint(file)).stdout).toBe('');

    const resources = resolveResources(template, '');
    const trustOf = (site) =>
      resources('IAM::Role').find(({ Ref }) => Ref === `pgwhy-site-${site}`).props.AssumeRolePolicyDocument
        .Statement[0];
    expect(trustOf('private')).toMatchObject({
      Action: ['sts:AssumeRole', 'sts:TagSession'],
      Condition: { StringEquals: { 'aws:RequestTag/kubernetes-namespace': 'pgwhy' } },
    });
    expect(trustOf('irsa').Condition.StringEquals['issuer.example.com/id/1:sub']).toBe(
      'system:serviceaccount:ops:why',
    );
    expect(resources('Lambda::Function').flatMap(({ props }) => props.VpcConfig ?? [])).toEqual([
      { SubnetIds: vpc.subnetIds, SecurityGroupIds: vpc.securityGroupIds },
    ]);
    expect(resources('Logs::LogGroup').map(({ props }) => props.RetentionInDays)).toContain(120);
  }, 240_000);

  test('a finding of cdk-nag fails the synthesis', async () => {
    const config = { sites: { a: { access: 'agent' } }, heartbeat: { url: 'aws-secret:*' } };
    await expect(synth(mkdtempSync(join(dir, 'wild-')), config)).rejects.toThrow('AwsSolutions-IAM5');
  });

  test('a secret that a Lambda cannot read is refused in one line', async () => {
    const config = {
      sites: { a: { access: 'agent' } },
      receivers: { hook: { type: 'slack', webhookUrl: 'env:URL' } },
    };
    await expect(synth(mkdtempSync(join(dir, 'bad-')), config)).rejects.toThrow(
      'pgwhy: receiver hook: a Lambda cannot read env:URL; use aws-secret:NAME\n',
    );
  });

  describe('the DynamoDB store', () => {
    const open = () => {
      Object.assign(process.env, stack.env(ADMIN));
      return dynamoStore({ table: 'pgwhy', auditRetention: 100 * 365 * 86_400_000 });
    };
    storeContract(open);

    test('a write whose answer was lost is not taken for a conflict when the SDK repeats it', async () => {
      let losses = 1;
      stack.aws.intercept = async ({ operation }, proceed) =>
        operation === 'PutItem' && losses-- > 0
          ? proceed().then(() => ({ status: 500, json: {} }))
          : undefined;
      expect(await open().leases.put('lost', 'reply', { until: 1 }, 0)).toBe(true);
      expect(losses).toBe(-1);
    });

    test('an audit record past its retention is not shown, though DynamoDB has yet to delete it', async () => {
      open();
      const { audit } = dynamoStore({ table: 'pgwhy', auditRetention: 1000 });
      await audit.append({
        id: 'old',
        time: '2020-01-01T00:00:00Z',
        site: 'expiry',
        actor: 'a',
        action: 'b',
        outcome: 'done',
        reason: '',
      });
      expect([await audit.has('expiry', 'old'), await audit.query({ site: 'expiry' })]).toEqual([true, []]);
    });
  });
});

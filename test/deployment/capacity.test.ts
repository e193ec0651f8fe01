// Configurations at and past the 500 resources that one CloudFormation template holds.
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { countResources } from '../../infra/capacity.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { cfnLint } from '../harness/aws/lint.ts';
import { reportCrash } from '../harness/aws/site.ts';
import { Stack } from '../harness/aws/stack.ts';
import { nestedFile, REGION, resolveResources, synthConstruct } from '../harness/aws/synth.ts';
import { startFront } from '../harness/services/front.ts';
import { ROOT } from '../harness/support/cli.ts';
import { TOOLS_MISSING, TOOLS_PATH } from '../harness/support/e2e.ts';
import { unless } from '../harness/support/skips.ts';
import { eventually } from '../harness/support/wait.ts';

const SLOW = 900_000;
const many = (count, prefix, make) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}-${index}`, make(index)]));
const eksSites = (count) =>
  many(count, 'eks', (index) => ({ access: 'eks', clusterName: `cluster-${index}` }));
const agentSites = (count) => many(count, 'agent', () => ({ access: 'agent' }));
const slacks = (count) =>
  many(count, 'team', (index) => ({ type: 'slack', webhookUrl: `aws-secret:hook-${index}` }));

/** A configuration of exactly 500 resources, and the logical IDs that release 0.1.0 gave to those that hold data. */
const released = JSON.parse(readFileSync(`${ROOT}/test/harness/aws/released-ids.json`, 'utf8'));
const dataIds = ({ Resources }) =>
  Object.keys(Resources)
    .filter((id) => /::(Queue|Table|LogGroup)$/.test(Resources[id].Type))
    .sort();

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-capacity-'));
const folder = () => mkdtempSync(join(dir, 'synth-'));
afterAll(() => rmSync(dir, { recursive: true }));

/** Returns the files of all the templates. */
function expectWithinLimits({ out, template }, config) {
  const resources = resolveResources(template, '', out);
  const nested = resources('CloudFormation::Stack').map((stack) => nestedFile(out, stack));
  const files = [join(out, 'pgwhy.template.json'), ...nested];
  for (const file of files) {
    const { Resources, Parameters = {}, Outputs = {} } = JSON.parse(readFileSync(file, 'utf8'));
    expect(Object.keys(Resources).length).toBeLessThanOrEqual(500);
    expect(Object.keys(Parameters).length).toBeLessThanOrEqual(200);
    expect(Object.keys(Outputs).length).toBeLessThanOrEqual(200);
    expect(statSync(file).size).toBeLessThan(1_000_000);
  }
  expect(resources('Events::Rule').length).toBeLessThanOrEqual(300);
  for (const { props } of resources('Events::Rule'))
    expect(JSON.stringify(props.EventPattern ?? '').length).toBeLessThanOrEqual(2048);
  for (const { props } of resources('IAM::Policy'))
    expect(JSON.stringify(props.PolicyDocument).length).toBeLessThanOrEqual(10_240);
  // The refusal rests on this count.
  expect(Object.keys(template.Resources)).toHaveLength(
    countResources(configSchema.parse(config), nested.length > 0),
  );
  return files;
}

describe('a released stack of 500 resources', () => {
  let full;
  beforeAll(async () => (full = await synthConstruct(folder(), released.config)), SLOW);

  test('stays one template, with the logical IDs of its queues, table and log groups', () => {
    expect(expectWithinLimits(full, released.config)).toHaveLength(1);
    expect(dataIds(full.template)).toEqual(released.ids);
  });

  test(
    'takes one more receiver, and no queue moves',
    async () => {
      const added = { type: 'teams', webhookUrl: 'aws-secret:added' };
      const config = { ...released.config, receivers: { added, ...released.config.receivers } };
      const grown = await synthConstruct(folder(), config);
      expectWithinLimits(grown, config);
      expect(dataIds(grown.template).filter((id) => !id.includes('Notifyadded'))).toEqual(released.ids);

      // CloudFormation refuses a name that another stack still holds, and deleting a queue's old policy clears the new.
      const [before, after] = [full, grown].map(({ template, out }) => resolveResources(template, '', out));
      const idsByName = new Map(before('CloudWatch::Alarm').map(({ id, props }) => [props.AlarmName, id]));
      const alarms = after('CloudWatch::Alarm');
      expect(alarms).toHaveLength(idsByName.size + 4);
      expect(alarms.filter(({ id, props }) => (idsByName.get(props.AlarmName) ?? id) !== id)).toEqual([]);
      expect(Object.keys(grown.template.Resources)).toEqual(
        expect.arrayContaining(before('SQS::QueuePolicy').map(({ id }) => id)),
      );
    },
    SLOW,
  );
});

test(
  "the construct leaves room for the stack's other resources",
  async () => {
    const config = { sites: agentSites(1), receivers: slacks(1) };
    const context = { '@aws-cdk/core:enablePartitionLiterals': true };
    const { template, out } = await synthConstruct(folder(), config, {
      others: 430,
      env: { region: REGION },
      context,
    });
    expect(Object.keys(template.Resources)).toHaveLength(497);
    expect(resolveResources(template, '', out)('Lambda::Function')).toHaveLength(4);
  },
  SLOW,
);

test.each([
  [
    { sites: eksSites(4), receivers: slacks(59) },
    {},
    '4 sites and 59 receivers need 504 CloudFormation resources, and the stack has room for 500',
  ],
  [
    { sites: agentSites(1) },
    { maxResources: 59 },
    '1 site and 0 receivers need 60 CloudFormation resources, and the stack has room for 59',
  ],
  [
    { sites: agentSites(200), conditions: { enabled: false } },
    {},
    'sites: a stack holds at most 199, not 200',
  ],
])('what cannot fit is refused, with the figures (%#)', async (config, props, message) => {
  await expect(synthConstruct(folder(), config, props)).rejects.toThrow(message);
});

unless(TOOLS_MISSING, describe)('four sites and 30 Slack receivers', () => {
  const config = { sites: eksSites(4), receivers: slacks(30), incidents: { settle: 0 } };
  const stack = new Stack();
  let hooks;
  beforeAll(async () => {
    hooks = await startFront(() => ({ body: 'ok' }));
    await stack.create(TOOLS_PATH, folder(), config);
  }, SLOW);
  afterAll(() => Promise.all([stack.stop(), hooks?.stop()]));

  test(
    'fit, and cdk-nag and cfn-lint are clean',
    async () => {
      const files = expectWithinLimits(stack, config);
      expect(stack.resources('Lambda::EventSourceMapping')).toHaveLength(3 + 4 + 30);
      // The main template, a site's and a receiver's: the others differ only in their names.
      const samples = [
        files[0],
        ...['Site', 'Notify'].map((kind) => files.find((file) => file.includes(`Pgwhy${kind}`))),
      ];
      expect((await cfnLint(...samples)).stdout).toBe('');
    },
    SLOW,
  );

  test(
    'one that hangs delays no other',
    async () => {
      for (const Name of ['hook-0', 'hook-29'])
        await stack.secrets.createSecret({ Name, SecretString: `${hooks.url}/${Name}` });
      hooks.spoil = ({ path }) => (path === '/hook-0' ? 'hang' : undefined);
      await stack.startFunctions(['classify', 'notify-team-0', 'notify-team-29']);
      const { 'notify-team-0': hanging, 'notify-team-29': healthy } = stack.lambdas;
      healthy.paused = true;
      await reportCrash(stack, 'eks-0');
      await eventually(() => expect(hooks.requests.map(({ path }) => path)).toContain('/hook-0'), 120_000);
      healthy.paused = false;
      await eventually(() => expect(healthy.output).toContain('"Deliveries":1'));
      expect(hanging.output).not.toContain('"Deliveries":1');
      expect(stack.aws.refused).toEqual([]);
    },
    SLOW,
  );
});

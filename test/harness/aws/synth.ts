import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/cli.ts';

export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

/** Keeps the SDK and the CDK from looking for a real account or a metadata address. */
export function awsEnv(endpoint, accessKey = 'dummy') {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: secretOf(accessKey),
    AWS_REGION: REGION,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
  };
}

export const secretOf = (accessKey) => `secret-of-${accessKey}`;

/** Runs `npx cdk synth` on this configuration, or else on the default one. */
export function synth(dir, config?) {
  return synthWith(dir, config, (configFile, out) => [
    'npx',
    'cdk',
    'synth',
    '--quiet',
    '-o',
    out,
    ...(config ? ['-c', `config=${configFile}`] : []),
  ]);
}

/** Uses the exported construct. `settings` are its props, and the `env`, `context` and `others` of the stack around it. */
export function synthConstruct(dir, config, settings = {}) {
  return synthWith(dir, config, (configFile, out) => [
    'node',
    'test/harness/aws/construct.js',
    configFile,
    out,
    JSON.stringify(settings),
  ]);
}

/** Nothing listens at its endpoint. */
async function synthWith(dir, config, command) {
  const [configFile, out] = [join(dir, 'aws.json'), join(dir, 'cdk.out')];
  if (config) writeFileSync(configFile, JSON.stringify(config));
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    npm_config_update_notifier: 'false',
    ...awsEnv('http://127.0.0.1:1'),
  };
  const [program, ...args] = command(configFile, out);
  const { stderr } = await promisify(execFile)(program, args, { cwd: ROOT, env });
  const file = join(out, 'pgwhy.template.json');
  return { out, file, stderr, template: JSON.parse(readFileSync(file, 'utf8')) };
}

/** The file of a nested stack's template. */
export const nestedFile = (out, { Metadata }) => join(out, Metadata['aws:asset:path']);

/** The resources of a template and of those nested in it, with every reference filled in as CloudFormation would do it. */
export function resolveResources(template, endpoint, out?) {
  const all = resolveTemplate(template, { endpoint, out });
  return (type) => all.filter((resource) => resource.type === `AWS::${type}`);
}

function resolveTemplate({ Resources }, { endpoint, out, prefix = '', parameters = {} }) {
  const arn = (service, rest, region = REGION) => `arn:aws:${service}:${region}:${ACCOUNT}:${rest}`;
  const given = {
    ...parameters,
    'AWS::URLSuffix': 'amazonaws.com',
    'AWS::Partition': 'aws',
    'AWS::Region': REGION,
    'AWS::AccountId': ACCOUNT,
  };

  function attributes(id) {
    const { Type, Properties = {} } = Resources[id];
    const { QueueName, Name, TableName, LogGroupName, RoleName, TopicName } = Properties;
    const name =
      [QueueName, Name, TableName, LogGroupName, RoleName, TopicName].find(
        (value) => typeof value === 'string',
      ) ?? prefix + id;
    const known = {
      'AWS::SQS::Queue': { Ref: `${endpoint}/${ACCOUNT}/${name}`, Arn: arn('sqs', name) },
      'AWS::Events::EventBus': { Arn: arn('events', `event-bus/${name}`) },
      'AWS::DynamoDB::Table': { Arn: arn('dynamodb', `table/${name}`) },
      'AWS::Logs::LogGroup': { Arn: arn('logs', `log-group:${name}:*`) },
      'AWS::IAM::Role': { Arn: arn('iam', `role/${name}`, '') },
    };
    return { Ref: name, Arn: arn('other', name), QueueName: name, ...known[Type] };
  }

  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    if (value.Ref) return given[value.Ref] ?? attributes(value.Ref).Ref;
    if (value['Fn::GetAtt']) return attributes(value['Fn::GetAtt'][0])[value['Fn::GetAtt'][1]];
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, resolve(child)]));
  }

  const all = Object.entries(Resources).map(([id, { Type, Properties, ...rest }]) => ({
    id: prefix + id,
    type: Type,
    ...rest,
    ...attributes(id),
    props: resolve(Properties ?? {}),
  }));
  const nested = all
    .filter(({ type }) => type === 'AWS::CloudFormation::Stack')
    .flatMap((stack) =>
      resolveTemplate(JSON.parse(readFileSync(nestedFile(out, stack), 'utf8')), {
        endpoint,
        out,
        prefix: stack.id,
        parameters: stack.props.Parameters,
      }),
    );
  return [...all, ...nested];
}

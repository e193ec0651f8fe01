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

/** Runs `npx cdk synth`, with nothing listening at its endpoint, on this configuration or else on the default one. */
export async function synth(dir, config?) {
  const out = join(dir, 'cdk.out');
  if (config) writeFileSync(join(dir, 'aws.json'), JSON.stringify(config));
  const args = [
    'cdk',
    'synth',
    '--quiet',
    '-o',
    out,
    ...(config ? ['-c', `config=${join(dir, 'aws.json')}`] : []),
  ];
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    npm_config_update_notifier: 'false',
    ...awsEnv('http://127.0.0.1:1'),
  };
  const { stderr } = await promisify(execFile)('npx', args, { cwd: ROOT, env });
  const file = join(out, 'pgwhy.template.json');
  return { out, file, stderr, template: JSON.parse(readFileSync(file, 'utf8')) };
}

/** The template's resources with every reference filled in, as CloudFormation would do it. */
export function resolveResources({ Resources }, endpoint) {
  const arn = (service, rest, region = REGION) => `arn:aws:${service}:${region}:${ACCOUNT}:${rest}`;
  const pseudo = { 'AWS::Partition': 'aws', 'AWS::Region': REGION, 'AWS::AccountId': ACCOUNT };

  function attributes(id) {
    const { Type, Properties = {} } = Resources[id];
    const { QueueName, Name, TableName, LogGroupName, RoleName, TopicName } = Properties;
    const name =
      [QueueName, Name, TableName, LogGroupName, RoleName, TopicName].find(
        (value) => typeof value === 'string',
      ) ?? id;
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
    if (value.Ref) return pseudo[value.Ref] ?? attributes(value.Ref).Ref;
    if (value['Fn::GetAtt']) return attributes(value['Fn::GetAtt'][0])[value['Fn::GetAtt'][1]];
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, resolve(child)]));
  }

  const all = Object.entries(Resources).map(([id, { Type, Properties, ...rest }]) => ({
    id,
    type: Type,
    ...rest,
    ...attributes(id),
    props: resolve(Properties ?? {}),
  }));
  return (type) => all.filter((resource) => resource.type === `AWS::${type}`);
}

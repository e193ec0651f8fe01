import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  aws_iam as iam,
  aws_lambda as lambda,
  aws_logs as logs,
  FileSystem,
  RemovalPolicy,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { Deployment } from './deployment.ts';
import { acknowledge } from './grants.ts';

export interface BundledProps extends Partial<lambda.FunctionProps> {
  deployment: Deployment;
  bundle: string;
  permissions: iam.PolicyStatement[];
}

/** One of pgwhy's bundles as a Lambda. Its log group is in `scope`, and the rest in `host`, which may be a nested stack. */
export function bundledFunction(
  scope: Construct,
  host: Construct,
  { deployment, bundle, permissions, ...props }: BundledProps,
): { role: iam.Role; function: lambda.Function } {
  const logGroup = new logs.LogGroup(scope, 'Logs', {
    retention: logs.RetentionDays.ONE_MONTH,
    removalPolicy: RemovalPolicy.DESTROY,
  });

  const role = new iam.Role(host, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
  const writeLogs = new iam.PolicyStatement({
    actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
    resources: [logGroup.logGroupArn],
  });
  for (const statement of [writeLogs, ...permissions]) role.addToPolicy(statement);

  const code = FileSystem.mkdtemp('pgwhy-');
  copyFileSync(join(deployment.bundles, `${bundle}.mjs`), join(code, 'index.mjs'));
  writeFileSync(join(code, 'config.json'), JSON.stringify(deployment.config));
  const created = new lambda.Function(host, 'Function', {
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    code: lambda.Code.fromAsset(code),
    handler: 'index.handler',
    memorySize: 256,
    role,
    logGroup,
    ...props,
  });
  acknowledge(created, 'AwsSolutions-L1', 'Node 24 is the runtime that the bundles are tested on.');
  const resource = created.node.defaultChild as lambda.CfnFunction;
  resource.addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });
  resource.addMetadata(
    'cfn-lint-reason',
    'CDK makes every function depend on its role, which it also refers to.',
  );
  return { role, function: created };
}

import { aws_eks as eks, aws_iam as iam, type aws_lambda as lambda, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { conditionsGroup } from '../../shared/aws/names.ts';
import type { SiteConfig } from '../../shared/config/schema.ts';
import type { Deployment } from '../deployment.ts';
import { acknowledge, publish, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

const NETWORK_INTERFACES = [
  'CreateNetworkInterface',
  'DescribeNetworkInterfaces',
  'DescribeSubnets',
  'DeleteNetworkInterface',
  'AssignPrivateIpAddresses',
  'UnassignPrivateIpAddresses',
].map((action) => `ec2:${action}`);

/** Each EKS site has a function and a role of its own, which reach that site's cluster and state alone. */
export function eksConditions(
  scope: Construct,
  deployment: Deployment,
  site: string,
  { clusterName = '', vpc }: SiteConfig,
): Worker {
  const clusterArn = Stack.of(scope).formatArn({
    service: 'eks',
    resource: 'cluster',
    resourceName: clusterName,
  });
  const worker = new Worker(scope, 'Conditions', {
    deployment,
    name: 'conditions',
    site,
    maxConcurrency: 2,
    environment: { EKS_CLUSTER: clusterName },
    permissions: [
      useTable(deployment, site, ['databases'], ['GetItem']),
      useTable(deployment, site, ['leases'], ['GetItem', 'PutItem']),
      publish(deployment, site, ['action.recorded']),
      new iam.PolicyStatement({ actions: ['eks:DescribeCluster'], resources: [clusterArn] }),
    ],
  });
  new eks.CfnAccessEntry(scope, 'AccessEntry', {
    clusterName,
    principalArn: worker.role.roleArn,
    type: 'STANDARD',
    kubernetesGroups: [conditionsGroup(deployment.config.aws.name, site)],
  });

  if (vpc) {
    // By id, so that synthesis needs no look-up in the account.
    (worker.function.node.defaultChild as lambda.CfnFunction).vpcConfig = vpc;
    const fromOwnCode = { Null: { 'lambda:SourceFunctionArn': 'false' } };
    worker.role.addToPolicy(new iam.PolicyStatement({ actions: NETWORK_INTERFACES, resources: ['*'] }));
    worker.role.addToPolicy(
      new iam.PolicyStatement({
        effect: iam.Effect.DENY,
        actions: NETWORK_INTERFACES,
        resources: ['*'],
        conditions: fromOwnCode,
      }),
    );
    acknowledge(
      worker.role,
      'AwsSolutions-IAM5[Resource::*]',
      "Lambda needs these on every resource to join a VPC. The function's own code is denied them.",
    );
  }
  return worker;
}

// The functions that write to a site's Kubernetes API.
import { aws_eks as eks, aws_iam as iam, type aws_lambda as lambda, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { writerGroup } from '../../shared/platform/aws/names.ts';
import type { SiteConfig, Writer } from '../../shared/platform/config/schema.ts';
import type { Deployment } from '../deployment.ts';
import { acknowledge, publish, useTable } from '../grants.ts';
import { AgentInbox, type Inbox } from '../inbox.ts';
import { Worker } from '../worker.ts';

const NETWORK_INTERFACES = [
  'CreateNetworkInterface',
  'DescribeNetworkInterfaces',
  'DescribeSubnets',
  'DeleteNetworkInterface',
  'AssignPrivateIpAddresses',
  'UnassignPrivateIpAddresses',
].map((action) => `ec2:${action}`);

export function writerPermissions(deployment: Deployment, site: string, name: Writer): iam.PolicyStatement[] {
  const remediates = name === 'remediate';
  return [
    useTable(deployment, site, ['databases'], ['GetItem']),
    useTable(deployment, site, remediates ? ['leases', 'rebuilds'] : ['leases'], ['GetItem', 'PutItem']),
    publish(deployment, site, remediates ? ['action.recorded', 'incident.noted'] : ['action.recorded']),
  ];
}

/** On an EKS site it is a Lambda with a role of its own, which reaches that site's cluster and state alone. */
export function writer(
  scope: Construct,
  deployment: Deployment,
  { site, name }: { site: string; name: Writer },
  { access, clusterName = '', vpc }: SiteConfig,
): Inbox {
  const id = name === 'conditions' ? 'Conditions' : 'Remediate';
  if (access === 'agent') return new AgentInbox(scope, id, { deployment, name, site });
  const clusterArn = Stack.of(scope).formatArn({
    service: 'eks',
    resource: 'cluster',
    resourceName: clusterName,
  });
  const worker = new Worker(scope, id, {
    deployment,
    name,
    site,
    maxConcurrency: 2,
    // Its incident.noted goes to classify, which sends rebuild.due.
    isRecursive: name === 'remediate',
    environment: { EKS_CLUSTER: clusterName },
    permissions: [
      ...writerPermissions(deployment, site, name),
      new iam.PolicyStatement({ actions: ['eks:DescribeCluster'], resources: [clusterArn] }),
    ],
  });
  new eks.CfnAccessEntry(worker.host, 'AccessEntry', {
    clusterName,
    principalArn: worker.role.roleArn,
    type: 'STANDARD',
    kubernetesGroups: [writerGroup(deployment.config.aws.name, name, site)],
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

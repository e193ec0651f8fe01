import { aws_eks as eks, aws_iam as iam, CfnOutput, Stack } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { siteRoleName } from '../shared/platform/aws/names.ts';
import { writersOf, type SiteConfig } from '../shared/platform/config/schema.ts';
import { usesPodIdentity } from './capacity.ts';
import type { Deployment } from './deployment.ts';
import { writer, writerPermissions } from './functions/writers.ts';
import { grantSecrets, publish, useListing, useTable } from './grants.ts';
import type { Inbox } from './inbox.ts';

/** One Kubernetes cluster: its forwarder's role, and whatever writes to it. */
export class Site extends Construct {
  readonly role: iam.Role;
  readonly writers: Inbox[];

  constructor(scope: Construct, deployment: Deployment, name: string, settings: SiteConfig) {
    super(scope, `Site-${name}`);
    const { config, bus } = deployment;
    const { access, clusterName = '' } = settings;
    const [namespace = '', serviceAccount = ''] = settings.serviceAccount.split('/');

    this.role = new iam.Role(this, 'Role', {
      roleName: siteRoleName(config.aws.name, name),
      assumedBy: trusted(this, settings),
    });
    if (usesPodIdentity(settings))
      new eks.CfnPodIdentityAssociation(this, 'PodIdentity', {
        clusterName,
        namespace,
        serviceAccount,
        roleArn: this.role.roleArn,
      });
    new CfnOutput(this, 'RoleArn', {
      value: this.role.roleArn,
      description: `The role of ${name}'s forwarder`,
    });

    const names = writersOf(config);
    this.writers = names.map((each) => writer(this, deployment, { site: name, name: each }, settings));
    const permissions = [
      new iam.PolicyStatement({ actions: ['events:DescribeEventBus'], resources: [bus.eventBusArn] }),
      publish(deployment, name, [
        'database.observed',
        'database.removed',
        'site.inventory',
        'site.heartbeat',
        'site.retired',
        'incident.noted',
        'action.recorded',
      ]),
      useTable(deployment, name, ['databases', 'sites'], ['GetItem', 'Query']),
      useTable(deployment, name, ['receivers'], ['GetItem']),
      useListing(deployment, name, 'databases'),
      useListing(deployment, name, 'audit'),
    ];
    if (access === 'agent') {
      permissions.push(...this.writers.flatMap((inbox) => inbox.consumption()));
      if (names.includes('remediate')) permissions.push(...writerPermissions(deployment, name, 'remediate'));
      // The conditions function keeps its intents among the leases.
      else if (names.includes('conditions'))
        permissions.push(useTable(deployment, name, ['leases'], ['GetItem', 'PutItem']));
    }
    for (const statement of permissions) this.role.addToPolicy(statement);
    grantSecrets(this.role, [config.heartbeat.url ?? '']);
  }
}

function trusted(
  scope: Construct,
  { clusterName, oidcProviderArn, principalArn, serviceAccount }: SiteConfig,
): iam.IPrincipal {
  if (oidcProviderArn) {
    const issuer = oidcProviderArn.slice(oidcProviderArn.indexOf('/') + 1);
    const subject = `system:serviceaccount:${serviceAccount.replace('/', ':')}`;
    return new iam.WebIdentityPrincipal(oidcProviderArn, {
      StringEquals: { [`${issuer}:sub`]: subject, [`${issuer}:aud`]: 'sts.amazonaws.com' },
    });
  }
  if (principalArn) return new iam.ArnPrincipal(principalArn);
  // With nothing named, the account's own policies decide who may assume the role.
  if (!clusterName) return new iam.AccountRootPrincipal();
  const [namespace, name] = serviceAccount.split('/');
  const StringEquals = {
    'aws:RequestTag/eks-cluster-arn': Stack.of(scope).formatArn({
      service: 'eks',
      resource: 'cluster',
      resourceName: clusterName,
    }),
    'aws:RequestTag/kubernetes-namespace': namespace,
    'aws:RequestTag/kubernetes-service-account': name,
  };
  return new iam.ServicePrincipal('pods.eks.amazonaws.com')
    .withConditions({ StringEquals })
    .withSessionTags();
}

// Explicit IAM statements, because CDK's own grant methods allow far more than is used.
import { Aws, aws_iam as iam, Stack, Validations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { LISTING_INDEX, partitionKey, type Partition } from '../shared/platform/aws/names.ts';
import { SOURCE_PREFIX, type EventType } from '../shared/core/model/events.ts';
import type { Deployment } from './deployment.ts';

/** In place of a site's name, for a function that serves them all. */
export const ANY_SITE = '*';

/** `ForAllValues` holds for a request that lacks the key, so its presence is required too. */
function restrict(values: Record<string, string[]>): Record<string, unknown> {
  return {
    'ForAllValues:StringLike': values,
    Null: Object.fromEntries(Object.keys(values).map((key) => [key, 'false'])),
  };
}

export function publish({ bus }: Deployment, site: string, types: EventType[]): iam.PolicyStatement {
  return new iam.PolicyStatement({
    actions: ['events:PutEvents'],
    resources: [bus.eventBusArn],
    conditions: restrict({ 'events:source': [SOURCE_PREFIX + site], 'events:detail-type': types }),
  });
}

type TableAction = 'GetItem' | 'PutItem' | 'Query';

export function useTable(
  { table }: Deployment,
  site: string,
  partitions: Partition[],
  actions: TableAction[],
): iam.PolicyStatement {
  return onItems(table.tableArn, site, partitions, actions);
}

export function useListing({ table }: Deployment, site: string, partition: Partition): iam.PolicyStatement {
  return onItems(`${table.tableArn}/index/${LISTING_INDEX}`, site, [partition], ['Query']);
}

function onItems(
  arn: string,
  site: string,
  partitions: Partition[],
  actions: TableAction[],
): iam.PolicyStatement {
  return new iam.PolicyStatement({
    actions: actions.map((action) => `dynamodb:${action}`),
    resources: [arn],
    conditions: restrict({
      'dynamodb:LeadingKeys': partitions.map((partition) => partitionKey(site, partition)),
    }),
  });
}

/** Lets a role read these secrets, whichever KMS key each is encrypted under. */
export function grantSecrets(role: iam.Role, references: string[]): void {
  const { partition, region, account } = Stack.of(role);
  const secrets = [...new Set(references)]
    .filter((reference) => reference.startsWith('aws-secret:'))
    .map((reference) => reference.slice('aws-secret:'.length))
    // Secrets Manager adds six random characters to a name.
    .map((name) =>
      name.startsWith('arn:')
        ? name
        : `arn:${partition}:secretsmanager:${region}:${account}:secret:${name}-??????`,
    );
  if (secrets.length === 0) return;
  role.addToPolicy(
    new iam.PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources: secrets }),
  );

  const regions = new Set(secrets.map((arn) => arn.split(':')[3] ?? region));
  // The key may be in another account.
  const keys = [...regions].map((each) => `arn:${partition}:kms:${each}:*:key/*`);
  role.addToPolicy(
    new iam.PolicyStatement({
      actions: ['kms:Decrypt'],
      resources: keys,
      conditions: {
        StringEquals: {
          'kms:ViaService': [...regions].map((each) => `secretsmanager.${each}.amazonaws.com`),
        },
        StringLike: { 'kms:EncryptionContext:SecretARN': secrets },
      },
    }),
  );
  for (const key of keys) {
    const finding = key.replace(Aws.PARTITION, '<AWS::Partition>').replace(Aws.REGION, '<AWS::Region>');
    acknowledge(
      role,
      `AwsSolutions-IAM5[Resource::${finding}]`,
      "A secret's key is not known at synthesis. Only Secrets Manager can use it, and only for the role's own secrets.",
    );
  }
}

/** Records why a cdk-nag rule does not apply here. */
export function acknowledge(scope: Construct, id: string, reason: string): void {
  Validations.of(scope).acknowledge({ id, reason });
}

// Permissions, written out one by one: the constructs' own grants cover far more than is used.
import { aws_iam as iam, Stack, Validations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { LISTING_INDEX, partitionKey, type Partition } from '../shared/aws/names.ts';
import { SOURCE_PREFIX, type EventType } from '../shared/contracts/events.ts';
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

export function readSecrets(scope: Construct, references: string[]): iam.PolicyStatement[] {
  const { partition, region, account } = Stack.of(scope);
  const resources = [...new Set(references)]
    .filter((reference) => reference.startsWith('aws-secret:'))
    .map((reference) => reference.slice('aws-secret:'.length))
    // Secrets Manager adds six random characters to a name.
    .map((name) =>
      name.startsWith('arn:')
        ? name
        : `arn:${partition}:secretsmanager:${region}:${account}:secret:${name}-??????`,
    );
  return resources.length > 0
    ? [new iam.PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources })]
    : [];
}

/** Records why a cdk-nag rule does not apply here. */
export function acknowledge(scope: Construct, id: string, reason: string): void {
  Validations.of(scope).acknowledge({ id, reason });
}

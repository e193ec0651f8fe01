// The deployment on AWS, as the commands see it. It is loaded only when one needs it.
import { dynamoStore } from '../shared/platform/aws/dynamo.ts';
import { EventBridgeBus } from '../shared/platform/aws/eventbridge.ts';
import { busName, tableName } from '../shared/platform/aws/names.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import type { Store } from '../shared/platform/store/store.ts';

export function deploymentOf({ aws, audit }: Config): { bus: EventBridgeBus; store: Store } {
  return {
    bus: new EventBridgeBus(busName(aws.name)),
    store: dynamoStore({ table: tableName(aws.name), auditRetention: audit.retention }),
  };
}

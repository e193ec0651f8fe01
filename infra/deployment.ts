import type { aws_dynamodb as dynamodb, aws_events as events, aws_sns as sns } from 'aws-cdk-lib';
import type { Config } from '../shared/platform/config/schema.ts';

/** What the parts of the construct share. */
export interface Deployment {
  config: Config;
  /** The folder with the functions' bundles. */
  bundles: string;
  /** The functions of sites and receivers go in nested stacks, because one template cannot hold them. */
  isNested: boolean;
  bus: events.IEventBus;
  table: dynamodb.ITable;
  alarms: sns.ITopic;
}

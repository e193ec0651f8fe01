import { fileURLToPath } from 'node:url';
import {
  aws_dynamodb as dynamodb,
  aws_events as events,
  aws_iam as iam,
  aws_sns as sns,
  CfnOutput,
  CfnResource,
  RemovalPolicy,
  Stack,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { busName, LISTING_INDEX, tableName } from '../shared/platform/aws/names.ts';
import { readTextSync } from '../shared/platform/config/files.ts';
import { parseConfig } from '../shared/platform/config/load.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { MAX_RESOURCES, needsNesting } from './capacity.ts';
import { dashboard } from './dashboard.ts';
import { audit } from './functions/audit.ts';
import { buttons } from './functions/buttons.ts';
import { classify } from './functions/classify.ts';
import { receivers } from './functions/receivers.ts';
import { watchdog } from './functions/watchdog.ts';
import { Site } from './site.ts';

export interface PgwhyProps {
  /** The path of pgwhy's configuration file. */
  configFile: string;
  /** A folder of function bundles, in place of those that ship with the package. */
  bundles?: string;
  /** How many resources pgwhy may add to the stack. By default, what is left of CloudFormation's 500. */
  maxResources?: number;
}

/** All of pgwhy on AWS. */
export class Pgwhy extends Construct {
  /** Add rules to this for your own consumers. */
  readonly bus: events.IEventBus;
  readonly table: dynamodb.ITable;
  /** Hears when pgwhy itself is in trouble. */
  readonly alarms: sns.ITopic;
  /** The forwarders' roles, by site. */
  readonly siteRoles: Record<string, iam.IRole> = {};

  constructor(
    scope: Construct,
    id: string,
    { configFile, bundles = fileURLToPath(new URL('lambda', import.meta.url)), maxResources }: PgwhyProps,
  ) {
    super(scope, id);
    const config = readConfig(configFile);
    const isNested = needsNesting(config, maxResources ?? roomIn(Stack.of(this)), configFile);
    const { name } = config.aws;
    this.bus = new events.EventBus(this, 'Bus', { eventBusName: busName(name) });
    this.table = stateTable(this, name);
    this.alarms = alarmTopic(this, name);

    const deployment = { config, bundles, isNested, bus: this.bus, table: this.table, alarms: this.alarms };
    const workers = [classify, receivers, audit, watchdog].flatMap((create) => create(this, deployment));
    buttons(this, deployment);
    const writers = Object.entries(config.sites).flatMap(([siteName, settings]) => {
      const site = new Site(this, deployment, siteName, settings);
      this.siteRoles[siteName] = site.role;
      return site.writers;
    });
    dashboard(this, deployment, [...workers, ...writers]);
  }
}

export function readConfig(path: string): Config {
  const config = parseConfig(readTextSync(path), path);
  if (Object.keys(config.sites).length === 0) throw new UserError(`${path}: sites: expected at least one`);
  return config;
}

function roomIn(stack: Stack): number {
  const taken = stack.node
    .findAll()
    .filter((each) => CfnResource.isCfnResource(each) && each.stack === stack);
  return MAX_RESOURCES - taken.length;
}

function stateTable(scope: Construct, name: string): dynamodb.ITable {
  const key = (attribute: string): dynamodb.Attribute => ({
    name: attribute,
    type: dynamodb.AttributeType.STRING,
  });
  const table = new dynamodb.Table(scope, 'State', {
    tableName: tableName(name),
    partitionKey: key('pk'),
    sortKey: key('sk'),
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: 'expiresAt',
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    // Kept if the stack is deleted, but not if its creation fails: the name would block the next attempt.
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  table.addGlobalSecondaryIndex({
    indexName: LISTING_INDEX,
    partitionKey: key('listedIn'),
    sortKey: key('listedBy'),
  });
  return table;
}

function alarmTopic(scope: Construct, name: string): sns.ITopic {
  const topic = new sns.Topic(scope, 'Alarms', { topicName: `${name}-alarms`, enforceSSL: true });
  // Requiring TLS replaces the default policy, under which alarms could publish.
  topic.addToResourcePolicy(
    new iam.PolicyStatement({
      principals: [new iam.ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  new CfnOutput(scope, 'AlarmTopicArn', {
    value: topic.topicArn,
    description: 'Subscribe to this to hear when pgwhy itself is in trouble',
  });
  return topic;
}

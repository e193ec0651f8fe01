import {
  aws_cloudwatch as cloudwatch,
  aws_cloudwatch_actions as actions,
  aws_events as events,
  aws_events_targets as targets,
  aws_iam as iam,
  aws_sqs as sqs,
  Duration,
  NestedStack,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { deadLetterQueueName, queueName } from '../shared/platform/aws/names.ts';
import { subscriptions, type FunctionName } from '../shared/platform/bus/subscriptions.ts';
import { SOURCE_PREFIX } from '../shared/core/model/events.ts';
import type { Deployment } from './deployment.ts';

export interface InboxProps {
  deployment: Deployment;
  name: FunctionName;
  /** Only this site's events. */
  site?: string;
  /** For the function of one receiver. */
  receiver?: string;
}

export const FUNCTION_TIMEOUT = Duration.seconds(60);
/** With the functions' back-off, these last about four hours. */
const ATTEMPTS = 25;

/** One function's rule, queue and dead-letter queue, with their alarms. */
export abstract class Inbox extends Construct {
  readonly consumer: string;
  readonly queue: sqs.Queue;
  readonly deadLetters: sqs.Queue;
  /**
   * The scope of whatever holds no data, and so can move to a nested stack. The queues never move, and nor do their
   * policies: deleting the old copy of one would clear the new.
   */
  readonly host: Construct;
  readonly #deployment: Deployment;

  constructor(
    scope: Construct,
    id: string,
    { deployment, name, site, receiver }: InboxProps,
    isNested = false,
  ) {
    super(scope, id);
    const { config, bus } = deployment;
    this.#deployment = deployment;
    this.host = isNested ? new NestedStack(this, 'Stack') : this;
    this.consumer = [name, site, receiver].filter(Boolean).join('-');

    const common = { encryption: sqs.QueueEncryption.SQS_MANAGED, enforceSSL: true };
    this.deadLetters = new sqs.Queue(this, 'DeadLetters', {
      ...common,
      queueName: deadLetterQueueName(config.aws.name, this.consumer),
      retentionPeriod: Duration.days(14),
    });
    this.queue = new sqs.Queue(this, 'Queue', {
      ...common,
      queueName: queueName(config.aws.name, this.consumer),
      visibilityTimeout: Duration.seconds(6 * FUNCTION_TIMEOUT.toSeconds()),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: ATTEMPTS },
    });

    new events.Rule(this, 'Rule', {
      eventBus: bus,
      eventPattern: {
        source: site ? [SOURCE_PREFIX + site] : events.Match.prefix(SOURCE_PREFIX),
        detailType: [...subscriptions[name]],
        ...(receiver && { detail: { receiver: [receiver, { exists: false }] } }),
      },
      targets: [new targets.SqsQueue(this.queue, { deadLetterQueue: this.deadLetters })],
    });

    this.alarm(
      'DeadLetters',
      this.deadLetters.metricApproximateNumberOfMessagesVisible({ period: Duration.minutes(5) }),
      1,
      'has given up on events',
    );
  }

  /** The permissions needed to consume this queue. */
  consumption(): iam.PolicyStatement[] {
    return [
      new iam.PolicyStatement({
        actions: [
          'sqs:ReceiveMessage',
          'sqs:DeleteMessage',
          'sqs:ChangeMessageVisibility',
          'sqs:GetQueueAttributes',
          'sqs:GetQueueUrl',
        ],
        resources: [this.queue.queueArn],
      }),
      new iam.PolicyStatement({
        actions: ['sqs:SendMessage', 'sqs:GetQueueUrl'],
        resources: [this.deadLetters.queueArn],
      }),
    ];
  }

  alarm(
    id: string,
    metric: cloudwatch.IMetric,
    threshold: number,
    meaning: string,
    overrides?: Partial<cloudwatch.CreateAlarmOptions>,
  ): void {
    // CloudFormation creates before it deletes, so an alarm that moves between stacks needs another name.
    const separator = this.host === this ? '-' : '/';
    const alarm = new cloudwatch.Alarm(this.host, `${id}Alarm`, {
      alarmName: `${this.#deployment.config.aws.name}-${this.consumer}${separator}${id}`,
      alarmDescription: `pgwhy's ${this.consumer} function ${meaning}.`,
      metric,
      threshold,
      evaluationPeriods: 1,
      comparisonOperator: cloudwatch.ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...overrides,
    });
    alarm.addAlarmAction(new actions.SnsAction(this.#deployment.alarms));
  }
}

/** An inbox that a site's forwarder empties. */
export class AgentInbox extends Inbox {
  constructor(scope: Construct, id: string, props: InboxProps) {
    super(scope, id, props);
    // SQS's own age leaves out a message that has failed three times, and a forwarder sends CloudWatch no metrics.
    // These queues get little traffic, so one that is never empty holds an event that waits or keeps failing.
    const period = Duration.minutes(1);
    const each = { period, statistic: cloudwatch.Stats.MINIMUM };
    const held = new cloudwatch.MathExpression({
      expression: 'waiting + inFlight',
      usingMetrics: {
        waiting: this.queue.metricApproximateNumberOfMessagesVisible(each),
        inFlight: this.queue.metricApproximateNumberOfMessagesNotVisible(each),
      },
      period,
    });
    this.alarm('QueueAge', held, 1, 'has had events waiting or failing for ten minutes', {
      evaluationPeriods: 10,
    });
  }
}

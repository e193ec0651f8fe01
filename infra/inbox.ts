import {
  aws_cloudwatch as cloudwatch,
  aws_cloudwatch_actions as actions,
  aws_events as events,
  aws_events_targets as targets,
  aws_iam as iam,
  aws_sqs as sqs,
  Duration,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { deadLetterQueueName, queueName } from '../shared/aws/names.ts';
import { subscriptions, type FunctionName } from '../shared/bus/subscriptions.ts';
import { SOURCE_PREFIX } from '../shared/contracts/events.ts';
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
export class Inbox extends Construct {
  readonly consumer: string;
  readonly queue: sqs.Queue;
  readonly deadLetters: sqs.Queue;
  readonly #deployment: Deployment;

  constructor(scope: Construct, id: string, { deployment, name, site, receiver }: InboxProps) {
    super(scope, id);
    const { config, bus } = deployment;
    this.#deployment = deployment;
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

    const period = Duration.minutes(5);
    this.alarm(
      'DeadLetters',
      this.deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
      1,
      'has given up on events',
    );
    this.alarm(
      'QueueAge',
      this.queue.metricApproximateAgeOfOldestMessage({ period }),
      600,
      'has events that have waited ten minutes',
    );
  }

  /** What it takes to handle this queue's messages. */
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

  alarm(id: string, metric: cloudwatch.Metric, threshold: number, meaning: string, below = false): void {
    const { LESS_THAN_THRESHOLD, GREATER_THAN_OR_EQUAL_TO_THRESHOLD } = cloudwatch.ComparisonOperator;
    const alarm = new cloudwatch.Alarm(this, `${id}Alarm`, {
      alarmName: `${this.#deployment.config.aws.name}-${this.consumer}-${id}`,
      alarmDescription: `pgwhy's ${this.consumer} function ${meaning}.`,
      metric,
      threshold,
      evaluationPeriods: 1,
      comparisonOperator: below ? LESS_THAN_THRESHOLD : GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      treatMissingData: below
        ? cloudwatch.TreatMissingData.BREACHING
        : cloudwatch.TreatMissingData.NOT_BREACHING,
    });
    alarm.addAlarmAction(new actions.SnsAction(this.#deployment.alarms));
  }
}

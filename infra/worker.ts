import {
  aws_cloudwatch as cloudwatch,
  type aws_iam as iam,
  aws_lambda as lambda,
  Duration,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { MetricName } from '../shared/platform/aws/metrics.ts';
import { METRIC_NAMESPACE } from '../shared/platform/aws/names.ts';
import { bundledFunction } from './code.ts';
import { FUNCTION_TIMEOUT, Inbox, type InboxProps } from './inbox.ts';

export interface WorkerProps extends InboxProps {
  permissions: iam.PolicyStatement[];
  environment?: Record<string, string>;
  /** Limits the load on whatever the function calls. Lambda's minimum is 2. */
  maxConcurrency?: number;
  /** What it sends can lead back to it. Unless told so, Lambda drops such a chain after 16 rounds. */
  isRecursive?: boolean;
}

/** An inbox with the Lambda that empties it. */
export class Worker extends Inbox {
  readonly role: iam.Role;
  readonly function: lambda.Function;

  constructor(scope: Construct, id: string, props: WorkerProps) {
    const { deployment, name, site, receiver, permissions, environment, maxConcurrency, isRecursive } = props;
    super(scope, id, props, deployment.isNested && Boolean(site ?? receiver));
    const created = bundledFunction(this, this.host, {
      deployment,
      bundle: name,
      permissions: [...this.consumption(), ...permissions],
      description: `pgwhy: ${this.consumer}`,
      timeout: FUNCTION_TIMEOUT,
      recursiveLoop: isRecursive ? lambda.RecursiveLoop.ALLOW : undefined,
      environment: {
        CONSUMER: this.consumer,
        QUEUE_URL: this.queue.queueUrl,
        DEAD_LETTER_QUEUE_URL: this.deadLetters.queueUrl,
        ...environment,
      },
    });
    [this.role, this.function] = [created.role, created.function];
    this.function.addEventSourceMapping('Source', {
      eventSourceArn: this.queue.queueArn,
      reportBatchItemFailures: true,
      maxConcurrency,
    });

    this.alarm(
      'Errors',
      this.function.metricErrors({ period: Duration.minutes(5) }),
      1,
      'crashes or times out',
    );

    // SQS's own age leaves out a message that has failed three times, and Lambda counts no error for a batch item
    // that fails, so the function reports those itself.
    const overdue = new cloudwatch.MathExpression({
      expression: 'IF(FILL(age, 0) >= 600 OR FILL(failing, 0) > 0, 1, 0)',
      usingMetrics: {
        age: this.queue.metricApproximateAgeOfOldestMessage(),
        failing: new cloudwatch.Metric({
          namespace: METRIC_NAMESPACE,
          metricName: 'FailingEvents' satisfies MetricName,
          dimensionsMap: { service: deployment.config.aws.name, consumer: this.consumer },
          statistic: cloudwatch.Stats.SUM,
        }),
      },
      period: Duration.minutes(1),
    });
    this.alarm(
      'QueueAge',
      overdue,
      1,
      'has had events waiting or failing for ten minutes; its log says why',
      {
        // Longer than the longest back-off, so that the alarm stays on between two tries.
        evaluationPeriods: 20,
        datapointsToAlarm: 1,
      },
    );
  }
}

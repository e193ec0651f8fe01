import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  aws_cloudwatch as cloudwatch,
  aws_iam as iam,
  aws_lambda as lambda,
  aws_logs as logs,
  Duration,
  FileSystem,
  RemovalPolicy,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { MetricName } from '../shared/platform/aws/metrics.ts';
import { METRIC_NAMESPACE } from '../shared/platform/aws/names.ts';
import { acknowledge } from './grants.ts';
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
    const logGroup = new logs.LogGroup(this, 'Logs', {
      retention: logs.RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });

    this.role = new iam.Role(this.host, 'Role', {
      assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'),
    });
    const writeLogs = new iam.PolicyStatement({
      actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
      resources: [logGroup.logGroupArn],
    });
    for (const statement of [writeLogs, ...this.consumption(), ...permissions])
      this.role.addToPolicy(statement);

    const code = FileSystem.mkdtemp('pgwhy-');
    copyFileSync(join(deployment.bundles, `${name}.mjs`), join(code, 'index.mjs'));
    writeFileSync(join(code, 'config.json'), JSON.stringify(deployment.config));
    this.function = new lambda.Function(this.host, 'Function', {
      description: `pgwhy: ${this.consumer}`,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(code),
      handler: 'index.handler',
      memorySize: 256,
      timeout: FUNCTION_TIMEOUT,
      role: this.role,
      logGroup,
      recursiveLoop: isRecursive ? lambda.RecursiveLoop.ALLOW : undefined,
      environment: {
        CONSUMER: this.consumer,
        QUEUE_URL: this.queue.queueUrl,
        DEAD_LETTER_QUEUE_URL: this.deadLetters.queueUrl,
        ...environment,
      },
    });
    acknowledge(this.function, 'AwsSolutions-L1', 'Node 24 is the runtime that the bundles are tested on.');
    const resource = this.function.node.defaultChild as lambda.CfnFunction;
    resource.addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });
    resource.addMetadata(
      'cfn-lint-reason',
      'CDK makes every function depend on its role, which it also refers to.',
    );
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

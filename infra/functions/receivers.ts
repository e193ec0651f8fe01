import { aws_cloudwatch as cloudwatch, aws_iam as iam, Duration } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { MetricName } from '../../shared/platform/aws/metrics.ts';
import { METRIC_NAMESPACE, RECEIVER_CONCURRENCY } from '../../shared/platform/aws/names.ts';
import { problemsOnAws } from '../../shared/platform/config/modes.ts';
import { functionFor, secretsOf } from '../../shared/platform/config/receivers.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, grantSecrets, publish, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

/** Each receiver has a queue and a function of its own, notify or tickets, so that one that hangs delays no other. */
export function receivers(scope: Construct, deployment: Deployment): Worker[] {
  const [problem] = problemsOnAws(deployment.config);
  if (problem) throw new UserError(problem);
  return Object.entries(deployment.config.receivers).map(([receiver, settings]) => {
    const name = functionFor(settings);
    const worker = new Worker(scope, `${name === 'notify' ? 'Notify' : 'Tickets'}-${receiver}`, {
      deployment,
      name,
      receiver,
      maxConcurrency: RECEIVER_CONCURRENCY,
      // A timer of a minute or less comes back through the function's own queue, for as long as the incident lasts.
      isRecursive: true,
      environment: { RECEIVER: receiver },
      permissions: [
        useTable(deployment, ANY_SITE, ['databases', 'sites'], ['GetItem']),
        useTable(
          deployment,
          ANY_SITE,
          ['deliveries', 'timers', 'members', 'storms', 'receivers', 'leases'],
          ['GetItem', 'PutItem'],
        ),
        useTable(deployment, ANY_SITE, ['members'], ['Query']),
        publish(deployment, ANY_SITE, ['action.recorded', 'delivery.due']),
      ],
    });
    grantSecrets(worker.role, secretsOf(settings));
    // For timers that are shorter than the watchdog's minute.
    worker.role.addToPolicy(
      new iam.PolicyStatement({ actions: ['sqs:SendMessage'], resources: [worker.queue.queueArn] }),
    );

    const refusals = new cloudwatch.Metric({
      namespace: METRIC_NAMESPACE,
      metricName: 'DeliveryRefusals' satisfies MetricName,
      dimensionsMap: { service: deployment.config.aws.name, receiver },
      statistic: 'Sum',
      // Longer than the retry interval, so that the alarm stays on until the receiver is fixed.
      period: Duration.minutes(20),
    });
    worker.alarm('Refused', refusals, 1, 'is refused by its receiver; pgwhy doctor says why');
    return worker;
  });
}

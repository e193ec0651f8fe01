import {
  aws_cloudwatch as cloudwatch,
  aws_events as events,
  aws_events_targets as targets,
  Duration,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { SOURCE_PREFIX } from '../../shared/core/model/events.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, publish, useListing, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';
import { OUTBOX_EVENTS } from './classify.ts';

export function watchdog(scope: Construct, deployment: Deployment): Worker {
  const worker = new Worker(scope, 'Watchdog', {
    deployment,
    name: 'watchdog',
    permissions: [
      useTable(deployment, ANY_SITE, ['sites', 'databases', 'timers'], ['GetItem', 'PutItem']),
      useTable(deployment, ANY_SITE, ['rebuilds'], ['GetItem']),
      useListing(deployment, ANY_SITE, 'databases'),
      useListing(deployment, ANY_SITE, 'timers'),
      publish(deployment, ANY_SITE, [...OUTBOX_EVENTS, 'delivery.due']),
    ],
  });

  // One schedule for all sites: each rule adds a statement to the queue's policy, which holds only twenty.
  const detail = { version: 1, id: events.EventField.eventId, time: events.EventField.time };
  const message = events.RuleTargetInput.fromObject({
    source: SOURCE_PREFIX + ANY_SITE,
    'detail-type': 'site.patrol',
    detail,
  });
  new events.Rule(worker, 'Patrol', {
    schedule: events.Schedule.rate(Duration.minutes(1)),
    targets: [new targets.SqsQueue(worker.queue, { message })],
  });
  worker.alarm(
    'Idle',
    worker.function.metricInvocations({ period: Duration.minutes(15) }),
    1,
    'does not run, so a silent site would go unnoticed',
    {
      comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
      treatMissingData: cloudwatch.TreatMissingData.BREACHING,
    },
  );
  return worker;
}

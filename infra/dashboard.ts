import { aws_cloudwatch as cloudwatch, Duration, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { MetricName } from '../shared/platform/aws/metrics.ts';
import { auditLogGroupName, METRIC_NAMESPACE } from '../shared/platform/aws/names.ts';
import type { Deployment } from './deployment.ts';
import type { Inbox } from './inbox.ts';

export function dashboard(scope: Construct, { config }: Deployment, inboxes: Inbox[]): cloudwatch.Dashboard {
  const { name } = config.aws;
  const period = Duration.minutes(1);
  const search = (metric: MetricName, dimensions: string, statistic: string): cloudwatch.IMetric =>
    new cloudwatch.MathExpression({
      expression: `SEARCH('{${METRIC_NAMESPACE},service,${dimensions}} service="${name}" MetricName="${metric}"', '${statistic}')`,
      label: '',
      period,
    });
  const graph = (title: string, ...left: cloudwatch.IMetric[]): cloudwatch.GraphWidget =>
    new cloudwatch.GraphWidget({ title, left, width: 8, leftYAxis: { min: 0, showUnits: false } });

  return new cloudwatch.Dashboard(scope, 'Dashboard', {
    // Dashboards are global, and one account may deploy to several Regions.
    dashboardName: `${name}-${Stack.of(scope).region}`,
    widgets: [
      [
        graph('Open incidents by site', search('OpenIncidents', 'site', 'Maximum')),
        graph('Open incidents by cause', search('OpenIncidents', 'site,cause', 'Maximum')),
        graph(
          'Messages sent and failed',
          search('Deliveries', 'receiver', 'Sum'),
          search('DeliveryFailures', 'receiver', 'Sum'),
          search('DeliveryRefusals', 'receiver', 'Sum'),
        ),
      ],
      [
        graph(
          'Age of the oldest event (s)',
          ...inboxes.map(({ queue, consumer }) =>
            queue.metricApproximateAgeOfOldestMessage({ label: consumer, period }),
          ),
        ),
        graph(
          'Dead letters',
          ...inboxes.map(({ deadLetters, consumer }) =>
            deadLetters.metricApproximateNumberOfMessagesVisible({ label: consumer, period }),
          ),
        ),
        graph(
          'Events handled',
          ...inboxes.map(({ queue, consumer }) =>
            queue.metricNumberOfMessagesDeleted({ label: consumer, period }),
          ),
        ),
      ],
      [
        new cloudwatch.LogQueryWidget({
          title: 'Incidents, newest first',
          logGroupNames: [auditLogGroupName(name)],
          queryLines: [
            'fields time, site, database.namespace, database.name, action, reason',
            'filter action like /^incident/',
            'sort time desc',
            'limit 100',
          ],
          width: 24,
        }),
      ],
    ],
  });
}

import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { METRIC_NAMESPACE } from './names.ts';

export type MetricName =
  'OpenIncidents' | 'DeliveryFailures' | 'DeliveryRefusals' | 'Deliveries' | 'FailingEvents' | 'Clicks';

/** Writes a log line that CloudWatch turns into a metric, so it needs no permission and no request. */
export function count(
  deployment: string,
  name: MetricName,
  value: number,
  dimensions: Record<string, string>,
): void {
  const metrics = new Metrics({
    namespace: METRIC_NAMESPACE,
    serviceName: deployment,
    defaultDimensions: dimensions,
  });
  metrics.addMetric(name, MetricUnit.Count, value).publishStoredMetrics();
}

// prom-client's metrics about Node itself.
import { collectDefaultMetrics, type Gauge, type Registry } from 'prom-client';
import { SECOND } from '../shared/core/text/time.ts';

/** Sampled every 10 ms, as by default, the event loop's delay would be most of a quiet fleet's cost. */
const SAMPLE_EVERY = SECOND / 2;

export function collectProcessMetrics(register: Registry): void {
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: SAMPLE_EVERY });
  // Node measures from one sample to the next, so its figures include the interval.
  for (const figure of ['min', 'max', 'mean', 'p50', 'p90', 'p99']) {
    const gauge = register.getSingleMetric(`nodejs_eventloop_lag_${figure}_seconds`) as Gauge;
    const set = gauge.set.bind(gauge);
    Object.assign(gauge, {
      set: (labels: object, seconds: number) => set(labels, Math.max(seconds - SAMPLE_EVERY / SECOND, 0)),
    });
  }
}

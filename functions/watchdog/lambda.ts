import { EventBridgeBus } from '../../shared/platform/aws/eventbridge.ts';
import { fromQueue, runtime } from '../../shared/platform/aws/lambda.ts';
import { count } from '../../shared/platform/aws/metrics.ts';
import { busName } from '../../shared/platform/aws/names.ts';
import type { Incident } from '../../shared/core/model/incident.ts';
import { watchdogHandler } from './handler.ts';

const { config, store, logger } = runtime();
const { name } = config.aws;

/** A metric is billed only for the hours in which it has values, so a cause is counted only while it is open. */
function onCount(site: string, open: Incident[]): void {
  count(name, 'OpenIncidents', open.length, { site });
  const causes = open.map(({ finding }) => finding.cause);
  for (const cause of new Set(causes))
    count(name, 'OpenIncidents', causes.filter((other) => other === cause).length, { site, cause });
}

const bus = new EventBridgeBus(busName(name));
export const handler = fromQueue(
  watchdogHandler({
    store,
    bus,
    sites: Object.keys(config.sites),
    receivers: Object.keys(config.receivers),
    remediates: config.remediation.mode !== 'suggest',
    timing: { silentAfter: config.watchdog.silentAfter, confirmAfter: config.heartbeat.interval },
    now: Date.now,
    onCount,
  }),
  { config, logger },
);

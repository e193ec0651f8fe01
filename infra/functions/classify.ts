import type { Construct } from 'constructs';
import type { EventType } from '../../shared/core/model/events.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, publish, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

/** What a database's outbox can hold. */
export const OUTBOX_EVENTS: EventType[] = [
  'diagnosis.changed',
  'conditions.outdated',
  'incident.opened',
  'incident.changed',
  'incident.closed',
  'incident.ongoing',
  'rebuild.due',
  'action.recorded',
];

export function classify(scope: Construct, deployment: Deployment): Worker {
  return new Worker(scope, 'Classify', {
    deployment,
    name: 'classify',
    // A restarting fleet must leave some of a small account's concurrency for the watchdog.
    maxConcurrency: 5,
    // It sends rebuild.due to remediate, whose incident.noted can share a batch with the next snapshot.
    isRecursive: true,
    permissions: [
      useTable(deployment, ANY_SITE, ['databases'], ['GetItem', 'PutItem', 'Query']),
      publish(deployment, ANY_SITE, OUTBOX_EVENTS),
    ],
  });
}

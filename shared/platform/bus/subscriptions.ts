import type { BusEvent, EventOf, EventType } from '../../core/model/events.ts';

const FOR_RECEIVERS = [
  'incident.opened',
  'incident.changed',
  'incident.closed',
  'incident.ongoing',
  'delivery.due',
] as const;

/** Which events reach which function. */
export const subscriptions = {
  classify: [
    'database.observed',
    'database.removed',
    'site.inventory',
    'site.retired',
    'incident.noted',
    'button.clicked',
  ],
  conditions: ['diagnosis.changed', 'conditions.outdated'],
  notify: FOR_RECEIVERS,
  tickets: FOR_RECEIVERS,
  remediate: ['rebuild.due'],
  audit: [
    'diagnosis.changed',
    'incident.opened',
    'incident.changed',
    'incident.closed',
    'action.recorded',
    'site.heartbeat',
  ],
  watchdog: ['site.heartbeat', 'site.retired', 'site.patrol'],
} as const satisfies Record<string, readonly EventType[]>;

export type FunctionName = keyof typeof subscriptions;
export type EventFor<Name extends FunctionName> = EventOf<(typeof subscriptions)[Name][number]>;

export function isSubscribed<Name extends FunctionName>(
  name: Name,
  event: BusEvent,
): event is EventFor<Name> {
  return (subscriptions[name] as readonly EventType[]).includes(event['detail-type']);
}

export interface Publisher {
  /** Resolves once the events can no longer be lost. */
  publish(events: BusEvent[]): Promise<void>;
}

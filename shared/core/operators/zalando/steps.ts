// What the operator's own Events say that it is doing, or could not do. Its status shows neither.
import { isAbout, lastSeen } from '../../model/kube-events.ts';
import type { KubeEvent } from '../../model/objects.ts';
import type { OperatorWarning } from '../../diagnosis/database.ts';
import { HOUR, instant, MINUTE } from '../../text/time.ts';
import type { ZalandoSnapshot } from './schemas.ts';

const UPGRADE = 'Major Version Upgrade';
/** Patroni is paused and takes the labels off while pg_upgrade runs. */
const UPGRADE_ALLOWANCE = 15 * MINUTE;

/** Newest first. */
export function ownEvents(
  { events, resource: { metadata } }: ZalandoSnapshot,
  ...reasons: string[]
): KubeEvent[] {
  return events.filter((event) => reasons.includes(event.reason) && isAbout(event, 'postgresql', metadata));
}

const firstSeen = (event: KubeEvent): number => instant(event.firstTimestamp) || lastSeen(event);

/** Until when the operator's last step accounts for a missing pod or role. A step that it only repeats does not count anew. */
export function lastStepAt(snapshot: ZalandoSnapshot): number {
  const [upgrade] = ownEvents(snapshot, UPGRADE);
  const steps = ownEvents(snapshot, 'Update', 'Switchover', UPGRADE).filter(({ type }) => type === 'Normal');
  return Math.max(
    0,
    ...steps.map(firstSeen),
    upgrade?.message.startsWith('starting') ? firstSeen(upgrade) + UPGRADE_ALLOWANCE : 0,
  );
}

/** They age out as their Events do, since a later success may leave none. */
export function warningsOf(snapshot: ZalandoSnapshot): OperatorWarning[] {
  const failure = (reason: string): KubeEvent[] =>
    ownEvents(snapshot, reason)
      .filter(({ message }) => !/^(?:starting|Switching over)/.test(message))
      .slice(0, 1)
      .filter(({ message }) => message.includes('FAILED'));
  const report = (event: KubeEvent): Pick<OperatorWarning, 'source' | 'text' | 'since' | 'until'> => ({
    source: `Event ${event.reason} on postgresql/${snapshot.resource.metadata.name}`,
    text: event.message,
    since: firstSeen(event),
    until: lastSeen(event) + HOUR,
  });
  return [
    ...failure(UPGRADE).map((event): OperatorWarning => ({
      ...report(event),
      cause: 'OperatorError',
      what: 'its major upgrade failed',
    })),
    // One failure is tried again at the next sync.
    ...failure('Switchover')
      .filter((event) => lastSeen(event) > firstSeen(event))
      .map((event): OperatorWarning => ({
        ...report(event),
        cause: 'FailoverStuck',
        what: 'its switchover keeps failing',
      })),
  ];
}

// What the operator's own Events say that it is doing. Its status does not show that.
import { isAbout, lastSeen } from '../../model/kube-events.ts';
import type { KubeEvent } from '../../model/objects.ts';
import { instant, MINUTE } from '../../text/time.ts';
import type { ZalandoSnapshot } from './schemas.ts';

export const UPGRADE = 'Major Version Upgrade';
/** Patroni is paused and takes the labels off while pg_upgrade runs. */
const UPGRADE_ALLOWANCE = 15 * MINUTE;

/** Newest first. */
export function ownEvents(
  { events, resource: { metadata } }: ZalandoSnapshot,
  ...reasons: string[]
): KubeEvent[] {
  return events.filter((event) => reasons.includes(event.reason) && isAbout(event, 'postgresql', metadata));
}

export const firstSeen = (event: KubeEvent): number => instant(event.firstTimestamp) || lastSeen(event);

/** Until when the operator's last step accounts for a missing pod or role. A step that it only repeats does not count anew. */
export function lastStepAt(snapshot: ZalandoSnapshot): number {
  const [upgrade] = ownEvents(snapshot, UPGRADE);
  const steps = ownEvents(snapshot, 'Update', 'Switchover', UPGRADE).filter(({ type }) => type === 'Normal');
  return Math.max(
    0,
    ...steps.map(firstSeen),
    upgrade && /^starting/i.test(upgrade.message) ? firstSeen(upgrade) + UPGRADE_ALLOWANCE : 0,
  );
}

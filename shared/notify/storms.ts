// Decides whether an incident gets a conversation of its own, or joins a digest.
import type { Arrival, Delivery, Storm } from '../core/model/delivery.ts';
import { stableId } from '../core/model/events.ts';
import type { Incident } from '../core/model/incident.ts';
import type { Versioned } from '../platform/store/store.ts';
import { instant } from '../core/text/time.ts';
import { destinationOf, type DeliveryTask } from './notifier.ts';

/** A digest takes new members for this many storm windows, so that a steady trickle does not join one digest for ever. */
const MAX_DIGEST_WINDOWS = 10;

type Settings = DeliveryTask['config']['incidents']['storm'];

/**
 * Incidents belong to one storm if they reach the receiver together (as after a first start or a fixed token), or if
 * they opened together, however slowly they are delivered.
 */
function closeTo(arrival: Arrival, window: number): (other: Arrival) => boolean {
  return (other) => arrival.at - other.at < window || Math.abs(arrival.openedAt - other.openedAt) < window;
}

/** `outages` is the storm of critical incidents, given when this one is a warning. */
function afterArrival(
  storm: Storm,
  outages: Storm | undefined,
  id: string,
  arrival: Arrival,
  { threshold, window }: Settings,
): { next: Storm; digestId?: string } {
  const isNear = closeTo(arrival, window);
  const isActive = ({ first, last }: NonNullable<Storm['digest']>): boolean => isNear(first) || isNear(last);
  const { digest } = storm;
  const others = storm.recent.filter((each) => each.id !== id && isNear(each));
  const own = { next: { digest, recent: [...others, { id, ...arrival }] } };
  if (storm.recent.some((each) => each.id === id)) return own;

  const isOngoing = digest && isActive(digest);
  if (!isOngoing && outages?.digest && isActive(outages.digest))
    return { next: storm, digestId: outages.digest.id };
  if (!isOngoing && others.length + (outages?.recent.filter(isNear).length ?? 0) < threshold) return own;
  const age = digest ? Math.min(arrival.at - digest.first.at, arrival.openedAt - digest.first.openedAt) : 0;
  if (!isOngoing || age >= MAX_DIGEST_WINDOWS * window) {
    const digestId = `storm-${stableId(id, outages ? 'warning' : 'critical').slice(0, 10)}`;
    return { digestId, next: { ...storm, digest: { id: digestId, first: arrival, last: arrival } } };
  }
  // Most arrivals then write nothing, and do not contend for this item.
  const hasMoved =
    Math.max(arrival.at - digest.last.at, arrival.openedAt - digest.last.openedAt) >= window / 10;
  const last = { at: arrival.at, openedAt: Math.max(arrival.openedAt, digest.last.openedAt) };
  return { digestId: digest.id, next: hasMoved ? { ...storm, digest: { ...digest, last } } : storm };
}

/**
 * Returns the digest that the incident is to join, if any. Critical incidents are counted by themselves and have digests
 * of their own, so that no storm of warnings hides one.
 */
export async function assignDigest(
  task: DeliveryTask,
  { id, finding, openedAt, worsenedAt }: Incident,
): Promise<Pick<Delivery, 'digestId' | 'isCriticalDigest'>> {
  const { config, site, now } = task;
  const { storms } = task.store;
  const name = destinationOf(task);
  const arrival = { at: now(), openedAt: instant(worsenedAt ?? openedAt) };
  const isCritical = finding.severity === 'critical';
  const criticalKey = `${name}/critical`;
  const key = isCritical ? criticalKey : name;
  const read = async (at: string): Promise<Versioned<Storm>> =>
    (await storms.get(site, at)) ?? { value: { recent: [] }, version: 0 };
  for (;;) {
    const { value, version } = await read(key);
    const outages = isCritical ? undefined : (await read(criticalKey)).value;
    const { next, digestId } = afterArrival(value, outages, id, arrival, config.incidents.storm);
    if (next !== value && !(await storms.put(site, key, next, version))) continue;
    return {
      digestId,
      isCriticalDigest: digestId ? isCritical || digestId === outages?.digest?.id : undefined,
    };
  }
}

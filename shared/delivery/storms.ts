// Decides whether an incident gets a conversation of its own, or joins a digest.
import type { Arrival, Storm } from '../contracts/delivery.ts';
import { stableId } from '../contracts/events.ts';
import type { Incident } from '../contracts/incident.ts';
import { instant } from '../text/time.ts';
import type { Errand } from './courier.ts';

/** In windows. A steady trickle of failures must not vanish into one digest for ever. */
const LONGEST_GATHERING = 10;

/**
 * Incidents are together if they reach the receiver together, as after a first start or a mended token, or if they
 * opened together, however slowly the receiver then takes them.
 */
function admitted(
  storm: Storm,
  id: string,
  arrival: Arrival,
  { threshold, window }: { threshold: number; window: number },
): { next: Storm; digestId?: string } {
  const isNear = (other: Arrival): boolean =>
    arrival.at - other.at < window || Math.abs(arrival.openedAt - other.openedAt) < window;
  const { digest } = storm;
  const others = storm.recent.filter((each) => each.id !== id && isNear(each));
  const own = { next: { digest, recent: [...others, { id, ...arrival }] } };
  if (storm.recent.some((each) => each.id === id)) return own;

  const isRaging = digest && (isNear(digest.first) || isNear(digest.last));
  if (!isRaging && others.length < threshold) return own;
  const age = digest ? Math.min(arrival.at - digest.first.at, arrival.openedAt - digest.first.openedAt) : 0;
  if (!isRaging || age >= LONGEST_GATHERING * window) {
    const digestId = `storm-${stableId(id).slice(0, 10)}`;
    return { digestId, next: { ...storm, digest: { id: digestId, first: arrival, last: arrival } } };
  }
  // Most arrivals then write nothing, and do not contend for this item.
  const hasMoved =
    Math.max(arrival.at - digest.last.at, arrival.openedAt - digest.last.openedAt) >= window / 10;
  const last = { at: arrival.at, openedAt: Math.max(arrival.openedAt, digest.last.openedAt) };
  return { digestId: digest.id, next: hasMoved ? { ...storm, digest: { ...digest, last } } : storm };
}

/** Returns the digest that the incident is to join, if any. */
export async function admit(
  { store, config, site, name, now }: Errand,
  incident: Incident,
): Promise<string | undefined> {
  const arrival = { at: now(), openedAt: instant(incident.openedAt) };
  for (;;) {
    const { value, version } = (await store.storms.get(site, name)) ?? { value: { recent: [] }, version: 0 };
    const { next, digestId } = admitted(value, incident.id, arrival, config.incidents.storm);
    if (next === value || (await store.storms.put(site, name, next, version))) return digestId;
  }
}

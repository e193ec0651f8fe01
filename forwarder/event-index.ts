// Events carry no labels, so they are matched to databases by the object that they are about.
import type { KubeEvent } from '../shared/contracts/objects.ts';
import { adapters } from '../shared/operators/registry.ts';
import { COMPONENT, distinctEvents } from '../shared/snapshot/events.ts';
import { PARTS, SUBJECTS } from '../shared/snapshot/parts.ts';
import type { RawObject } from '../shared/snapshot/trim.ts';

const WATCHED_KINDS = new Set([
  ...Object.values(adapters).map(({ resource }) => resource.kind),
  ...SUBJECTS.map((part) => PARTS[part].kind),
]);
/** Most strays are about other workloads, but a few are early news of an object that another watch has yet to deliver. */
const STRAYS_KEPT = 1000;

interface Subject {
  kind: string;
  namespace: string;
  name: string;
}

function idOf({ kind, namespace, name }: Subject): string {
  return `${kind}/${namespace}/${name}`;
}

export class EventIndex {
  readonly #owners = new Map<string, { key: string; uid: string }>();
  readonly #subjects = new Map<string, string>();
  readonly #events = new Map<string, KubeEvent[]>();
  readonly #strays = new Map<string, KubeEvent[]>();

  static wants(raw: RawObject): boolean {
    const { involvedObject, source } = raw as Partial<KubeEvent>;
    return WATCHED_KINDS.has(involvedObject?.kind ?? '') && source?.component !== COMPONENT;
  }

  /** Returns the key of the database that the Event is about, if it is known. */
  add(event: KubeEvent): string | undefined {
    const id = idOf({ ...event.involvedObject, namespace: event.metadata.namespace });
    const key = this.#owners.get(id)?.key;
    const [shelf, place] = key ? [this.#events, key] : [this.#strays, id];
    const others = (shelf.get(place) ?? []).filter(({ metadata }) => metadata.uid !== event.metadata.uid);
    // Setting anew moves a stray to the young end of the map.
    shelf.delete(place);
    shelf.set(place, distinctEvents([event, ...others]));
    if (this.#strays.size > STRAYS_KEPT) this.#strays.delete(this.#strays.keys().next().value ?? '');
    return key;
  }

  of(key: string): KubeEvent[] {
    return this.#events.get(key) ?? [];
  }

  /** From now on, Events about this object belong to the database with this key. */
  claim(subject: Subject & { uid: string }, key: string): void {
    const id = idOf(subject);
    const namesake = this.#owners.get(id)?.uid;
    if (namesake !== undefined && namesake !== subject.uid) this.release(namesake);
    this.#owners.set(id, { key, uid: subject.uid });
    this.#subjects.set(subject.uid, id);
    const early = this.#strays.get(id) ?? [];
    this.#strays.delete(id);
    for (const event of early) this.add(event);
  }

  release(uid: string): void {
    const id = this.#subjects.get(uid);
    const key = id && this.#owners.get(id)?.key;
    if (!id || !key) return;
    this.#subjects.delete(uid);
    this.#owners.delete(id);

    const events = this.of(key);
    this.#events.delete(key);
    for (const event of events) {
      const { involvedObject, metadata } = event;
      const isAboutIt =
        idOf({ ...involvedObject, namespace: metadata.namespace }) === id &&
        (involvedObject.uid ?? uid) === uid;
      // An Event about a successor of the same name becomes a stray until that arrives.
      if (!isAboutIt) this.add(event);
    }
  }
}

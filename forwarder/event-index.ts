// Events carry no labels, so they are matched to databases by the object that they are about.
import { COMPONENT, distinctEvents } from '../shared/core/model/kube-events.ts';
import type { KubeEvent, RawObject } from '../shared/core/model/objects.ts';
import { OPERATORS } from '../shared/core/operators/operators.ts';
import { kindOf, SUBJECTS } from '../shared/core/snapshot/parts.ts';

const WATCHED_KINDS = new Set([
  ...OPERATORS.map(({ resource }) => resource.kind),
  ...SUBJECTS.map((part) => kindOf(part).kind),
]);
/** Most unmatched Events are about other workloads, but some arrive before their object's own watch delivers it. */
const MAX_UNMATCHED = 1000;

interface Subject {
  kind: string;
  namespace: string;
  name: string;
}

function idOf({ kind, namespace, name }: Subject): string {
  return `${kind}/${namespace}/${name}`;
}

export class EventIndex {
  readonly #uids = new Map<string, string>();
  readonly #subjects = new Map<string, string>();
  /** Both maps are keyed by the involved object. */
  readonly #events = new Map<string, KubeEvent[]>();
  readonly #unmatched = new Map<string, KubeEvent[]>();

  static wants(raw: RawObject): boolean {
    const { involvedObject, source } = raw as Partial<KubeEvent>;
    return WATCHED_KINDS.has(involvedObject?.kind ?? '') && source?.component !== COMPONENT;
  }

  /** Returns the UID of the object that the Event is about, if that belongs to a database. */
  add(event: KubeEvent): string | undefined {
    const id = idOf({ ...event.involvedObject, namespace: event.metadata.namespace });
    const uid = this.#uids.get(id);
    const index = uid ? this.#events : this.#unmatched;
    const others = (index.get(id) ?? []).filter(({ metadata }) => metadata.uid !== event.metadata.uid);
    // Deleting first moves the key to the end of the map, so that the oldest is evicted first.
    index.delete(id);
    index.set(id, distinctEvents([event, ...others]));
    if (this.#unmatched.size > MAX_UNMATCHED)
      this.#unmatched.delete(this.#unmatched.keys().next().value ?? '');
    return uid;
  }

  about(uid: string): KubeEvent[] {
    return this.#events.get(this.#subjects.get(uid) ?? '') ?? [];
  }

  /** From now on, Events about this object are kept. */
  claim(subject: Subject & { uid: string }): void {
    const id = idOf(subject);
    const previousUid = this.#uids.get(id);
    if (previousUid !== undefined && previousUid !== subject.uid) this.release(previousUid);
    this.#uids.set(id, subject.uid);
    this.#subjects.set(subject.uid, id);
    const early = this.#unmatched.get(id) ?? [];
    this.#unmatched.delete(id);
    for (const event of early) this.add(event);
  }

  release(uid: string): void {
    const id = this.#subjects.get(uid);
    if (!id) return;
    const events = this.about(uid);
    this.#subjects.delete(uid);
    this.#uids.delete(id);
    this.#events.delete(id);
    // An Event about a newer object of the same name is kept as unmatched until that object arrives.
    for (const event of events) if ((event.involvedObject.uid ?? uid) !== uid) this.add(event);
  }
}

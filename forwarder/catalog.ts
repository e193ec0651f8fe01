// Trimmed objects, indexed by the database that they belong to.
import { MalformedError } from '../shared/contracts/errors.ts';
import type { Claim, Job, KubeEvent, Pod, Quota } from '../shared/contracts/objects.ts';
import type { OperatorName, Picture, Resource, Unread } from '../shared/contracts/snapshot.ts';
import { adapters } from '../shared/operators/registry.ts';
import { KINDS, trim, type RawObject, type Slot, type Trimmed } from '../shared/snapshot/trim.ts';
import { EventIndex } from './event-index.ts';

/** `namespace/name`. Objects name their database this way, and may arrive before it does. */
export type Key = string;

export interface CatalogListener {
  changed(key: Key): void;
  /** One of the database's pods, Jobs or claims went away. */
  shrank(key: Key): void;
  removed(resource: Resource): void;
  rejected(error: MalformedError): void;
}

interface Entry {
  slot: Slot;
  namespace: string;
  /** A database's key, or for a quota its namespace. */
  group: string;
  /** An object that does not fit its schema is kept as the reason why, so that it is not taken for absent. */
  content: Trimmed['object'] | MalformedError;
}

export class Catalog {
  readonly #entries = new Map<string, Entry>();
  readonly #groups = new Map<string, Set<Entry>>();
  readonly #databases = new Map<string, Map<Key, string>>();
  readonly #events = new EventIndex();

  constructor(
    readonly operator: OperatorName,
    private readonly listener: Partial<CatalogListener> = {},
  ) {}

  put(slot: Slot, raw: RawObject): void {
    if (slot === 'events') {
      this.#putEvent(raw);
      return;
    }
    const { uid = '', namespace = '', name = '', labels } = raw.metadata ?? {};
    const owner = slot === 'resource' ? name : labels?.[adapters[this.operator].label];
    const group = slot === 'quotas' ? namespace : owner && `${namespace}/${owner}`;
    const previous = this.#entries.get(uid);
    if (previous && previous.group !== group) this.remove(uid);
    if (!group) return;

    if (slot === 'resource') this.#register(namespace, group, uid);
    const entry = Object.assign(this.#entries.get(uid) ?? {}, {
      slot,
      namespace,
      group,
      content: this.#trim(slot, raw),
    });
    this.#entries.set(uid, entry);
    this.#groups.set(group, (this.#groups.get(group) ?? new Set()).add(entry));
    if (slot !== 'quotas') this.#events.claim({ kind: KINDS[slot], namespace, name, uid }, group);
    this.#announce(entry);
  }

  /** An Event is never removed this way: its expiry does not mean that what it told of is over. */
  remove(uid: string): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    const { slot, group, namespace, content } = entry;
    this.#entries.delete(uid);
    this.#groups.get(group)?.delete(entry);
    if (this.#groups.get(group)?.size === 0) this.#groups.delete(group);
    this.#events.release(uid);

    if (slot === 'resource') {
      this.#databases.get(namespace)?.delete(group);
      if (this.#databases.get(namespace)?.size === 0) this.#databases.delete(namespace);
      if (!(content instanceof MalformedError)) this.listener.removed?.(content as Resource);
      return;
    }
    if (slot !== 'quotas') this.listener.shrank?.(group);
    this.#announce(entry);
  }

  /** After a complete list: what it did not contain is gone. */
  retain(slot: Slot, namespace: string | undefined, uids: Set<string>): void {
    for (const [uid, entry] of this.#entries) {
      if (entry.slot === slot && (namespace ?? entry.namespace) === entry.namespace && !uids.has(uid))
        this.remove(uid);
    }
  }

  /** The databases' UIDs by key, in one namespace or in all. */
  databases(namespace?: string): [Key, string][] {
    const maps = namespace === undefined ? [...this.#databases.values()] : [this.#databases.get(namespace)];
    return maps.flatMap((map) => [...(map ?? [])]);
  }

  has(key: Key): boolean {
    return this.#databases.get(key.slice(0, key.indexOf('/')))?.has(key) ?? false;
  }

  /** Undefined if the database is absent or its resource is malformed. */
  picture(key: Key): { picture: Picture; unread: Unread } | undefined {
    const [namespace = ''] = key.split('/');
    const entries = [...(this.#groups.get(key) ?? []), ...(this.#groups.get(namespace) ?? [])];
    const unread: Unread = {};
    const objectsIn = (slot: Slot): unknown[] =>
      entries
        .filter((entry) => entry.slot === slot)
        .flatMap(({ content }) => {
          if (!(content instanceof MalformedError)) return [content];
          if (slot !== 'resource') unread[slot] = content.message;
          return [];
        });

    const [resource] = objectsIn('resource') as Resource[];
    if (!resource) return undefined;
    const picture = {
      operator: this.operator,
      resource,
      pods: objectsIn('pods') as Pod[],
      jobs: objectsIn('jobs') as Job[],
      claims: objectsIn('claims') as Claim[],
      quotas: objectsIn('quotas') as Quota[],
      events: this.#events.of(key),
    };
    return { picture, unread };
  }

  /** A database that was deleted and created again during a gap shows only as a new UID. */
  #register(namespace: string, key: Key, uid: string): void {
    const namesake = this.#databases.get(namespace)?.get(key);
    if (namesake !== undefined && namesake !== uid) this.remove(namesake);
    this.#databases.set(namespace, (this.#databases.get(namespace) ?? new Map<Key, string>()).set(key, uid));
  }

  #putEvent(raw: RawObject): void {
    if (!EventIndex.wants(raw)) return;
    const event = this.#trim('events', raw);
    const key = event instanceof MalformedError ? undefined : this.#events.add(event as KubeEvent);
    if (key) this.listener.changed?.(key);
  }

  #trim(slot: Slot, raw: RawObject): Entry['content'] {
    try {
      return trim(slot, raw).object;
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.listener.rejected?.(error);
      return error;
    }
  }

  #announce({ slot, group }: Entry): void {
    const keys = slot === 'quotas' ? this.databases(group).map(([key]) => key) : [group];
    for (const key of keys) this.listener.changed?.(key);
  }
}

// Trimmed objects, indexed by the databases that they concern.
import { withoutOurs } from '../shared/core/model/conditions.ts';
import type { DatabaseRef } from '../shared/core/model/diagnosis.ts';
import { MalformedError } from '../shared/core/model/errors.ts';
import type { Claim, KubeEvent, KubeNode, Pod, Quota, RawObject } from '../shared/core/model/objects.ts';
import { isCordoned } from '../shared/core/model/nodes.ts';
import { hasEnded } from '../shared/core/model/pods.ts';
import type { DatabaseObjects, Resource, Unread } from '../shared/core/model/snapshot.ts';
import type { KnownResource } from '../shared/platform/kube/conditions.ts';
import { operatorNamed, type OperatorSettings } from '../shared/core/operators/operators.ts';
import { isOptional, kindOf, noObjects, SUBJECTS } from '../shared/core/snapshot/parts.ts';
import { trimPart, trimResource, type Slot, type Trimmed } from '../shared/core/snapshot/trim.ts';
import { EndedPods } from './ended-pods.ts';
import { EventIndex } from './event-index.ts';
import { partsOf, Placement, type Group, type Key } from './placement.ts';

export interface CatalogListener {
  changed(key: Key): void;
  /** Only the usage of a quota in the database's namespace has changed. */
  usageChanged(key: Key): void;
  /** Only pgwhy's own conditions have changed. */
  conditionsChanged(key: Key, resource: Resource): void;
  /** One of the database's pods, Jobs or claims went away, or a pod of its operator. */
  shrank(key: Key): void;
  removed(key: Key, database: DatabaseRef): void;
  rejected(error: MalformedError): void;
}

interface Entry {
  uid: string;
  slot: Slot;
  group: Group;
  /** Identifies the watch that delivered the object. */
  origin: unknown;
  /**
   * Kept as JSON, which needs a fifth of the memory. A malformed object is kept as its error, so that it counts as
   * unread and not as absent.
   */
  content: string | MalformedError;
  node?: string;
  /** The resourceVersion of a database's resource. It is outside `content`, since a new version alone is no change. */
  version?: string;
}

class Index<Value> extends Map<string, Set<Value>> {
  add(key: string | undefined, value: Value): void {
    if (key) this.set(key, (this.get(key) ?? new Set<Value>()).add(value));
  }

  drop(key: string | undefined, value: Value): void {
    if (key && this.get(key)?.delete(value) && this.get(key)?.size === 0) this.delete(key);
  }
}

export class Catalog {
  readonly #placement: Placement;
  readonly #entries = new Map<string, Entry>();
  readonly #groups = new Index<Entry>();
  /** Kept out of `#groups`, as there can be thousands. */
  readonly #ended = new Map<Group, EndedPods<Entry>>();
  /** The pods and claims that name each node. */
  readonly #byNode = new Index<Entry>();
  readonly #databases = new Map<Key, string>();
  readonly #namespaces = new Index<Key>();
  readonly #events = new EventIndex();

  constructor(
    settings: OperatorSettings,
    private readonly listener: Partial<CatalogListener> = {},
  ) {
    this.#placement = new Placement(settings);
  }

  put(slot: Slot, raw: RawObject, origin?: unknown): void {
    if (slot === 'events') {
      this.#putEvent(raw);
      return;
    }
    const { uid = '', namespace = '', name = '' } = raw.metadata ?? {};
    const placed = this.#placement.place(slot, raw);
    const before = this.#entries.get(uid);
    // A pod is offered to each part that holds pods, and stays in the one that took it.
    if (placed ? before?.group !== placed.group || before.slot !== slot : before?.slot === slot)
      this.remove(uid);
    if (!placed) return;

    const { group, object } = placed;
    const trimmed = this.#trim(() =>
      slot === 'resource' ? trimResource(partsOf(group).operator, object) : trimPart(slot, object),
    );
    const content = trimmed instanceof MalformedError ? trimmed : flat(JSON.stringify(trimmed));
    const known = this.#entries.get(uid);
    const entry = known ?? { uid, slot, group, origin, content, node: undefined, version: undefined };
    if (slot === 'resource') entry.version = raw.metadata?.resourceVersion;
    if (known && String(known.content) === String(content)) return;
    if (slot === 'resource') this.#register(group, uid);
    const isUsage = slot === 'quotas' && known && differInUsageOnly(known.content, content);
    const isEcho = slot === 'resource' && known && differInOurConditionsOnly(known.content, trimmed);
    const wasUnseen = !known || this.#isLeftOut(known);
    this.#unindex(entry);
    entry.content = content;
    entry.node = trimmed instanceof MalformedError ? undefined : nodeOf(slot, trimmed);
    this.#byNode.add(entry.node, entry);
    this.#entries.set(uid, entry);
    if (slot === 'pods' && !(trimmed instanceof MalformedError) && hasEnded(trimmed as Pod)) {
      const ended = this.#ended.get(group) ?? new EndedPods<Entry>();
      ended.add(entry, trimmed as Pod);
      this.#ended.set(group, ended);
    } else this.#groups.add(group, entry);
    if (slot === 'resource' || isSubject(slot))
      this.#events.claim({
        kind: slot === 'resource' ? (raw.kind ?? '') : kindOf(slot).kind,
        namespace,
        name,
        uid,
      });
    if (wasUnseen && this.#isLeftOut(entry)) return;
    // A budget's status follows every pod that comes or goes, and matters only during a drain.
    if (slot === 'budgets' && !this.#isBeingDrained(group)) return;
    if (isEcho) this.listener.conditionsChanged?.(group, trimmed as Resource);
    else
      for (const key of this.#concernedBy(entry)) this.listener[isUsage ? 'usageChanged' : 'changed']?.(key);
  }

  /** Events are not removed here: an Event expiring does not mean that its problem is over. */
  remove(uid: string): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    const { slot, group } = entry;
    const wasLeftOut = this.#isLeftOut(entry);
    this.#entries.delete(uid);
    this.#unindex(entry);
    this.#events.release(uid);
    if (wasLeftOut) return;

    if (slot === 'resource') {
      const database = { ...partsOf(group), uid };
      this.#databases.delete(group);
      this.#namespaces.drop(database.namespace, group);
      this.listener.removed?.(group, database);
      return;
    }
    for (const key of this.#concernedBy(entry)) {
      if ((isSubject(slot) && !isOptional(slot)) || slot === 'operatorPods') this.listener.shrank?.(key);
      this.listener.changed?.(key);
    }
  }

  /** Call after a complete list: removes this watch's objects that the list did not contain. */
  retain(origin: unknown, uids: Set<string>): void {
    for (const [uid, entry] of this.#entries) if (entry.origin === origin && !uids.has(uid)) this.remove(uid);
  }

  /** The databases' UIDs by key. */
  databases(): [Key, string][] {
    return [...this.#databases];
  }

  has(key: Key): boolean {
    return this.#databases.has(key);
  }

  resource(key: Key): KnownResource | undefined {
    const { content, version } = this.#entries.get(this.#databases.get(key) ?? '') ?? {};
    if (!content || !version || content instanceof MalformedError) return undefined;
    const { metadata, status } = JSON.parse(content) as Resource;
    return { metadata: { uid: metadata.uid, resourceVersion: version }, status };
  }

  /** The nodes that pods and claims name. */
  namedNodes(): string[] {
    return [...this.#byNode.keys()];
  }

  /** Undefined if the database is absent or its resource is malformed. */
  objectsOf(key: Key): { objects: DatabaseObjects; unread: Unread } | undefined {
    const { operator, namespace } = partsOf(key);
    const entriesIn = (group: Group): Entry[] => [...(this.#groups.get(group) ?? [])];
    const found = noObjects();
    const unread: Unread = {};
    let resource: Resource | undefined;
    const take = (entries: Entry[]): Entry[] => {
      for (const { slot, content } of entries) {
        if (content instanceof MalformedError) {
          if (slot !== 'resource') unread[slot] = content.message;
        } else if (slot === 'resource') resource = JSON.parse(content) as Resource;
        else found[slot]?.push(JSON.parse(content));
      }
      return entries;
    };

    const own = take(entriesIn(key));
    if (!resource) return undefined;
    const ended = this.#ended
      .get(key)
      ?.relevant(operatorNamed(operator).instanceNames(resource, found.claims), found.jobs);
    own.push(...take(ended ?? []));
    const nodes = new Set(own.flatMap(({ node }) => (node ? `node/${node}` : [])));
    take([`namespace/${namespace}`, `operator/${operator}`, ...nodes].flatMap(entriesIn));
    const events = own.flatMap(({ uid }) => this.#events.about(uid));
    return { objects: { ...found, operator, resource, events }, unread };
  }

  /** A cheap guess, without the rest of its objects. Undefined as for `objectsOf`. */
  seemsDown(key: Key): boolean | undefined {
    const parsed = <Value>(wanted: Slot): Value[] =>
      [...(this.#groups.get(key) ?? [])].flatMap(({ slot, content }) =>
        slot === wanted && typeof content === 'string' ? [JSON.parse(content) as Value] : [],
      );
    const [resource] = parsed<Resource>('resource');
    const pods = (this.#ended.has(key) && this.objectsOf(key)?.objects.pods) || parsed<Pod>('pods');
    return resource && operatorNamed(partsOf(key).operator).seemsDown({ resource, pods });
  }

  #isBeingDrained(key: Key): boolean {
    return [...(this.#groups.get(key) ?? [])]
      .flatMap(({ node }) => (node ? [...(this.#groups.get(`node/${node}`) ?? [])] : []))
      .some(({ content }) => typeof content === 'string' && isCordoned(JSON.parse(content) as KubeNode));
  }

  #isLeftOut(entry: Entry): boolean {
    return this.#ended.get(entry.group)?.isLeftOut(entry) ?? false;
  }

  #unindex(entry: Entry): void {
    const ended = this.#ended.get(entry.group);
    ended?.delete(entry);
    if (ended?.size === 0) this.#ended.delete(entry.group);
    this.#groups.drop(entry.group, entry);
    this.#byNode.drop(entry.node, entry);
  }

  /** A database that was deleted and created again during a gap shows only as a new UID. */
  #register(key: Key, uid: string): void {
    const previousUid = this.#databases.get(key);
    if (previousUid !== undefined && previousUid !== uid) this.remove(previousUid);
    this.#databases.set(key, uid);
    this.#namespaces.add(partsOf(key).namespace, key);
  }

  #putEvent(raw: RawObject): void {
    if (!EventIndex.wants(raw)) return;
    const event = this.#trim(() => trimPart('events', raw));
    const uid = event instanceof MalformedError ? undefined : this.#events.add(event as KubeEvent);
    const subject = this.#entries.get(uid ?? '');
    if (subject && !this.#isLeftOut(subject)) this.listener.changed?.(subject.group);
  }

  #trim(trim: () => Trimmed): Trimmed | MalformedError {
    try {
      return trim();
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.listener.rejected?.(error);
      return error;
    }
  }

  #concernedBy({ group }: Entry): Key[] {
    const [shared, name = ''] = group.split('/');
    if (shared === 'namespace') return [...(this.#namespaces.get(name) ?? [])];
    if (shared === 'node')
      return [...new Set([...(this.#byNode.get(name) ?? [])].map((entry) => entry.group))];
    if (shared === 'operator') return [...this.#databases.keys()].filter((key) => key.startsWith(`${name}/`));
    return [group];
  }
}

function isSubject(slot: Slot): boolean {
  return SUBJECTS.includes(slot);
}

function differInUsageOnly(before: Entry['content'], after: Entry['content']): boolean {
  if (before instanceof MalformedError || after instanceof MalformedError) return false;
  const [was, is] = [before, after].map((content) => {
    const quota = JSON.parse(content) as Quota;
    return JSON.stringify({ ...quota, status: { ...quota.status, used: undefined } });
  });
  return was === is;
}

function differInOurConditionsOnly(before: Entry['content'], after: Trimmed | MalformedError): boolean {
  if (before instanceof MalformedError || after instanceof MalformedError) return false;
  const [was, is] = [JSON.parse(before) as Resource, after as Resource].map((resource) =>
    JSON.stringify(withoutOurs(resource)),
  );
  return was === is;
}

/** Copies the string, because V8 holds the result of JSON.stringify in fragments that use more memory. */
function flat(text: string): string {
  return Buffer.from(text).toString();
}

function nodeOf(slot: Slot, content: Trimmed): string | undefined {
  if (slot === 'pods') return (content as Pod).spec.nodeName ?? undefined;
  return slot === 'claims'
    ? (content as Claim).metadata.annotations?.['volume.kubernetes.io/selected-node']
    : undefined;
}

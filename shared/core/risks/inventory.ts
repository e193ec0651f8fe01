// The objects that a check can see, and what it knows of those that it cannot.
import type * as z from 'zod';
import { parseOrThrow } from '../model/parse.ts';
import type { RawObject } from '../model/objects.ts';
import type { Kind, Named } from './objects.ts';

export interface Origin {
  file?: string;
  /** It comes from an API server, live or by way of a dump. Otherwise it is a manifest. */
  isStored: boolean;
  raw?: RawObject;
}

const schemas = new Map<Kind, z.ZodType<Named>>();

const EVERYWHERE = '*';
const NOT_GIVEN = 'the input need not hold them all';

export class Inventory {
  readonly #objects = new Map<Kind, Named[]>();
  readonly #origins = new Map<Named, Origin>();
  /** By kind and namespace: null if all were listed, or else why not. */
  readonly #gaps = new Map<Kind, Map<string, string | null>>();
  readonly #groups = new Map<Kind, Map<string, Map<string, Named[]>>>();

  /** An object added here hides the one of its name in `live`. */
  constructor(readonly live?: Inventory) {}

  add(kind: Kind, raw: RawObject, origin: Origin): void {
    held(this.#objects, kind, () => []).push(this.parse(kind, raw, origin));
    this.#groups.delete(kind);
  }

  /** Keeps where the object came from, but does not list it. */
  parse(kind: Kind, raw: RawObject, origin: Origin): Named {
    const what = `${origin.file ? `${origin.file}: ` : ''}${kind.kind} ${raw.metadata?.name ?? ''}`;
    const object = parseOrThrow(
      held(schemas, kind, () => kind.schema()),
      raw,
      what,
    );
    this.#origins.set(object, origin);
    return object;
  }

  /** Records a list of one namespace or of all, and why it failed if it did. */
  listed(kind: Kind, namespace: string | undefined, failure?: string): void {
    held(this.#gaps, kind, () => new Map<string, string | null>()).set(
      namespace ?? EVERYWHERE,
      failure ?? null,
    );
  }

  /** Why objects of this kind may exist unseen, in one namespace or in any. Undefined if none can. */
  gap(kind: Kind, namespace?: string): string | undefined {
    if (this.live) return this.live.gap(kind, namespace);
    const gaps = this.#gaps.get(kind);
    const [own, all] = [gaps?.get(namespace ?? EVERYWHERE), gaps?.get(EVERYWHERE)];
    return own === null ? undefined : (own ?? (all === null ? undefined : (all ?? NOT_GIVEN)));
  }

  originOf(object: Named): Origin {
    return this.#origins.get(object) ?? this.live?.originOf(object) ?? { isStored: true };
  }

  /** Without those of `live`. */
  own<Value extends Named>(kind: Kind<Value>): Value[] {
    return (this.#objects.get(kind) ?? []) as Value[];
  }

  all<Value extends Named>(kind: Kind<Value>): Value[] {
    return this.grouped(kind, 'all', () => '', '');
  }

  in<Value extends Named>(kind: Kind<Value>, namespace: string): Value[] {
    return this.grouped(kind, 'namespace', ({ metadata }) => metadata.namespace, namespace);
  }

  /** Several files may each hold an object of one name. */
  named<Value extends Named>(kind: Kind<Value>, name: string, namespace = ''): Value[] {
    return this.grouped(kind, 'name', pathTo, `${namespace}/${name}`);
  }

  labelled<Value extends Named>(kind: Kind<Value>, namespace: string, label: string, value: string): Value[] {
    const keyOf = ({ metadata }: Named): string =>
      `${metadata.namespace ?? ''}/${metadata.labels?.[label] ?? ''}`;
    return this.grouped(kind, `label ${label}`, keyOf, `${namespace}/${value}`);
  }

  /** Those for which `keyOf` gives `key`. The index is built once for each `title`, so that a fleet takes linear time. */
  grouped<Value extends Named>(
    kind: Kind<Value>,
    title: string,
    keyOf: (object: Value) => string | null | undefined,
    key: string,
  ): Value[] {
    if (!this.live && !this.#objects.has(kind)) return [];
    const indexes = held(this.#groups, kind, () => new Map<string, Map<string, Named[]>>());
    const index = held(indexes, title, () => {
      const own = this.own(kind);
      const hidden = new Set(this.live && own.map(pathTo));
      const others = this.live?.own(kind).filter((object) => !hidden.has(pathTo(object))) ?? [];
      const groups = new Map<string, Named[]>();
      for (const object of [...own, ...others]) {
        const group = keyOf(object);
        if (typeof group === 'string') held(groups, group, () => []).push(object);
      }
      return groups;
    });
    return (index.get(key) ?? []) as Value[];
  }
}

export function pathTo({ metadata }: Named): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

export function held<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

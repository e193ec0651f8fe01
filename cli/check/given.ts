// Sorts the objects of manifests and dumps into an inventory.
import type { Chosen } from '../../shared/core/check.ts';
import { MalformedError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { held, type Inventory } from '../../shared/core/risks/inventory.ts';
import {
  CLAIMS,
  COMMON_KINDS,
  JOBS,
  NODES,
  PODS,
  type Kind,
  type Named,
} from '../../shared/core/risks/objects.ts';
import type { RiskAdapter } from '../../shared/core/risks/subject.ts';
import { requireRendered, type Manifests } from '../dump/manifests.ts';
import type { SavedObject } from '../dump/reader.ts';
import { onlyPart } from '../dump/kustomize.ts';

/** What is running is for the API server to say, if there is one. */
const RUNNING: Kind[] = [PODS, CLAIMS, JOBS, NODES];

interface Given extends RawObject {
  metadata?: RawObject['metadata'] & { creationTimestamp?: string | null };
  spec?: Record<string, unknown>;
  status?: object;
}

/** Returns the databases. `namespace` is for the objects that name none. */
export function addGiven(
  inventory: Inventory,
  { objects, texts }: Pick<Manifests, 'objects'> & Partial<Manifests>,
  adapters: RiskAdapter[],
  namespace: string,
  problems: Set<string>,
): Chosen[] {
  const kinds = [
    ...COMMON_KINDS,
    ...adapters.flatMap(({ kind, kinds: own }) => [kind, ...own.nearby, ...own.everywhere]),
  ];
  const byName = new Map(kinds.map((kind) => [kind.kind, kind]));
  const rendered = new Set(
    [...(texts ?? [])].flatMap(([file, text]) => (/\{[{%]|\$[{(]/.test(text) ? [] : file)),
  );
  for (const { source: file, object } of newestOfEach(objects)) {
    const kind = byName.get(object.kind ?? '');
    const group =
      typeof object.apiVersion === 'string'
        ? object.apiVersion.slice(0, Math.max(0, object.apiVersion.lastIndexOf('/')))
        : kind?.group;
    if (!kind || group !== kind.group || (kind.onlyNamed ?? object.metadata?.name) !== object.metadata?.name)
      continue;
    if (inventory.live && RUNNING.includes(kind)) continue;
    const isDatabase = adapters.some((adapter) => adapter.kind === kind);
    if (isDatabase && !rendered.has(file)) requireRendered(object, file);
    const { metadata, status }: Given = object;
    const own = kind.isClusterWide ? undefined : metadata?.namespace || namespace;
    const raw =
      metadata?.namespace === own ? object : { ...object, metadata: { ...metadata, namespace: own } };
    // With a cluster at hand, a saved object is taken for an edit to the live one.
    const isStored =
      !inventory.live &&
      Boolean(metadata?.uid ?? metadata?.creationTimestamp ?? Object.keys(status ?? {})[0]);
    try {
      inventory.add(kind, raw, { file, isStored, raw });
    } catch (error) {
      if (isDatabase || !(error instanceof MalformedError)) throw error;
      problems.add(`${error.message}, so it was left out`);
    }
  }
  return adapters.flatMap((adapter) =>
    inventory
      .own(adapter.kind)
      .filter((resource) => !isPatch(resource, adapter, inventory, problems))
      .map((resource) => ({ adapter, resource })),
  );
}

/** A dump can hold two copies of an object. Manifests have no UID, and each of them counts. */
function newestOfEach(objects: SavedObject[]): SavedObject[] {
  const versionOf = ({ object }: SavedObject): number => Number(object.metadata?.resourceVersion) || 0;
  const newest = new Map<unknown, SavedObject>();
  for (const each of objects) {
    const { uid, name } = each.object.metadata ?? {};
    const key = uid ? `${uid} ${name ?? ''}` : each;
    if (versionOf(each) >= versionOf(held(newest, key, () => each))) newest.set(key, each);
  }
  return [...newest.values()];
}

/** An overlay of Kustomize's names a database and holds a few of its fields, so it would seem to lack the rest. */
function isPatch(
  resource: Named,
  { kind, essential }: RiskAdapter,
  inventory: Inventory,
  problems: Set<string>,
): boolean {
  const isWhole = (object: Named): boolean => {
    const given: Given | undefined = inventory.originOf(object).raw;
    return essential.every((field) => given?.spec?.[field] !== undefined);
  };
  if (isWhole(resource)) return false;
  const { name } = resource.metadata;
  const namesakes = inventory.grouped(kind, 'bare name', ({ metadata }) => metadata.name, name);
  if (!namesakes.some(isWhole)) return false;
  problems.add(onlyPart(inventory.originOf(resource).file ?? '', name));
  return true;
}

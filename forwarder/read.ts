// Reads the objects once, without watching.
import type { Unread } from '../shared/core/model/snapshot.ts';
import { orNotInstalled } from '../shared/platform/kube/access.ts';
import type { Target } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { sourcesFor, type Scope, type Source } from '../shared/platform/kube/sources.ts';
import type { OperatorSettings } from '../shared/core/operators/operators.ts';
import { isOptional } from '../shared/core/snapshot/parts.ts';
import type { Slot } from '../shared/core/snapshot/trim.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { Catalog, type CatalogListener } from './catalog.ts';
import { partsOf } from './placement.ts';

export interface Reading {
  catalog: Catalog;
  failures: { source: Source; error: unknown }[];
}

/** Up to this many nodes are asked for by name. */
const FEW_NODES = 10;
/** Up to this many names go into a label selector. */
const FEW_DATABASES = 50;
const LONGEST_LABEL = 63;

export async function readOnce(
  client: KubeClient,
  settings: OperatorSettings,
  scope: Scope,
  {
    wants = () => true,
    listener,
  }: { wants?: (source: Source) => boolean; listener?: Partial<CatalogListener> } = {},
): Promise<Reading> {
  const catalog = new Catalog(settings, listener);
  const failures: Reading['failures'] = [];

  function targetsOf({ slot, target }: Source): Target[] {
    const names = slot === 'nodes' ? catalog.namedNodes() : undefined;
    return names && names.length <= FEW_NODES
      ? names.map((name) => ({ ...target, query: { fieldSelector: `metadata.name=${name}` } }))
      : [target];
  }

  async function read(source: Source): Promise<void> {
    try {
      await Promise.all(
        targetsOf(source).map((target) => client.list(target, (object) => catalog.put(source.slot, object))),
      );
    } catch (thrown) {
      const error = await orNotInstalled(client, source.target, thrown);
      if (!isOptional(source.slot) || !hasStatus(error, 404)) failures.push({ source, error });
    }
  }

  let sources = sourcesFor(settings, [scope]).filter(wants);
  for (const round of [0, 1, 2]) {
    await Promise.all(sources.filter(({ slot }) => roundOf(slot) === round).map(read));
    const databases = catalog.databases().map(([key]) => partsOf(key));
    const matches = [...new Set(databases.map(({ name }) => name))];
    if (
      scope.selector &&
      matches.length <= FEW_DATABASES &&
      matches.every(({ length }) => length <= LONGEST_LABEL)
    )
      sources = sourcesFor(settings, [{ ...scope, matches }]).filter(wants);
    const found = new Set(databases.map(({ operator }) => operator));
    sources = sources.filter(({ operator }) => (operator ? found.has(operator) : found.size > 0));
  }
  return { catalog, failures };
}

/**
 * Quotas are read before pods, so that a pod admitted in between is not counted twice. Events and nodes are selected by
 * the other objects, so they come last.
 */
function roundOf(slot: Slot): number {
  if (slot === 'resource' || slot === 'quotas') return 0;
  return slot === 'events' || slot === 'nodes' ? 2 : 1;
}

export function unreadIn({ failures }: Reading, operator: string): Unread {
  return Object.fromEntries(
    failures
      .filter(({ source }) => source.slot !== 'resource' && (source.operator ?? operator) === operator)
      .map(({ source, error }) => [source.slot, messageOf(error)]),
  );
}

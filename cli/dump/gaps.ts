// What a dump leaves out, and how to collect it.
import { typeOf } from '../../shared/core/model/kinds.ts';
import { isReady } from '../../shared/core/model/pods.ts';
import {
  objectsIn,
  type Part,
  type DatabaseObjects,
  type Snapshot,
  type Unread,
} from '../../shared/core/model/snapshot.ts';
import { isClusterWide } from '../../shared/platform/kube/sources.ts';
import { operatorNamed, partsOfOperator } from '../../shared/core/operators/operators.ts';
import { isOptional, kindOf } from '../../shared/core/snapshot/parts.ts';

export const NOT_SAVED = 'not in the input';

function partsIn(operator: string): Part[] {
  return [
    'pods',
    'claims',
    ...partsOfOperator(operator).filter((part) => !isOptional(part)),
    'quotas',
    'events',
    'nodes',
    'namespaces',
    'operatorPods',
  ];
}

/** A kind that is not in the dump is unknown, unless the database's own counts show that there are none. */
export function unreadIn(objects: DatabaseObjects, collected: Set<string>): Unread {
  const isThere = (part: Part): boolean => {
    if (part === 'nodes') return hasAllNodes(objects);
    const isPerNamespace = part === 'quotas' || part === 'events' || kindOf(part).tie === 'reference';
    return isPerNamespace
      ? collected.has(`${part}/${objects.resource.metadata.namespace}`)
      : objectsIn(objects, part).length > 0;
  };
  const missing = partsIn(objects.operator).filter(
    (part) => !isThere(part) && !operatorNamed(objects.operator).showsNone(part, objects),
  );
  return Object.fromEntries(missing.map((part) => [part, `they are ${NOT_SAVED}`]));
}

/** A node counts as gone only if the dump has those that are known to be there. */
function hasAllNodes({ nodes, pods }: DatabaseObjects): boolean {
  const names = new Set(nodes.map(({ metadata }) => metadata.name));
  return names.size > 0 && pods.filter(isReady).every(({ spec }) => names.has(spec.nodeName ?? ''));
}

function command(namespace: string, types: string[]): string {
  return `kubectl -n ${namespace} get ${types.join()} -o yaml`;
}

export function collectAll(operator: string, namespace: string): string {
  const parts = partsIn(operator).filter((part) => !isClusterWide(part));
  return command(
    namespace,
    [operatorNamed(operator).resource, ...parts.map((part) => kindOf(part))].map(typeOf),
  );
}

export function collectRest({ operator, resource, unread }: Snapshot): string | undefined {
  const parts = partsIn(operator).filter(
    (part) => unread[part] && (part === 'nodes' || !isClusterWide(part)),
  );
  return parts.length > 0
    ? command(
        resource.metadata.namespace,
        parts.map((part) => typeOf(kindOf(part))),
      )
    : undefined;
}

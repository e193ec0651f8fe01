// What a dump leaves out, and how to collect it.
import type { OperatorName, Part, Picture, Snapshot, Unread } from '../../shared/contracts/snapshot.ts';
import { isClusterWide } from '../../shared/kube/sources.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { PARTS, typeOf } from '../../shared/snapshot/parts.ts';
import { isReady } from '../../shared/snapshot/pods.ts';

export const NOT_SAVED = 'not in the input';

function partsIn(operator: OperatorName): Part[] {
  return [
    'pods',
    'claims',
    ...adapters[operator].parts,
    'quotas',
    'events',
    'nodes',
    'namespaces',
    'operatorPods',
  ];
}

/** A kind that is not in the dump is unknown, unless the database's own counts show that there are none. */
export function unreadIn(picture: Picture, collected: Set<string>): Unread {
  const isThere = (part: Part): boolean => {
    if (part === 'nodes') return hasAllNodes(picture);
    const isPerNamespace = ['quotas', 'events', 'backups', 'schedules'].includes(part);
    return isPerNamespace
      ? collected.has(`${part}/${picture.resource.metadata.namespace}`)
      : picture[part].length > 0;
  };
  const missing = partsIn(picture.operator).filter(
    (part) => !isThere(part) && !adapters[picture.operator].showsNone(part, picture),
  );
  return Object.fromEntries(missing.map((part) => [part, `they are ${NOT_SAVED}`]));
}

/** A node counts as gone only if the dump has those that are known to be there. */
function hasAllNodes({ nodes, pods }: Picture): boolean {
  const names = new Set(nodes.map(({ metadata }) => metadata.name));
  return names.size > 0 && pods.filter(isReady).every(({ spec }) => names.has(spec.nodeName ?? ''));
}

function command(namespace: string, types: string[]): string {
  return `kubectl -n ${namespace} get ${types.join()} -o yaml`;
}

export function collectAll(operator: OperatorName, namespace: string): string {
  const parts = partsIn(operator).filter((part) => !isClusterWide(part));
  return command(namespace, [adapters[operator].resource, ...parts.map((part) => PARTS[part])].map(typeOf));
}

export function collectRest({ operator, resource, unread }: Snapshot): string | undefined {
  const parts = partsIn(operator).filter(
    (part) => unread[part] && (part === 'nodes' || !isClusterWide(part)),
  );
  return parts.length > 0
    ? command(
        resource.metadata.namespace,
        parts.map((part) => typeOf(PARTS[part])),
      )
    : undefined;
}

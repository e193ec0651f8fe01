import type { ApiResource } from '../../shared/core/model/kinds.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { OPERATORS } from '../../shared/core/operators/operators.ts';
import { kindOf, PARTS } from '../../shared/core/snapshot/parts.ts';
import type { Slot } from '../../shared/core/snapshot/trim.ts';

const kinds: [Slot, Pick<ApiResource, 'kind' | 'group'>][] = [
  ...OPERATORS.map(({ resource }): [Slot, ApiResource] => ['resource', resource]),
  ...PARTS.map((slot): [Slot, ApiResource] => [slot, kindOf(slot)]),
  ['events', { kind: 'Event', group: 'events.k8s.io' }],
];

/** Where the object may belong: a pod is a database's or an operator's. Other projects have a kind called Cluster too. */
export function slotsOf({ kind, apiVersion }: RawObject): Slot[] {
  const group = typeof apiVersion === 'string' ? (apiVersion.split('/').at(-2) ?? '') : undefined;
  return [
    ...new Set(
      kinds
        .filter(([, known]) => known.kind === kind && (group ?? known.group) === known.group)
        .map(([slot]) => slot),
    ),
  ];
}

/** `kubectl cnpg report` saves typed client results, which have no kind. */
export function guessKind(object: RawObject): string | undefined {
  const { spec, status } = object as Record<string, Record<string, unknown> | null | undefined>;
  const has = (field: string): boolean => spec?.[field] !== undefined;
  const signs: [string, boolean][] = [
    ['Event', 'involvedObject' in object || 'regarding' in object],
    ['ControllerRevision', 'revision' in object],
    ['Pod', has('containers')],
    ['StatefulSet', has('template') && has('serviceName')],
    ['Deployment', has('template') && has('replicas')],
    ['Job', has('template')],
    ['PersistentVolumeClaim', has('accessModes') && !has('capacity')],
    ['ResourceQuota', has('hard')],
    ['Node', status?.nodeInfo !== undefined],
    ...OPERATORS.flatMap(({ resource, ownParts = {} }) => [...Object.values(ownParts), resource]).map(
      ({ kind, looksLike }): [string, boolean] => [kind, looksLike(has)],
    ),
  ];
  return signs.find(([, holds]) => holds)?.[0];
}

/** The same Event has other field names in the events.k8s.io API. */
export function asCoreEvent(object: RawObject): RawObject {
  const { regarding, note, deprecatedLastTimestamp, deprecatedSource } = object as Record<string, unknown>;
  if (!regarding) return object;
  const core = {
    involvedObject: regarding,
    message: note,
    lastTimestamp: deprecatedLastTimestamp,
    source: deprecatedSource,
  };
  return { ...object, ...core };
}

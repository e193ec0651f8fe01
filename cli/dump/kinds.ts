import { part } from '../../shared/contracts/snapshot.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { PARTS, type ApiResource } from '../../shared/snapshot/parts.ts';
import type { RawObject, Slot } from '../../shared/snapshot/trim.ts';

const kinds: [Slot, Pick<ApiResource, 'kind' | 'group'>][] = [
  ...Object.values(adapters).map(({ resource }): [Slot, ApiResource] => ['resource', resource]),
  ...part.options.map((slot): [Slot, ApiResource] => [slot, PARTS[slot]]),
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
    ['ScheduledBackup', has('cluster') && has('schedule')],
    ['Backup', has('cluster') && !has('pgbouncer') && !has('name')],
    ['postgresql', has('numberOfInstances')],
    ['Node', status?.nodeInfo !== undefined],
    ['Cluster', has('instances') && has('storage')],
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

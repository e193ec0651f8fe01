import { adapters } from '../../shared/operators/registry.ts';
import { KINDS, type RawObject, type Slot } from '../../shared/snapshot/trim.ts';

const groups: Record<Slot, string[]> = {
  resource: [adapters.cnpg.resource.group],
  pods: [''],
  jobs: ['batch'],
  claims: [''],
  quotas: [''],
  events: ['', 'events.k8s.io'],
};

/** Undefined for an object that pgwhy has no use for. Other projects have a kind called Cluster too. */
export function slotOf(object: RawObject): Slot | undefined {
  const slot = object.kind
    ? (Object.keys(KINDS) as Slot[]).find((key) => KINDS[key] === object.kind)
    : guess(object);
  if (!slot || typeof object.apiVersion !== 'string') return slot;
  return groups[slot].includes(object.apiVersion.split('/').at(-2) ?? '') ? slot : undefined;
}

/** `kubectl cnpg report` saves typed client results, which have no kind. */
function guess(object: RawObject): Slot | undefined {
  const spec = (object as { spec?: Record<string, unknown> | null }).spec ?? {};
  if ('involvedObject' in object) return 'events';
  if (spec.containers) return 'pods';
  if (spec.template) return 'jobs';
  if (spec.accessModes) return 'claims';
  if (spec.hard) return 'quotas';
  return spec.instances && spec.storage ? 'resource' : undefined;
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

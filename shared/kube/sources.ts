// Which objects pgwhy reads, and how the API server is asked for only those.
import type { OperatorName } from '../contracts/snapshot.ts';
import type { ApiResource } from '../operators/model.ts';
import { adapters } from '../operators/registry.ts';
import type { Slot } from '../snapshot/trim.ts';
import type { Target } from './client.ts';

const core = (plural: string): ApiResource => ({ group: '', version: 'v1', plural });
export const PODS = core('pods');
export const EVENTS = core('events');

export interface Source {
  slot: Slot;
  target: Target;
}

export interface Scope {
  /** Absent means all. */
  namespace?: string;
  /** One database only. */
  name?: string;
}

export function sourcesFor(operator: OperatorName, { namespace, name }: Scope): Source[] {
  const { resource, label, selector } = adapters[operator];
  const members = { labelSelector: name ? `${label}=${name},${selector}` : selector };
  const source = (slot: Slot, of: ApiResource, query?: Target['query']): Source => ({
    slot,
    target: { resource: of, namespace, query },
  });
  return [
    source('resource', resource, { fieldSelector: name && `metadata.name=${name}` }),
    source('quotas', core('resourcequotas')),
    source('claims', core('persistentvolumeclaims'), members),
    source('jobs', { group: 'batch', version: 'v1', plural: 'jobs' }, members),
    source('pods', PODS, members),
    // Events carry no labels. Only a claim's troubles are told in Normal ones.
    source('events', EVENTS, { fieldSelector: 'type=Warning' }),
    source('events', EVENTS, { fieldSelector: 'type=Normal,involvedObject.kind=PersistentVolumeClaim' }),
  ];
}

/** Without these, nothing can be diagnosed. Without quotas or Events, only less. */
export function isEssential(slot: Slot): boolean {
  return slot !== 'quotas' && slot !== 'events';
}

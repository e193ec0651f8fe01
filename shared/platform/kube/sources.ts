// Which objects pgwhy reads, and how the API server is asked for only those.
import { KINDS } from '../../core/model/kinds.ts';
import type { Part } from '../../core/model/snapshot.ts';
import type { Labels } from '../../core/operators/operator.ts';
import {
  enabledIn,
  labellingOf,
  operatorLabelsOf,
  operatorNamed,
  partsOfOperator,
  type OperatorSettings,
} from '../../core/operators/operators.ts';
import { kindOf } from '../../core/snapshot/parts.ts';
import type { Slot } from '../../core/snapshot/trim.ts';
import type { Target } from './call.ts';

export const PODS = KINDS.pods;
export const EVENTS = KINDS.events;

/** Version 0 is served from the API server's cache. From etcd, finding a few pods among all can take many seconds. */
const FROM_CACHE = { resourceVersion: '0' };

export interface Source {
  slot: Slot;
  target: Target;
  /** Absent where it serves the databases of every operator. */
  operator?: string;
  /** Absent where it serves the databases of every namespace. */
  namespace?: string;
}

export interface Scope {
  /** Absent means all. */
  namespace?: string;
  /** One database only. */
  name?: string;
  /** Only the databases whose resource has these labels. Their other objects do not carry them. */
  selector?: string;
  /** The names that the selector has turned out to match, by which their other objects can be asked for. */
  matches?: string[];
}

export function sourcesFor(settings: OperatorSettings, scopes: Scope[]): Source[] {
  const operators = enabledIn(settings);
  return [
    ...scopes.flatMap((scope) => [
      ...operators.flatMap((operator) => ownSources(operator, settings, scope)),
      ...sharedSources(scope),
    ]),
    ...operators.flatMap((operator) => operatorSources(operator, settings)),
    { slot: 'nodes', target: { resource: KINDS.nodes } },
  ];
}

function selectorOf(labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

function ownSources(
  operator: string,
  settings: OperatorSettings,
  { namespace, name, selector, matches }: Scope,
): Source[] {
  const { resource, reportsInNormalEvents } = operatorNamed(operator);
  const labelling = labellingOf(operator, settings);
  const labelSelectorOf = (part: Part): string => {
    const { required, present, excluded } = labelling.parts?.[part] ?? labelling;
    return [
      name ? `${labelling.name}=${name}` : `${labelling.name}${matches ? ` in (${matches.join()})` : ''}`,
      ...selectorOf(required),
      ...(present ? [present] : []),
      ...(excluded ? [`!${excluded}`] : []),
    ].join();
  };
  const source = (slot: Slot, query?: Target['query']): Source => ({
    slot,
    operator,
    namespace,
    target: { resource: slot === 'resource' ? resource : kindOf(slot), namespace, query },
  });
  const queryOf = (part: Part): Target['query'] => {
    const { tie, kind, isOptional } = kindOf(part);
    const isAmongAllPods = isOptional && kind === PODS.kind;
    return tie === 'label'
      ? { labelSelector: labelSelectorOf(part), ...(isAmongAllPods && FROM_CACHE) }
      : undefined;
  };
  const parts: Part[] = ['claims', 'pods', ...partsOfOperator(operator)];
  return [
    source('resource', { fieldSelector: name && `metadata.name=${name}`, labelSelector: selector }),
    ...parts.map((part) => source(part, queryOf(part))),
    ...(reportsInNormalEvents
      ? [source('events', { fieldSelector: `type=Normal,involvedObject.kind=${resource.kind}` })]
      : []),
  ];
}

function sharedSources({ namespace }: Scope): Source[] {
  const source = (slot: Part, fieldSelector?: string): Source => ({
    slot,
    namespace,
    target: {
      resource: kindOf(slot),
      namespace: slot === 'namespaces' ? undefined : namespace,
      query: { fieldSelector },
    },
  });
  return [
    source('quotas'),
    source('namespaces', namespace && `metadata.name=${namespace}`),
    // Events carry no labels. A claim's troubles are told in Normal ones.
    source('events', 'type=Warning'),
    source('events', 'type=Normal,involvedObject.kind=PersistentVolumeClaim'),
  ];
}

function operatorSources(operator: string, settings: OperatorSettings): Source[] {
  const labelling = labellingOf(operator, settings);
  return (['operatorPods', 'operatorDeployments'] as const).flatMap((slot) =>
    operatorLabelsOf(labelling, slot).map((labels) => ({
      slot,
      operator,
      target: {
        resource: kindOf(slot),
        query: { labelSelector: selectorOf(labels).join(), ...FROM_CACHE },
      },
    })),
  );
}

export function serves(source: Source, operator: string, namespace: string | undefined): boolean {
  return (source.operator ?? operator) === operator && (source.namespace ?? namespace) === namespace;
}

/** No diagnosis is possible without these parts. Without the others, it is only less specific. */
export function isEssential(slot: Slot): boolean {
  return ['resource', 'pods', 'claims', 'jobs', 'statefulSets'].includes(slot);
}

/** Outside the database's namespace, where most people may not look. */
export function isClusterWide(slot: Slot): boolean {
  return ['nodes', 'namespaces', 'operatorPods', 'operatorDeployments'].includes(slot);
}

// Where the scheduler could put a pod. It weighs only what rules a node out for certain.
import { parseQuantity } from '../diagnosis/quota/quantity.ts';
import { usageOf } from '../diagnosis/quota/usage.ts';
import { counted } from '../text/plain.ts';
import { held, type Inventory } from './inventory.ts';
import {
  forQuota,
  hasEnded,
  NODES,
  PODS,
  type KubeNode,
  type LabelSelector,
  type NodeTerms,
  type Pod,
  type PodSpec,
  type Requirement,
  type Strings,
} from './objects.ts';

export interface Candidate {
  namespace: string;
  labels: Strings;
  spec: PodSpec;
  /** Where its volumes can be attached. */
  volumes?: NodeTerms[];
}

export interface Room {
  /** How many such pods the nodes would take. */
  pods: number;
  /** The nodes that would take one. */
  nodes: string[];
  /** By the reason that a node takes no more, how many nodes have it. */
  reasons: Map<string, number>;
}

export const APART = "the pods' anti-affinity";
export const SELECTED = 'the node selector or affinity';
export const PINNED = "the volume's node affinity";

/** `leaving` are pods whose room is about to be free. */
export function roomFor(pod: Candidate, inventory: Inventory, leaving: Pod[] = [], without?: string): Room {
  const wanted = [...requestsOf(pod.spec)].filter(([, amount]) => amount > 0n);
  const podsOn = ({ metadata }: KubeNode): Pod[] =>
    inventory
      .grouped(PODS, 'node', ({ spec }) => spec.nodeName, metadata.name)
      .filter((other) => !hasEnded(other) && !other.metadata.deletionTimestamp && !leaving.includes(other));
  const nodes = inventory.all(NODES).filter(({ metadata }) => metadata.name !== without);

  // Each required anti-affinity term closes the domains that hold a pod which it selects.
  const terms = (pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [])
    .filter(({ namespaces, namespaceSelector }) => !namespaces?.length && !namespaceSelector)
    .map(({ topologyKey, labelSelector }) => {
      const repels = ({ metadata }: Pod): boolean =>
        metadata.namespace === pod.namespace && selects(labelSelector, metadata.labels);
      const domainOf = (node: KubeNode): string | undefined => node.metadata.labels?.[topologyKey];
      const closed = new Set(nodes.filter((node) => podsOn(node).some(repels)).map(domainOf));
      return { domainOf, closed, selectsItself: selects(labelSelector, pod.labels) };
    });

  const room: Room = { pods: 0, nodes: [], reasons: new Map() };
  for (const node of nodes) {
    let reason = exclusion(pod, node);
    let count = reason ? 0 : Infinity;
    // A pod of lower priority can be preempted.
    const staying = podsOn(node).filter(({ spec }) => (spec.priority ?? 0) >= (pod.spec.priority ?? 0));
    for (const [resource, amount] of reason ? [] : wanted) {
      const used = staying.reduce((sum, { spec }) => sum + (requestsOf(spec).get(resource) ?? 0n), 0n);
      const free = (parseQuantity(node.status?.allocatable?.[resource]) ?? 0n) - used;
      const fitting = free > 0n ? Number(free / amount) : 0;
      if (fitting < count) [count, reason] = [fitting, `too little free ${resource}`];
    }
    const binding = terms.filter(({ domainOf }) => domainOf(node) !== undefined);
    if (count > 0 && binding.some(({ domainOf, closed }) => closed.has(domainOf(node))))
      [count, reason] = [0, APART];
    for (const { domainOf, closed } of count > 0
      ? binding.filter(({ selectsItself }) => selectsItself)
      : []) {
      closed.add(domainOf(node));
      [count, reason] = [1, APART];
    }
    room.pods += count;
    if (count > 0) room.nodes.push(node.metadata.name);
    if (reason) room.reasons.set(reason, (room.reasons.get(reason) ?? 0) + 1);
  }
  return room;
}

export function inWords({ reasons }: Room): string {
  return (
    [...reasons].map(([reason, count]) => `${counted(count, 'node')}: ${reason}`).join('; ') || 'no node'
  );
}

/** Nodes may appear for a pod that fits none of today's. */
export function hasAutoscaler(inventory: Inventory): boolean {
  const scaled = /^(?:karpenter\.sh\/|cluster-autoscaler\.|cloud\.google\.com\/gke-provisioning)/;
  const keysOf = ({ metadata }: KubeNode): string[] =>
    Object.keys({ ...metadata.labels, ...metadata.annotations });
  return (
    inventory.all(NODES).some((node) => keysOf(node).some((key) => scaled.test(key))) ||
    inventory.all(PODS).some(({ metadata }) => /cluster-autoscaler|karpenter/.test(metadata.name))
  );
}

const requests = new WeakMap<PodSpec, Map<string, bigint>>();

function requestsOf(spec: PodSpec): Map<string, bigint> {
  return held(requests as Map<PodSpec, Map<string, bigint>>, spec, () => {
    const asked = [...usageOf(forQuota('', spec))].filter(([key]) => /^(?:requests\.|pods$)/.test(key));
    return new Map(asked.map(([key, amount]) => [key.replace('requests.', ''), amount]));
  });
}

function exclusion({ spec, volumes = [] }: Candidate, node: KubeNode): string | undefined {
  const cordon = node.spec?.unschedulable
    ? [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }]
    : [];
  const taints: { key: string; effect: string; value?: string | null }[] = [
    ...cordon,
    ...(node.spec?.taints ?? []),
  ];
  const taint = taints.find(
    ({ key, value, effect }) =>
      effect !== 'PreferNoSchedule' &&
      !spec.tolerations?.some(
        (toleration) =>
          (toleration.effect || effect) === effect &&
          (toleration.key || key) === key &&
          (toleration.operator === 'Exists' || (toleration.value ?? '') === (value ?? '')),
      ),
  );
  if (taint) return `the taint ${taint.key}`;
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (
    !selects({ matchLabels: spec.nodeSelector }, node.metadata.labels) ||
    (required && !admits(required, node))
  )
    return SELECTED;
  if (!volumes.every((terms) => admits(terms, node))) return PINNED;
  const spread = spec.topologySpreadConstraints?.find(
    ({ topologyKey, whenUnsatisfiable }) =>
      whenUnsatisfiable === 'DoNotSchedule' && node.metadata.labels?.[topologyKey] === undefined,
  );
  return spread && `no label ${spread.topologyKey} to spread by`;
}

function admits({ nodeSelectorTerms }: NodeTerms, { metadata }: KubeNode): boolean {
  return nodeSelectorTerms.some(
    ({ matchExpressions, matchFields }) =>
      (matchExpressions ?? []).every((each) => meets(each, metadata.labels?.[each.key])) &&
      (matchFields ?? []).every((each) => meets(each, metadata.name)),
  );
}

/** No selector selects nothing, and an empty one everything. */
export function selects(selector: LabelSelector | null | undefined, labels?: Strings | null): boolean {
  return (
    Boolean(selector) &&
    Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => labels?.[key] === value) &&
    (selector?.matchExpressions ?? []).every((each) => meets(each, labels?.[each.key]))
  );
}

function meets({ operator, values }: Requirement, value: string | undefined): boolean {
  const isListed = value !== undefined && Boolean(values?.includes(value));
  const outcomes: Record<string, boolean> = {
    In: isListed,
    NotIn: !isListed,
    Exists: value !== undefined,
    DoesNotExist: value === undefined,
    Gt: Number(value) > Number(values?.[0]),
    Lt: Number(value) < Number(values?.[0]),
  };
  return outcomes[operator] ?? true;
}

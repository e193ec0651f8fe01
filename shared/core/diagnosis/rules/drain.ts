// A cordoned node that cannot be emptied, because a disruption budget protects an instance on it.
import type { Fix } from '../../model/diagnosis.ts';
import { isCordoned } from '../../model/nodes.ts';
import type { Budget, KubeNode } from '../../model/objects.ts';
import { createdAt, deletionBeganAt, unreadySince } from '../../model/pods.ts';
import { HOUR, latest, MINUTE } from '../../text/time.ts';
import type { Database, Instance } from '../database.ts';
import type { DatabaseRule } from '../rule.ts';
import { step } from '../steps/spec.ts';
import { kubectl, patchSpec, refTo } from '../wording.ts';
import { notFollowing } from './following.ts';
import { streamBroken } from './replication.ts';

/** An evicted instance may wait for a new node, and then has to catch up. */
const MOVE_LIMIT = 15 * MINUTE;
/** An upgrade cordons all nodes of a pool, and then drains them one by one. */
const TURN_LIMIT = HOUR;

export const drainBlocked: DatabaseRule = (database) => {
  const { instances, snapshot, now } = database;
  if (!snapshot.nodes.some(isCordoned)) return undefined;
  const cordoned = instances.flatMap((instance) => {
    const node = instance.ready ? cordonedNodeOf(instance, database) : undefined;
    const budget = snapshot.budgets.find((each) => protects(each, instance, database));
    return node ? [{ instance, node, budget }] : [];
  });
  const held = cordoned.filter(({ budget }) => budget);
  const { instance, node, budget } = held.find((each) => each.instance.isPrimary) ?? held[0] ?? {};
  if (!instance || !node || !budget) return undefined;

  const cordonedAt = latest(...(node.spec.taints ?? []).map(({ timeAdded }) => timeAdded));
  const movedAt = Math.max(
    database.switchover?.since ?? 0,
    ...instances.flatMap(({ pod }) => (pod ? [createdAt(pod), deletionBeganAt(pod) ?? 0] : [])),
  );
  const isMoving =
    Boolean(database.switchover) ||
    instances.length < database.wanted ||
    instances.some(({ ready, fenced }) => !ready && !fenced);
  const isCopying = instances.some(
    ({ setup, preparing }) => preparing === true || Boolean(setup?.job.status.active),
  );
  const readyAt = Math.max(...instances.map(({ pod, ready }) => (pod && ready ? unreadySince(pod) : 0)));
  return {
    cause: 'DrainBlocked',
    object: refTo('PodDisruptionBudget', budget),
    what: `node ${node.metadata.name} cannot be drained while ${instance.isPrimary ? 'the primary, ' : ''}${instance.name}${instance.isPrimary ? ',' : ''} runs there`,
    evidence: [
      { source: `Status of PodDisruptionBudget/${budget.metadata.name}`, text: 'allows no disruption' },
      {
        source: `Spec of Node/${node.metadata.name}`,
        text: node.spec.unschedulable ? 'unschedulable' : `tainted ${node.spec.taints?.[0]?.key ?? ''}`,
      },
    ],
    fix: [
      ...moveAway(instance, database),
      ...(node.spec.unschedulable
        ? [step('change', 'Or call the drain off.', `kubectl uncordon ${node.metadata.name}`)]
        : []),
    ],
    since: Math.max(cordonedAt, readyAt),
    undated: true,
    allowance: held.length < cordoned.length ? TURN_LIMIT : 0,
    // Each step of a drain that moves gives it more time.
    notBefore: isCopying
      ? now + MOVE_LIMIT
      : isMoving
        ? Math.max(movedAt, cordonedAt) + MOVE_LIMIT
        : readyAt + 2 * MINUTE,
    background: true,
  };
};

function cordonedNodeOf({ pod }: Instance, { snapshot }: Database): KubeNode | undefined {
  return snapshot.nodes.find((node) => node.metadata.name === pod?.spec.nodeName && isCordoned(node));
}

function protects({ spec, status }: Budget, instance: Instance, { instances }: Database): boolean {
  if (status.disruptionsAllowed !== 0 || status.expectedPods === 0 || status.desiredHealthy === 0)
    return false;
  const wanted = Object.entries(spec.selector?.matchLabels ?? {});
  const selected = instances.filter(
    ({ pod }) => pod && wanted.every(([key, value]) => pod.metadata.labels?.[key] === value),
  );
  // A snapshot keeps few labels. A budget that counts fewer pods than seem to match selects by a role under another name.
  const isOfPrimary = selected.length > (status.expectedPods ?? Infinity);
  return selected.includes(instance) && (instance.isPrimary || !isOfPrimary);
}

function moveAway(instance: Instance, database: Database): Fix[] {
  const { instances, recipes, operator, wanted } = database;
  const others = instances.filter((other) => other !== instance);
  const unready = others.filter(({ ready }) => !ready).map(({ name }) => name);
  const evict = step(
    'disruptive',
    `Or delete the pod, which no budget prevents. ${instance.isPrimary ? `${database.name} is then down until a primary runs on another node` : 'It then waits for another node'} that can reach its volume.`,
    kubectl(database, `delete pod ${instance.name}`),
  );
  const mendOthers = step(
    'change',
    `Get ${unready.join(' and ') || 'another instance'} ready on a node that stays.`,
  );
  if (!instance.isPrimary) return [mendOthers, evict];

  const switchTo = (replica: Instance): Fix =>
    step(
      'disruptive',
      `Switch over to ${replica.name}, provided that it streams. The drain can then evict ${instance.name}.`,
      recipes.switchOver?.(replica, database),
    );
  const cutOff = others.filter((other) => streamBroken(other, database) ?? notFollowing(other, database));
  const following = others.filter((other) => other.ready && !cutOff.includes(other));
  const successor = following.find((other) => !cordonedNodeOf(other, database));
  if (successor) return [switchTo(successor)];
  const then = operator.doesFailover ? 'The operator switches over to it' : 'Switch over to it';
  const [stuck] = following;
  if (stuck)
    return [
      step(
        'disruptive',
        `Move ${stuck.name} to a node that stays. ${then} once it is ready.`,
        kubectl(database, `delete pod ${stuck.name}`),
      ),
    ];
  if (cutOff.length > 0)
    return [
      step(
        'change',
        `Get ${cutOff.map(({ name }) => name).join(' or ')} streaming again. Until then keep ${instance.name} running: a change of primary would lose the commits that only it has.`,
      ),
    ];
  if (wanted > 1) return [mendOthers, evict];
  const patch = recipes.scaleTo?.(2);
  return [
    step('change', `Add a replica. ${then} once it is ready.`, patch && patchSpec(database, patch)),
    evict,
  ];
}

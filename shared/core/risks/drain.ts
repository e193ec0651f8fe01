// What draining a node would do to a database that has pods on it.
import { step } from '../diagnosis/steps/spec.ts';
import { counted } from '../text/plain.ts';
import { BUDGETS, isReady, NODES, PODS, VOLUMES, type Pod, type ValueOf } from './objects.ts';
import { hasAutoscaler, inWords, PINNED, roomFor, selects, type Room } from './placement.ts';
import type { Risk, RiskId } from './risk.ts';
import { scaleTo, syncOf } from './rules/availability.ts';
import type { Found, Subject } from './subject.ts';
import { assumption, canSee, edit, quoted, risk, skip } from './wording.ts';

/** What is unchecked when a database's pods are unknown. */
export const THE_DRAIN = 'The drain';

type Budget = ValueOf<typeof BUDGETS>;

const namesOf = (pods: Pod[]): string => pods.map(({ metadata }) => metadata.name).join(' and ');

export function drainRisks(subject: Subject, node: string): Risk[] {
  const { adapter, design, inventory, namespace, pods } = subject;
  canSee(subject, THE_DRAIN, PODS);
  if (!inventory.live && pods.length === 0 && !design.isStopped)
    skip(subject, THE_DRAIN, 'the input has none of its pods');
  const evicted = pods.filter(({ spec }) => spec.nodeName === node);
  if (evicted.length === 0) return [];
  const primary = evicted.find((pod) => adapter.isPrimary(pod, subject));
  const standbys = pods.filter(
    (pod) => !evicted.includes(pod) && isReady(pod) && !adapter.isPrimary(pod, subject),
  );
  const successors = standbys.filter(
    ({ spec }) => !inventory.named(NODES, spec.nodeName ?? '')[0]?.spec?.unschedulable,
  );
  const switches = primary !== undefined && successors.length > 0;

  const where = pods.map(
    (pod) => `${pod.metadata.name} on ${pod.spec.nodeName ?? 'no node'}${isReady(pod) ? '' : ' (not ready)'}`,
  );
  const risks: Risk[] = [];
  const report = (
    id: RiskId,
    found: Pick<Found, 'level' | 'summary' | 'fix'>,
    ...evidence: Found['evidence']
  ): void => {
    const path = ['spec', design.instancesField];
    risks.push(
      risk(subject, id, {
        ...found,
        evidence: [...evidence, { source: 'Pods', text: quoted(where.join(', ')) }],
        path,
      }),
    );
  };
  const addStandby =
    design.instances > evicted.length
      ? step('change', 'First get its other instances ready, on nodes that are not cordoned.')
      : scaleTo(
          subject,
          design.instances + 1,
          'Cordon the node, add a replica, and drain once that is ready.',
        );

  const areBudgetsKnown =
    canSee(subject, 'DrainBlocked', BUDGETS) || inventory.in(BUDGETS, namespace).length > 0;
  if (!areBudgetsKnown && !inventory.live)
    skip(subject, 'DrainBlocked', 'the input has no PodDisruptionBudget');
  const budgetsOf = (pod: Pod): Budget[] =>
    inventory.in(BUDGETS, namespace).filter(({ spec }) => selects(spec.selector, pod.metadata.labels));
  const blocking = (pod: Pod): Budget | undefined =>
    budgetsOf(pod).find(({ status }) => status?.expectedPods && status.disruptionsAllowed === 0);
  const blocked = (pod: Pod, why: string, budget: string): void =>
    report(
      'DrainBlocked',
      { level: 'high', summary: `The drain would hang at ${pod.metadata.name}: ${why}.`, fix: [addStandby] },
      { source: `PodDisruptionBudget/${budget}`, text: 'allows no further disruption' },
    );

  const overlapped = evicted.find((pod) => budgetsOf(pod).length > 1);
  if (overlapped)
    report(
      'DrainBlocked',
      {
        level: 'high',
        summary: `The drain would fail at ${overlapped.metadata.name}: Kubernetes evicts no pod that has several disruption budgets.`,
        fix: [step('change', "Delete the budget that is not the operator's, or narrow its selector.")],
      },
      {
        source: 'PodDisruptionBudgets',
        text: budgetsOf(overlapped)
          .map(({ metadata }) => metadata.name)
          .join(', '),
      },
    );

  if (primary && switches) {
    report('DrainSwitchover', {
      level: 'low',
      summary: `Its primary ${primary.metadata.name} is on the node. The operator would switch over, which cuts off every client once.`,
      fix: [step('disruptive', 'Drain at a time when clients can reconnect.')],
    });
  } else if (primary) {
    const budget = adapter.movesLonePrimary && pods.length === 1 ? undefined : blocking(primary);
    const why = 'it is the primary, and no ready replica on another node can take over';
    if (budget) blocked(primary, why, budget.metadata.name);
    else
      report('DrainOutage', {
        level: 'high',
        summary: `It would be down until ${primary.metadata.name} has started elsewhere${areBudgetsKnown ? '' : ', or its budget would block the drain'}: ${why}.`,
        fix: [addStandby],
      });
  }

  const rooms = evicted.map((pod) => [pod, roomElsewhere(subject, pod, evicted, node)] as const);
  const stranded = rooms.filter(
    ([, room], index) => room && room.pods <= (room.reasons.has(PINNED) ? 0 : index),
  );
  // After a switchover the old primary counts against the replicas' budget, and each waits for the one before it to return.
  const replicas = evicted.filter((pod) => pod !== primary && isReady(pod));
  const shared = [...replicas, ...standbys].flatMap(budgetsOf)[0];
  const leaving = replicas.length + Number(switches);
  const isSpent = leaving > (shared?.status?.disruptionsAllowed ?? Infinity) && stranded.length > 1;
  const held =
    replicas.find(blocking) ??
    (switches && standbys.some(blocking) ? primary : undefined) ??
    (isSpent ? evicted.at(-1) : undefined);
  if (held && shared && !risks.some(({ id }) => id === 'DrainBlocked'))
    blocked(held, 'too few of its replicas would be ready', shared.metadata.name);

  const sync = syncOf(design);
  const left = standbys.length - Number(switches) + (sync?.outside ?? 0);
  if (sync && left < sync.needed && (switches || (!primary && replicas.length > 0)))
    report('DrainLosesQuorum', {
      level: 'high',
      summary: `Commits would hang until ${namesOf(evicted)} can run again: each waits for ${counted(sync.needed, 'standby')}, and ${left} would be left.`,
      fix: [
        scaleTo(
          subject,
          design.instances + sync.needed - left,
          'Cordon the node, add a standby, and drain once that is ready.',
        ),
        edit(
          subject,
          'change',
          'Or let commits go on without one. A failover may then lose them.',
          sync.relax,
        ),
      ],
    });

  const [, room] = stranded[0] ?? [];
  if (room) {
    const isPinned = room.reasons.has(PINNED);
    const scales = !isPinned && hasAutoscaler(inventory);
    report(
      'NowhereToGo',
      {
        level: scales ? 'low' : 'high',
        summary: `${namesOf(stranded.map(([pod]) => pod))} would stay Pending until ${scales ? 'the autoscaler adds a node' : 'the node is back'} (${quoted(inWords(room))}).`,
        fix: [
          isPinned
            ? step(
                'change',
                'Bring the node back after the work, or add one where the volume can be attached. Otherwise the instance must be rebuilt elsewhere.',
              )
            : step('change', 'First add a node that the pod fits, matches and tolerates.'),
        ],
      },
      ...(scales || isPinned ? [] : [assumption(subject, 'no autoscaler adds nodes')]),
    );
  }
  return risks;
}

function roomElsewhere(subject: Subject, pod: Pod, evicted: Pod[], node: string): Room | undefined {
  const { inventory, namespace, claims, design } = subject;
  // A dump that holds only the database's own nodes shows nothing of the others.
  if (!canSee(subject, 'NowhereToGo', NODES)) {
    if (!inventory.live) skip(subject, 'NowhereToGo', 'a dump need not hold every node');
    return undefined;
  }
  canSee(subject, 'NowhereToGo, for volumes', VOLUMES);
  canSee(subject, 'The room that other pods take on nodes', PODS, true);
  const volumes = claims
    .filter(({ metadata }) =>
      design.volumes.some((volume) => volume.claimName(pod.metadata.name) === metadata.name),
    )
    .flatMap(
      ({ spec }) => inventory.named(VOLUMES, spec.volumeName ?? '')[0]?.spec.nodeAffinity?.required ?? [],
    );
  return roomFor(
    { namespace, labels: pod.metadata.labels ?? {}, spec: pod.spec, volumes },
    inventory,
    evicted,
    node,
  );
}

import type { Fix } from '../../model/diagnosis.ts';
import type { Database } from '../../diagnosis/database.ts';
import { askForLess } from '../../diagnosis/steps/resources.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import { NODES, PODS } from '../objects.ts';
import { APART, hasAutoscaler, inWords, roomFor } from '../placement.ts';
import type { Risk } from '../risk.ts';
import { scaleTo } from '../rules/availability.ts';
import { assumption, canSee, quoted, risk, skip } from '../wording.ts';
import { effectivePod, type Plan } from './plan.ts';

const WHAT = 'Nodes that fit';

export function unschedulable(plan: Plan, advise: (steps: (database: Database) => Fix[]) => Fix[]): Risk[] {
  const { subject, instances, changed } = plan;
  const { inventory, namespace, design } = subject;
  const coming = instances.filter(({ running }) => !running?.spec.nodeName || changed.length > 0);
  const [first] = coming;
  if (!first || !canSee(subject, WHAT, NODES)) return [];
  const spec = effectivePod(plan, first.pod);
  if ((spec.schedulerName || 'default-scheduler') !== 'default-scheduler') {
    skip(subject, WHAT, 'it names a scheduler of its own');
    return [];
  }
  canSee(subject, 'The room that other pods take on nodes', PODS, true);
  const leaving = [
    ...plan.leaving,
    ...coming.flatMap(({ running, settingUp }) => running ?? settingUp ?? []),
  ];
  // Without a dry run, a priority class has no number, and the pod may preempt any other.
  const priority = spec.priority ?? (spec.priorityClassName ? Infinity : 0);
  const room = roomFor(
    { namespace, labels: first.pod.metadata.labels ?? {}, spec: { ...spec, priority } },
    inventory,
    leaving,
  );
  if (room.pods >= coming.length) return [];

  const scales = hasAutoscaler(inventory);
  const scarce = [...room.reasons.keys()]
    .map((reason) => /^too little free (.*)/.exec(reason)?.[1])
    .find(Boolean);
  const fitting = instances.length - coming.length + room.pods;
  const who =
    room.pods === 0
      ? `No node would take its pod ${first.name}`
      : `The nodes would take only ${fitting} of its ${instances.length} instances`;
  return [
    risk(subject, 'Unschedulable', {
      level: scales ? 'low' : 'high',
      summary: `${who}${scales ? ', unless the autoscaler adds one' : ''} (${quoted(inWords(room))}).`,
      evidence: [
        {
          source: 'Arithmetic on Nodes',
          text: `pods to place: ${coming.length}, room for: ${room.pods}; ${quoted(inWords(room))}`,
        },
        ...(scales ? [] : [assumption(subject, 'no autoscaler adds nodes')]),
      ],
      fix: [
        step('change', 'Add a node that the pod fits, matches and tolerates.'),
        ...(scarce ? advise((database) => askForLess(database, scarce, 'Or ask')) : []),
        ...(fitting > 0 && room.reasons.has(APART)
          ? [scaleTo(subject, fitting, 'Or run fewer instances.')]
          : []),
        ...(scarce || room.reasons.has(APART)
          ? []
          : [
              step(
                'change',
                `Or correct the node selector, affinity or tolerations in ${design.placement.path.join('.')}.`,
              ),
            ]),
      ],
      path: scarce ? ['spec', 'resources'] : design.placement.path,
    }),
  ];
}

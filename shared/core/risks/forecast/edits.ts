// What an edit to a running database does to its clients.
import { step } from '../../diagnosis/steps/spec.ts';
import { canonical, definitionsOf } from '../postgres/parameters.ts';
import type { Risk } from '../risk.ts';
import { PARAMETERS } from '../rules/configuration.ts';
import { edit, risk } from '../wording.ts';
import type { Plan } from './plan.ts';

/** The parameters that change, and that only a restart applies. */
function restartParameters({ subject: { design }, workload, before }: Plan): string[] {
  const [old, next] = [before?.design.parameters, design.parameters].map((given) => ({
    ...workload.defaultParameters,
    ...given,
  }));
  return Object.keys({ ...old, ...next }).filter((name) => {
    const definition = definitionsOf(name, design.major).at(-1);
    if (definition?.initial === undefined) return false;
    const [from, to] = [old?.[name], next?.[name]].map((value) =>
      canonical(value ?? definition.initial ?? '', definition),
    );
    return from !== to;
  });
}

export function disruption(plan: Plan): Risk[] {
  const { subject, workload, before, changed } = plan;
  const { design, pods } = subject;
  if (!before || pods.length === 0) return [];
  const parameters = restartParameters(plan);
  const fields = [...changed, ...parameters.map((name) => [...PARAMETERS, name].join('.'))];
  if (fields.length === 0 && !design.isStopped) return [];

  const { forPod, forParameter } = workload.switchesOver;
  const hasReplica = Math.min(design.instances, pods.length) > 1;
  const [from, to] = [before.design.major, design.major];
  const isUpgrade = workload.upgradesOffline && from !== undefined && to !== undefined && to > from;
  const switches =
    hasReplica && !isUpgrade && !design.isStopped && (changed.length > 0 ? forPod : forParameter);
  const effects: [boolean, string][] = [
    [design.isStopped, 'stops every instance'],
    [
      isUpgrade,
      `stops every instance for the upgrade from PostgreSQL ${from ?? ''} to ${to ?? ''}, and then rebuilds the replicas`,
    ],
    [switches, 'restarts the replicas one by one and then switches over, which cuts off every client once'],
    [
      hasReplica,
      'restarts the replicas one by one and then the primary, which is down until it has started again',
    ],
    [true, 'restarts its only instance, which is down until it has started again'],
  ];
  const couldSwitch =
    hasReplica && !switches && !isUpgrade && !design.isStopped ? workload.preferSwitchover : undefined;
  return [
    risk(subject, switches ? 'SwitchoverOnApply' : 'RestartOnApply', {
      level: switches ? 'low' : 'medium',
      summary: `Applying this ${effects.find(([holds]) => holds)?.[1] ?? ''}.${workload.rolloutNote ? ` ${workload.rolloutNote}` : ''}`,
      evidence: [
        { source: 'Differs from the running database', text: fields.join(', ') || 'it is to have no pod' },
      ],
      fix: [
        step('disruptive', 'Apply it at a time when clients can reconnect.'),
        ...(couldSwitch
          ? [edit(subject, 'change', 'To shorten the outage, first apply only this change.', couldSwitch)]
          : []),
      ],
      path: fields[0]?.split('.') ?? ['spec'],
    }),
  ];
}

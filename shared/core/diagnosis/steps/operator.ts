// An operator that is down, or does not go on.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Instance } from '../database.ts';
import { kubectl, readOperatorLog } from '../wording.ts';
import { step } from './spec.ts';

/** For when pgwhy knows only that the operator fails, or waits. */
export function unblockOperator(database: Database): Fix[] {
  return [
    readOperatorLog(database),
    step('change', 'Mend what the operator fails on or waits for. Delete no volume.'),
    ...(database.recipes.wakeOperator?.(database) ?? []),
  ];
}

export function startOperator({ snapshot, operator }: Database): Fix[] {
  const [pod] = snapshot.operatorPods;
  const [deployment] = snapshot.operatorDeployments;
  const { namespace = '', name = '' } = (pod ?? deployment)?.metadata ?? {};
  const meanwhile = `Until then nothing is created or changed${operator.doesFailover ? ', and no replica takes over from a failed primary' : ''}.`;
  if (deployment?.spec.replicas === 0) {
    const { metadata } = deployment;
    const scale = `kubectl -n ${metadata.namespace} scale deployment ${metadata.name} --replicas=1`;
    return [step('change', `Scale the operator up again. ${meanwhile}`, scale)];
  }
  return [
    step(
      'read',
      'See what keeps the operator from running.',
      `kubectl -n ${namespace} describe ${pod ? 'pod' : 'deployment'} ${name}`,
    ),
    step('change', `Mend that, to bring the operator back. ${meanwhile}`),
  ];
}

/** The operator makes no pod meanwhile, so the new primary's must never be deleted. */
export function finishSwitchover(
  from: Instance | undefined,
  to: Instance | undefined,
  database: Database,
): Fix[] {
  const stop =
    from?.pod && !from.pod.metadata.deletionTimestamp && to?.pod
      ? [
          step(
            'disruptive',
            `If ${to.name} runs and waits for ${from.name} to stop, delete the pod of ${from.name}. Its volumes stay, and it returns once ${to.name} has taken over.`,
            kubectl(database, `delete pod ${from.name}`),
          ),
        ]
      : [];
  if (!to) return unblockOperator(database);
  return [
    ...(to.pod
      ? [
          step(
            'read',
            `See what ${to.name} is waiting for.`,
            kubectl(database, `logs ${to.name} -c ${database.container}`),
          ),
        ]
      : []),
    ...stop,
    step(
      'change',
      `If ${to.name} itself is in trouble, mend that, and keep its pod and its volumes: the operator chooses no other and makes no pod meanwhile.`,
    ),
    readOperatorLog(database),
  ];
}

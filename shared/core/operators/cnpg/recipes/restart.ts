// A Job and a pod keep the spec that they were made from, and the operator rolls nothing out until every instance is ready.
import type { Database, Instance, Setup } from '../../../diagnosis/database.ts';
import { onlyIf, step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, testField } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { conditionOf } from '../../../model/pods.ts';
import { runsAtLeast } from './cluster.ts';

export function restartInstance(instance: Instance, database: Database): Fix[] {
  const { setup, pod, ready } = instance;
  if (setup?.state === 'unfinished') {
    if (setup.purpose === 'upgrade') return [];
    return [retryJob(instance, setup, database, 'a Job keeps its old settings')];
  }
  if (!pod || ready || pod.metadata.deletionTimestamp) return [];

  const job = database.instances.find((other) => other.setup && other.setup.state !== 'complete')?.setup?.job;
  const waitsForJob = job
    ? ` The operator makes no pod until Job ${job.metadata.name} is done or deleted.`
    : '';
  const isUnschedulable = conditionOf(pod, 'PodScheduled')?.status === 'False';
  if (isUnschedulable && !job && runsAtLeast(database, [1, 23, 3])) return [];
  // Nor does it make one while another is pending. PostgreSQL does not run in those.
  const pending = database.instances.filter(
    (other) => other !== instance && other.pod?.status.phase === 'Pending' && !other.preparing,
  );
  const names = [instance, ...pending].map(({ name }) => name);
  return [
    step(
      'change',
      `Delete ${names.length > 1 ? 'the pods' : 'the pod'}: the operator does not replace one that cannot start. The volumes stay.${waitsForJob}`,
      kubectl(database, `delete pod ${names.join(' ')}`),
    ),
  ];
}

export function resumeCreation(instance: Instance, database: Database): Fix[] {
  const { awaited, claims, setup } = instance;
  const lacksClaim = awaited.some(({ kind }) => kind === 'PersistentVolumeClaim');
  if (lacksClaim && claims.length > 0 && holdsNoData(database))
    return [recreateCluster(database, 'the operator does not complete a partial set of claims')];
  if (setup?.state === 'unfinished')
    return lacksClaim
      ? [retryJob(instance, setup, database, 'the operator does not ask for a refused claim again')]
      : [];
  return wakeOperator(database);
}

export function wakeOperator(database: Database): Fix[] {
  const annotate = (args: string): string =>
    kubectl(database, `annotate --overwrite ${database.resourceType} ${database.name} ${args}`);
  return [
    database.operator.suspended
      ? step(
          'change',
          'Once whoever stopped it agrees, let the operator reconcile again.',
          annotate('cnpg.io/reconciliationLoop-'),
        )
      : step(
          'change',
          'Wake the operator, which backs off for minutes after a failure. Any new annotation does.',
          annotate('retried-at="$(date +%s)"'),
        ),
  ];
}

/** The operator makes no pod while any Job is unfinished, and a replica's Job waits for the primary. */
export function recreatePod(_instance: Instance, database: Database): Fix[] | undefined {
  if (database.operator.suspended) return wakeOperator(database);
  const blocker = database.instances.find(({ setup }) => setup && setup.state !== 'complete');
  if (!blocker?.setup || blocker.isPrimary || blocker.setup.purpose === 'upgrade') return undefined;
  const { name, setup, pod, unfinishedClaims } = blocker;
  const retry = retryJob(
    blocker,
    setup,
    database,
    `the operator makes no pod while ${setup.job.metadata.name} is there`,
  );
  // With a primary to copy from, the Job may well finish by itself.
  if (database.serving) return setup.state === 'failed' ? [retry] : onlyIf('you cannot wait for it', [retry]);
  const claims = pod ? [] : unfinishedClaims.map(({ metadata }) => metadata.name);
  const text = `If the primary serves again, delete the unfinished copy of ${name}: the operator makes no second Job for it.`;
  return [retry, ...(claims.length > 0 ? [step('destructive', text, deleteCopy(claims, database))] : [])];
}

/** It does nothing once the copy has finished, since that instance may be the primary by then. */
function deleteCopy(claims: string[], database: Database, ...before: string[]): string {
  const status = String.raw`.metadata.annotations.cnpg\.io/pvcStatus`;
  return [
    ...claims.map((claim) => testField(database, `pvc ${claim}`, status, 'initializing')),
    ...before,
    kubectl(database, `delete pvc ${claims.join(' ')}`),
  ].join(' && ');
}

/** A claim keeps its class, and the operator never makes a first instance's claims twice. */
export function replaceClaims(instance: Instance, database: Database): Fix[] {
  const why = 'a claim keeps its storage class';
  if (holdsNoData(database)) return [recreateCluster(database, why)];
  const { setup } = instance;
  return setup && setup.state !== 'complete' && isSpareCopy(instance, database)
    ? [retryJob(instance, setup, database, why)]
    : [];
}

function isSpareCopy({ isPrimary, pod }: Instance, { serving }: Database): boolean {
  return serving && !isPrimary && !pod;
}

/** A Cluster that has never served may still have adopted the claims of one that has. */
function holdsNoData({ hasServed, instances, snapshot }: Database): boolean {
  return (
    !hasServed &&
    !snapshot.unread.claims &&
    instances.every(({ claims, unfinishedClaims, setup }) =>
      claims.every(
        (claim) =>
          claim.status.phase === 'Pending' ||
          (unfinishedClaims.includes(claim) && setup?.state !== 'complete'),
      ),
    )
  );
}

/** It does nothing once the Cluster has had a primary, since a command may be pasted long after it was written. */
function recreateCluster(database: Database, why: string): Fix {
  const get = kubectl(database, `get ${database.resourceType} ${database.name}`);
  return step(
    'destructive',
    `Create the Cluster again from its present spec: ${why}. It has never served; its unfinished volumes are deleted.`,
    `test "$(${get} -o jsonpath='{.metadata.name}:{.status.currentPrimary}')" = ${database.name}: && ${get} -o json | ${kubectl(database, 'replace --force --cascade=foreground -f -')}`,
  );
}

/** A claim is named only if it is a new replica's unfinished copy and the primary serves. */
export function retryJob(instance: Instance, { job }: Setup, database: Database, why: string): Fix {
  const deleteJob = kubectl(database, `delete job ${job.metadata.name}`);
  if (isSpareCopy(instance, database)) {
    const claims = instance.unfinishedClaims.map(({ metadata }) => metadata.name);
    return step(
      claims.length > 0 ? 'destructive' : 'change',
      `Delete the Job with its unfinished copy, so that ${instance.name} is set up afresh: ${why}.`,
      // Chained, so that it deletes no claim when there is no such Job.
      claims.length > 0 ? deleteCopy(claims, database, deleteJob) : deleteJob,
    );
  }
  if (database.hasServed) return step('change', `Delete the Job, but no volume: ${why}.`, deleteJob);
  const makesJobAgain = runsAtLeast(database, [1, 28, 4], [1, 29, 2], [1, 30, 0]);
  if (makesJobAgain === false && holdsNoData(database))
    return recreateCluster(database, `${why}, and this operator makes the first Job only once`);
  const older = makesJobAgain
    ? ''
    : ' Before operator 1.28.4, 1.29.2 and 1.30, create the Cluster again instead.';
  return step('change', `Delete the Job to get a new one: ${why}.${older}`, deleteJob);
}

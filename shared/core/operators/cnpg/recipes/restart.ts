// A Job and a pod keep the spec that they were made from, and the operator rolls nothing out until every instance is ready.
import type { Database, Instance, Setup } from '../../../diagnosis/database.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { conditionOf } from '../../../model/pods.ts';
import { runsAtLeast } from './cluster.ts';

export function restartInstance(instance: Instance, database: Database): Fix[] {
  const { setup, pod, ready } = instance;
  if (setup?.state === 'unfinished') {
    if (setup.purpose === 'upgrade') return [];
    return [retryJob(instance, setup, database, 'A Job keeps its old settings')];
  }
  if (!pod || ready || pod.metadata.deletionTimestamp) return [];

  const job = database.instances.find((other) => other.setup && other.setup.state !== 'complete')?.setup?.job;
  const waitsForJob = job
    ? ` The operator makes no pod until Job ${job.metadata.name} is done or deleted.`
    : '';
  const isUnschedulable = conditionOf(pod, 'PodScheduled')?.status === 'False';
  if (isUnschedulable && !job && runsAtLeast(database, [1, 24, 0])) return [];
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
    return [recreateCluster(database, 'The operator does not complete a partial set of claims')];
  if (setup?.state === 'unfinished')
    return lacksClaim
      ? [retryJob(instance, setup, database, 'The operator does not ask for a refused claim again')]
      : [];
  return [
    step(
      'change',
      'Wake the operator, which backs off for minutes after a refusal. Any new annotation does.',
      kubectl(
        database,
        `annotate --overwrite ${database.resourceType} ${database.name} retried-at="$(date +%s)"`,
      ),
    ),
  ];
}

/** A claim keeps its class, and the operator never makes a first instance's claims twice. */
export function replaceClaims(instance: Instance, database: Database): Fix[] {
  const lead = 'A claim keeps its storage class';
  if (holdsNoData(database)) return [recreateCluster(database, lead)];
  const { setup } = instance;
  return setup && setup.state !== 'complete' && isSpareCopy(instance, database)
    ? [retryJob(instance, setup, database, lead)]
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
function recreateCluster(database: Database, lead: string): Fix {
  const get = kubectl(database, `get ${database.resourceType} ${database.name}`);
  return step(
    'destructive',
    `${lead}, so create the Cluster again from its present spec. It has never served; its unfinished volumes are deleted.`,
    `test "$(${get} -o jsonpath='{.metadata.name}:{.status.currentPrimary}')" = ${database.name}: && ${get} -o json | ${kubectl(database, 'replace --force --cascade=foreground -f -')}`,
  );
}

/** A claim is named only if it is a new replica's unfinished copy and the primary serves. */
export function retryJob(instance: Instance, { job }: Setup, database: Database, lead: string): Fix {
  const deleteJob = kubectl(database, `delete job ${job.metadata.name}`);
  if (isSpareCopy(instance, database)) {
    const claims = instance.unfinishedClaims.map(({ metadata }) => metadata.name);
    return step(
      claims.length > 0 ? 'destructive' : 'change',
      `${lead}: delete the Job with its unfinished copy, and ${instance.name} is set up afresh.`,
      // Chained, so that it deletes no claim when there is no such Job.
      claims.length > 0
        ? `${deleteJob} && ${kubectl(database, `delete pvc ${claims.join(' ')}`)}`
        : deleteJob,
    );
  }
  if (database.hasServed) return step('change', `${lead}: delete the Job, but no volume.`, deleteJob);
  const makesJobAgain = runsAtLeast(database, [1, 28, 4], [1, 29, 2], [1, 30, 0]);
  if (makesJobAgain === false && holdsNoData(database))
    return recreateCluster(database, `${lead}. This operator makes the first Job only once`);
  const older = makesJobAgain
    ? ''
    : ' Before operator 1.28.4, 1.29.2 and 1.30, create the Cluster again instead.';
  return step('change', `${lead}: delete the Job to get a new one.${older}`, deleteJob);
}

// Whether CloudNativePG would act on the annotation now. One that it skips lies in wait.
import { lacksWalSpace } from '../operators/cnpg/recipes/disk-full.ts';
import { has, versionOf } from '../operators/cnpg/version.ts';
import type { RebuildCandidate } from './candidate.ts';

/** The operator ignores the annotation on such an instance, however long one waits. */
export function isOperatorTooOld({ database }: RebuildCandidate): boolean {
  const version = versionOf(database.snapshot);
  return version !== undefined && !has(version, [1, 28, 2]);
}

export function operatorObjection({ database, troubles }: RebuildCandidate): string | undefined {
  const { snapshot, instances, operator } = database;
  const version = versionOf(snapshot);
  if (!version) return "the operator's version is not known";
  if (!has(version, [1, 28, 2]))
    return 'an operator before 1.28.2 does not replace an instance that is not ready';

  const inactive = instances.find(
    ({ pod }) => pod && (pod.status.phase !== 'Running' || pod.metadata.deletionTimestamp),
  );
  if (inactive && !has(version, [1, 28, 5], [1, 29, 3], [1, 30, 1]))
    return `this operator waits for as long as ${inactive.name} is pending or stopping; 1.28.5, 1.29.3 and 1.30.1 do not`;
  const job = instances.find(({ setup }) => setup && setup.state !== 'complete')?.setup?.job;
  if (job) return `the operator waits for Job ${job.metadata.name}`;
  const full = instances.find(lacksWalSpace);
  if (full) return `the operator does nothing while ${full.name} has no space for WAL`;
  if (operator.error) return 'the operator reports an error';
  return troubles.some(({ cause }) => cause === 'OperatorUnavailable')
    ? 'the operator is not running'
    : undefined;
}

// Whether CloudNativePG would act on the annotation now. One that it skips lies in wait.
import { containersOf, isReady, lastExit } from '../model/pods.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import type { RebuildCandidate } from './candidate.ts';

type Version = [major: number, minor: number, patch: number];

/** A release candidate counts as the release before it. */
function parse(text: string | undefined): Version[] {
  const [, major, minor, patch, candidate] = /^v?(\d+)\.(\d+)\.(\d+)(-rc)?/.exec(text ?? '') ?? [];
  return major ? [[Number(major), Number(minor), Number(patch) - (candidate ? 0.5 : 0)]] : [];
}

const compare = (a: Version, b: Version): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];

/** The oldest operator that runs. Where none is in sight, the newest that has made one of these pods. */
function versionOf({ operatorPods, pods }: Snapshot): Version | undefined {
  const running = operatorPods
    .filter(isReady)
    .flatMap(({ spec }) => spec.containers)
    .flatMap(({ image }) => parse(/cloudnative-pg[\w-]*:([^/@]+)(?:@|$)/.exec(image ?? '')?.[1]));
  const past = pods.flatMap(({ metadata }) => parse(metadata.annotations?.[ANNOTATIONS.operatorVersion]));
  return running.sort(compare)[0] ?? past.sort(compare).at(-1);
}

/** `first` has the first release of each line that has a change. Later lines all have it. */
function has(version: Version, ...first: Version[]): boolean {
  const own = first.find(([major, minor]) => major === version[0] && minor === version[1]);
  return own ? compare(version, own) >= 0 : first.every((each) => compare(version, each) > 0);
}

const NO_SPACE_FOR_WAL = 4;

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
  const full = instances.find(
    ({ pod, ready }) =>
      pod && !ready && containersOf(pod).some((each) => lastExit(each)?.exitCode === NO_SPACE_FOR_WAL),
  );
  if (full) return `the operator does nothing while ${full.name} has no space for WAL`;
  if (operator.error) return 'the operator reports an error';
  return troubles.some(({ cause }) => cause === 'OperatorUnavailable')
    ? 'the operator is not running'
    : undefined;
}

// Which release of the operator runs a database.
import { isReady } from '../../model/pods.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { ANNOTATIONS } from './annotations.ts';

export type Version = [major: number, minor: number, patch: number];

/** A release candidate counts as the release before it. */
function parse(text: string | undefined): Version[] {
  const [, major, minor, patch, candidate] = /^v?(\d+)\.(\d+)\.(\d+)(-rc)?/.exec(text ?? '') ?? [];
  return major ? [[Number(major), Number(minor), Number(patch) - (candidate ? 0.5 : 0)]] : [];
}

const compare = (a: Version, b: Version): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];

/** The oldest operator that runs. Where none is in sight, the newest that has made one of these pods. */
export function versionOf({ operatorPods, pods }: Snapshot): Version | undefined {
  const running = operatorPods
    .filter(isReady)
    .flatMap(({ spec }) => spec.containers)
    .flatMap(({ image }) => parse(/cloudnative-pg[\w-]*:([^/@]+)(?:@|$)/.exec(image ?? '')?.[1]));
  const past = pods.flatMap(({ metadata }) => parse(metadata.annotations?.[ANNOTATIONS.operatorVersion]));
  return running.sort(compare)[0] ?? past.sort(compare).at(-1);
}

/** `first` has the first release of each line that has a change. Later lines all have it. */
export function has(version: Version, ...first: Version[]): boolean {
  const own = first.find(([major, minor]) => major === version[0] && minor === version[1]);
  return own ? compare(version, own) >= 0 : first.every((each) => compare(version, each) > 0);
}

import type { Snapshot } from '../../model/snapshot.ts';

/** From the tag of the operator's image, where its pod is found and the tag tells. */
export function operatorVersion({ operatorPods }: Pick<Snapshot, 'operatorPods'>): string | undefined {
  const containers = operatorPods[0]?.spec.containers ?? [];
  const { image } = containers.find(({ name }) => name.includes('operator')) ?? containers[0] ?? {};
  return /:v?(\d{1,3}\.\d{1,3}\.\d{1,3})(?![\d.])[^/]*$/.exec(image ?? '')?.[1];
}

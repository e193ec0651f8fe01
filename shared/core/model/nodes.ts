import type { KubeNode } from './objects.ts';

/** By a person or by an autoscaler. A snapshot keeps no other taints. */
export function isCordoned({ spec }: KubeNode): boolean {
  return Boolean(spec.unschedulable) || Boolean(spec.taints?.length);
}

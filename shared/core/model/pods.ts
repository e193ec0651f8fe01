import type { ObservedCondition } from './fields.ts';
import type { ContainerStatus, Exit, Pod } from './objects.ts';
import { instant, SECOND } from '../text/time.ts';

export function conditionOf(
  object: { status: { conditions?: ObservedCondition[] | null } },
  type: string,
): ObservedCondition | undefined {
  return object.status.conditions?.find((condition) => condition.type === type);
}

/** A terminating pod has left its Services, whatever its Ready condition still says. */
export function isReady(pod: Pod | undefined): boolean {
  if (!pod || pod.metadata.deletionTimestamp || hasEnded(pod)) return false;
  return conditionOf(pod, 'Ready')?.status === 'True';
}

export function hasEnded(pod: Pod): boolean {
  return pod.status.phase === 'Failed' || pod.status.phase === 'Succeeded';
}

export function createdAt(object: { metadata: { creationTimestamp?: string | null } }): number {
  return instant(object.metadata.creationTimestamp);
}

/** `deletionTimestamp` is the deadline, not the moment of the request. */
export function deletionBeganAt({ metadata }: Pod): number | undefined {
  if (!metadata.deletionTimestamp) return undefined;
  return instant(metadata.deletionTimestamp) - (metadata.deletionGracePeriodSeconds ?? 0) * SECOND;
}

export function unreadySince(pod: Pod): number {
  const ready = conditionOf(pod, 'Ready');
  if (ready?.status === 'True') return deletionBeganAt(pod) ?? instant(ready.lastTransitionTime);
  return instant(ready?.lastTransitionTime ?? pod.metadata.creationTimestamp);
}

/** Init containers first, as they run. */
export function containersOf(pod: Pod): ContainerStatus[] {
  return [...(pod.status.initContainerStatuses ?? []), ...(pod.status.containerStatuses ?? [])];
}

export function runningContainer(pod: Pod | undefined, container: string): ContainerStatus | undefined {
  return pod && containersOf(pod).find(({ name, state }) => name === container && state?.running);
}

export function specOf(pod: Pod, container: string): Pod['spec']['containers'][number] | undefined {
  return [...(pod.spec.initContainers ?? []), ...pod.spec.containers].find(({ name }) => name === container);
}

export function lastExit(container: ContainerStatus): Exit | undefined {
  return container.state?.terminated ?? container.lastState?.terminated ?? undefined;
}

/** When anything last started or finished in the pod. */
export function lastActiveAt(pod: Pod): number {
  const moments = containersOf(pod).flatMap(({ state }) => [
    state?.running?.startedAt,
    state?.terminated?.finishedAt,
  ]);
  return Math.max(
    createdAt(pod),
    instant(conditionOf(pod, 'PodScheduled')?.lastTransitionTime),
    ...moments.map(instant),
  );
}

/** A spec can ask for any number. */
const MOST_INSTANCES = 1000;

/** From `NAME-0` to `NAME-count`, whichever of 0 and 1 an operator counts from. */
export function numberedNames(name: string, count: number): string[] {
  return Array.from({ length: Math.min(count, MOST_INSTANCES) + 1 }, (_, serial) => `${name}-${serial}`);
}

// When a dump was saved, as far as its objects tell.

/** Fields that record what has happened. Deadlines and expiry dates lie in the future, and are left out. */
const PAST =
  /^(?:creationTimestamp|lastTransitionTime|lastTimestamp|eventTime|lastObservedTime|startedAt|finishedAt|startTime|completionTime|stoppedAt|lastScheduleTime|lastCheckTime|lastHeartbeatTime|(?:current|target)PrimaryTimestamp)$/;

export function newestTime(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return Object.entries(value).reduce<number>(
    (newest, [key, child]) =>
      Math.max(
        newest,
        typeof child === 'string' && PAST.test(key) ? Date.parse(child) || 0 : newestTime(child),
      ),
    0,
  );
}

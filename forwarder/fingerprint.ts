import type { Diagnosis } from '../shared/contracts/diagnosis.ts';
import { stableId } from '../shared/contracts/events.ts';
import type { Snapshot } from '../shared/contracts/snapshot.ts';
import { isOurs, withoutUsage } from '../shared/snapshot/conditions.ts';
import { gist } from '../shared/snapshot/events.ts';

/** Clocks, repeats of an Event and our own conditions are not changes. */
export function fingerprint(snapshot: Snapshot, diagnosis: Diagnosis): string {
  const { resource, pods, jobs, claims, quotas, events, logs, unread } = snapshot;
  const { statefulSets, revisions, backups, schedules, namespaces, operatorLog } = snapshot;
  const status = {
    ...resource.status,
    conditions: (resource.status.conditions ?? []).filter((condition) => !isOurs(condition)),
  };
  const told = events
    .map((event) => [event.involvedObject.uid, event.reason, withoutUsage(gist(event))].join())
    .sort();
  // A quota's usage, the nodes and the operator are shared by many, and matter only through the diagnosis.
  const limits = quotas.map((quota) => [quota.metadata.uid, quota.spec, quota.status.hard]);
  return stableId(
    JSON.stringify([{ ...resource, status }, pods, jobs, claims, limits, [...new Set(told)], logs, unread]),
    JSON.stringify([statefulSets, revisions, backups, schedules, namespaces, operatorLog?.unread]),
    withoutUsage(JSON.stringify(diagnosis)),
  );
}

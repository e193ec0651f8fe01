import { hash } from 'node:crypto';
import { objectsIn } from '../shared/core/model/snapshot.ts';
import { withoutOurs, withoutUsage } from '../shared/core/model/conditions.ts';
import { isFailing, type Diagnosis } from '../shared/core/model/diagnosis.ts';
import { gist } from '../shared/core/model/kube-events.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import { partsOfOperator } from '../shared/core/operators/operators.ts';
import { isOptional } from '../shared/core/snapshot/parts.ts';

/**
 * A hash for detecting changes. It leaves out the time, repeats of an Event and pgwhy's own conditions. A finding's
 * `since` can drift, and with it the edits that count as just before it, so those go out only with other news.
 */
export function fingerprint(snapshot: Snapshot, diagnosis: Diagnosis): string {
  const { resource, pods, claims, quotas, events, logs, unread } = snapshot;
  const { namespaces, operatorLog, witnessed } = snapshot;
  // Budgets, poolers and the like change routinely, and matter only through the diagnosis.
  const own = partsOfOperator(snapshot.operator)
    .filter((part) => !isOptional(part))
    .map((part) => objectsIn(snapshot, part));
  const eventKeys = events
    .map((event) => [event.involvedObject.uid, event.reason, withoutUsage(gist(event))].join())
    .sort();
  // A quota's usage, the nodes and the operator are shared by many, and matter only through the diagnosis.
  const limits = quotas.map((quota) => [quota.metadata.uid, quota.spec, quota.status.hard]);
  // A running log changes with every read, and that of a ready pod matters only through the diagnosis.
  const excerpts = logs
    .filter(({ lines, unread: reason }) => lines.length > 0 || (reason && diagnosis.health !== 'Healthy'))
    .map((log) => ({ ...log, activity: undefined }));
  const findings = diagnosis.findings.map((finding) => ({ ...finding, since: undefined }));
  const parts = [
    JSON.stringify([
      // The generation and the annotations tell of an edit.
      { ...withoutOurs(resource), settings: undefined, edits: undefined },
      // What an instance writes on its pod, such as its WAL position, matters only through the diagnosis.
      pods.map((pod) => [pod.metadata, pod.spec, pod.status]),
      claims,
      limits,
      [...new Set(eventKeys)],
      excerpts,
      unread,
    ]),
    JSON.stringify([
      own,
      namespaces,
      isFailing(diagnosis.health) && [operatorLog?.unread, witnessed.edits?.[0]],
    ]),
    withoutUsage(JSON.stringify({ ...diagnosis, findings, changes: undefined })),
  ];
  return hash('sha256', parts.join(), 'base64');
}

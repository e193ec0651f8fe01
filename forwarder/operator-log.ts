// One read of an operator's log serves all the databases that ask for it at about the same time.
import type { Pod } from '../shared/core/model/objects.ts';
import type { OperatorLog, Snapshot } from '../shared/core/model/snapshot.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { fetchTail } from '../shared/platform/kube/logs.ts';
import {
  linesAbout,
  operatorErrors,
  type OperatorErrors,
  type OperatorLogFormat,
} from '../shared/core/logs/operator.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';

const TAIL_LINES = 2000;
const FRESH_FOR = 5 * SECOND;

const recent = new Map<string, Promise<OperatorErrors>>();

function errorsOf(
  client: KubeClient,
  { metadata, spec }: Pod,
  format: OperatorLogFormat,
): Promise<OperatorErrors> {
  const { namespace, name, uid } = metadata;
  const kept = recent.get(uid);
  if (kept) return kept;
  const container = spec.containers.find((each) => /manager|operator/.test(each.name)) ?? spec.containers[0];
  const reading = fetchTail(client, namespace, name, {
    tailLines: TAIL_LINES,
    container: container?.name,
  }).then(({ text }) => operatorErrors(text, format));
  const forget = (): void => void setTimeout(() => recent.delete(uid), FRESH_FOR).unref();
  recent.set(uid, reading);
  reading.then(forget, forget);
  return reading;
}

/** An error that still applies soon scrolls out of a busy log, so `earlier` lines are kept until there are newer ones. */
export async function readOperatorLog(
  client: KubeClient,
  snapshot: Snapshot,
  earlier: OperatorLog['lines'] = [],
): Promise<OperatorLog> {
  const { operatorPods, unread } = snapshot;
  const format = operatorNamed(snapshot.operator).ownLog;
  // Any of them may be the leader.
  const running = operatorPods.filter(({ status }) => status.phase === 'Running');
  const results = await Promise.allSettled(running.map((pod) => errorsOf(client, pod, format)));
  const lines = results
    .flatMap((result) => (result.status === 'fulfilled' ? linesAbout(result.value, snapshot, format) : []))
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  if (lines.length > 0 || earlier.length > 0) return { lines: lines.length > 0 ? lines : earlier };
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) return { lines, unread: messageOf(failure.reason) };
  return running.length > 0
    ? { lines }
    : { lines, unread: unread.operatorPods ?? 'no running pod of the operator was found' };
}

// How a changed spec reaches a pod that cannot start.
import type { Fix } from '../../model/diagnosis.ts';
import { name as objectName } from '../../model/fields.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import { isAtLeast } from '../patroni/version.ts';
import { operatorVersion } from './version.ts';

/**
 * The operator puts a rollout off for as long as any pod's Patroni does not answer. From 2.0 it makes an exception for a
 * container that is not running, but Spilo's runs on whatever becomes of Patroni and PostgreSQL.
 */
export function restartInstance({ name, pod, ready }: Instance, database: Database): Fix[] {
  if (!database.statefulSet || !pod || ready) return [];
  const command = kubectl(database, `delete pod ${name}`);
  const isRunning = pod.status.containerStatuses?.every(({ state }) => state?.running);
  if (!isRunning && isAtLeast(operatorVersion(database.snapshot), '2.0.0')) {
    const text = `If the operator has not replaced ${name} 10 minutes after the change, which is how long it may go on waiting for the pod, delete it. Its volume stays.`;
    return [{ text, command, risk: 'change' }];
  }
  return [
    ...untilTemplateChanges(database, pod.metadata.labels?.['controller-revision-hash']),
    {
      text: `Delete ${name} once the StatefulSet has the change: the operator replaces no pod that cannot start. Its volume stays.`,
      command,
      risk: 'change',
    },
  ];
}

/** `kubectl wait` cannot wait for a value to differ, nor outlast the operator's replacing of the StatefulSet. */
export function untilTemplateChanges(database: Database, revision: string | null | undefined): Fix[] {
  if (!objectName.safeParse(revision).success) return [];
  const read = kubectl(database, `get statefulset ${database.name} -o 'jsonpath={.status.updateRevision}'`);
  return [
    {
      text: 'Wait for the operator to pass the change on. It may first go on waiting for the pod, for up to 10 minutes.',
      command: `for try in $(seq 180); do ${read} | grep -vx ${revision ?? ''} && break; sleep 5; done`,
      risk: 'read',
    },
  ];
}

import type { DatabaseRef } from '../../core/model/diagnosis.ts';
import { COMPONENT } from '../../core/model/kube-events.ts';
import { operatorNamed } from '../../core/operators/operators.ts';
import { clip } from '../../core/text/plain.ts';
import { wholeSeconds } from '../../core/text/time.ts';
import type { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import { EVENTS } from './sources.ts';

export interface Note {
  /** The same id twice makes one Event. */
  id: string;
  time: string;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export async function putEvent(client: KubeClient, database: DatabaseRef, note: Note): Promise<void> {
  const { operator, namespace, name, uid } = database;
  const { group, version, kind } = operatorNamed(operator).resource;
  try {
    await client.create(
      { resource: EVENTS, namespace },
      {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { name: `${name}.${note.id}`, namespace },
        involvedObject: { apiVersion: `${group}/${version}`, kind, namespace, name, uid },
        type: note.type,
        reason: note.reason,
        message: clip(note.message, 1000),
        source: { component: COMPONENT },
        reportingComponent: COMPONENT,
        firstTimestamp: wholeSeconds(note.time),
        lastTimestamp: wholeSeconds(note.time),
        count: 1,
      },
    );
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
}

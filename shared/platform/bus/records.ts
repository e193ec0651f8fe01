// Events that are dated by this process's own clock.
import { randomUUID } from 'node:crypto';
import type { Action } from '../../core/model/audit.ts';
import { createEvent, stableId, type BusEvent, type Detail } from '../../core/model/events.ts';
import { timestamp } from '../../core/text/time.ts';

/** Actions recorded with the same `id` make one audit record. */
export function actionEvent(
  site: string,
  detail: Action,
  id: string = randomUUID(),
  at = Date.now(),
): BusEvent {
  return createEvent('action.recorded', { site, id, time: timestamp(at) }, detail);
}

/** Shows `text` once in the threads and tickets of the database's incident, however often it is published. */
export function noteEvent(site: string, detail: Detail<'incident.noted'>): BusEvent {
  const id = stableId(site, detail.database.uid, detail.noteId);
  return createEvent('incident.noted', { site, id, time: timestamp(Date.now()) }, detail);
}

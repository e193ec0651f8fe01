// Events on a database, for those who read `kubectl describe`.
import type { Action } from '../../shared/core/model/audit.ts';
import { stableId } from '../../shared/core/model/events.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { EventFor } from '../../shared/platform/bus/subscriptions.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import { putEvent, type Note } from '../../shared/platform/kube/events.ts';
import type { Writer } from './write.ts';

/** The Kubernetes Event to write, if any: one for each change of cause, and one for each warning. */
export function noteFor(event: EventFor<'conditions'>): Note | undefined {
  const { id, time } = event.detail;
  if (event['detail-type'] === 'conditions.outdated')
    return event.detail.warning && { id, time, type: 'Warning', ...event.detail.warning };
  const { cause, previousCause, health, summary } = event.detail;
  if (cause === previousCause) return undefined;
  return { id, time, type: cause ? 'Warning' : 'Normal', reason: cause ?? health, message: summary };
}

/** Also tried for a deleted database: an earlier attempt may have written the Event without recording it. */
export async function announce(
  { bus, kube, logger, dryRun }: Writer,
  site: string,
  { database, removed }: DatabaseState,
  event: EventFor<'conditions'>,
): Promise<void> {
  const note = noteFor(event);
  if (!note) return;
  const title = `${note.type} ${note.reason}`;
  let result: Pick<Action, 'outcome' | 'reason'> = { outcome: dryRun ? 'dry-run' : 'done', reason: title };
  try {
    if (removed === 'unwatched')
      result = { outcome: 'skipped', reason: `${title}: no further attempt, as the database is not watched` };
    else if (!dryRun) await putEvent(kube.at('later'), database, note);
  } catch (error) {
    // Conditions or the audit trail say the same, so a refused Event is not worth a retry.
    if (!hasStatus(error, 403, 404)) throw error;
    if (!removed) logger.warn(`no Event was written: ${error.message}`);
    result = { outcome: 'failed', reason: error.message };
  }
  const incidentId = 'incidentId' in event.detail ? event.detail.incidentId : undefined;
  await bus.publish([
    actionEvent(
      site,
      { database, incidentId, actor: 'conditions', action: 'event.create', ...result },
      // The outcome is part of the id, so that a successful retry is not dropped as a duplicate of the failure.
      result.outcome === 'done' ? stableId(note.id, 'event') : stableId(note.id, 'event', result.outcome),
      kube.now(),
    ),
  ]);
}

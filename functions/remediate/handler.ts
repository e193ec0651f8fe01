import { RetryLater } from '../../shared/core/model/errors.ts';
import { stableId } from '../../shared/core/model/events.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Exclusively } from '../../shared/platform/store/lease.ts';
import { flush, type Remediator, type RebuildTask } from './state.ts';
import { reconcileRebuild, withdraw } from './reconcile.ts';

/** Rebuilds a broken replica, if that is wanted and safe. The event only names the database to reconcile. */
export function remediateHandler(remediator: Remediator, exclusively: Exclusively): Handler {
  return createHandler('remediate', async ({ detail: { database } }, site) => {
    if (database.operator !== 'cnpg') return;
    const task: RebuildTask = { ...remediator, kube: remediator.kube.at('vital'), site, database };
    try {
      const state = (await task.store.databases.get(site, database.uid))?.value;
      task.incidentId = state?.incidents.incident?.id;
      task.isUnwatched = state?.removed === 'unwatched';
      await exclusively(site, `remediate/${database.uid}`, () => reconcileRebuild(task));
    } catch (error) {
      if (!(error instanceof RetryLater)) await refuse(task, messageOf(error));
      throw error;
    }
    await flush(task);
  });
}

/** After any error the guards cannot be trusted, so the annotation is removed. */
async function refuse(task: RebuildTask, reason: string): Promise<void> {
  const { site, database, incidentId, bus } = task;
  const action = {
    database,
    incidentId,
    actor: 'remediate',
    action: 'rebuild.check',
    outcome: 'failed',
    reason,
  } as const;
  await withdraw(task, reason).catch(() => undefined);
  await Promise.allSettled([
    bus.publish([actionEvent(site, action, stableId(database.uid, incidentId ?? '', reason))]),
    flush(task),
  ]);
}

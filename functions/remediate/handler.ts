import { RetryLater } from '../../shared/core/model/errors.ts';
import { stableId } from '../../shared/core/model/events.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Exclusively } from '../../shared/platform/store/lease.ts';
import { flush, type Remediator, type Visit } from './ledger.ts';
import { pursue, withdraw } from './pursue.ts';

/** Rebuilds a broken replica, if that is wanted and safe. An event only says where to look. */
export function remediateHandler(remediator: Remediator, exclusively: Exclusively): Handler {
  return createHandler('remediate', async ({ detail: { database } }, site) => {
    if (database.operator !== 'cnpg') return;
    const visit: Visit = { ...remediator, kube: remediator.kube.at('vital'), site, database };
    try {
      const state = (await visit.store.databases.get(site, database.uid))?.value;
      visit.incidentId = state?.incidents.incident?.id;
      visit.isUnwatched = state?.removed === 'unwatched';
      await exclusively(site, `remediate/${database.uid}`, () => pursue(visit));
    } catch (error) {
      if (!(error instanceof RetryLater)) await refuse(visit, messageOf(error));
      throw error;
    }
    await flush(visit);
  });
}

/** When anything fails, the guards are not known to hold. */
async function refuse(visit: Visit, reason: string): Promise<void> {
  const { site, database, incidentId, bus } = visit;
  const action = {
    database,
    incidentId,
    actor: 'remediate',
    action: 'rebuild.check',
    outcome: 'failed',
    reason,
  } as const;
  await withdraw(visit, reason).catch(() => undefined);
  await Promise.allSettled([
    bus.publish([actionEvent(site, action, stableId(database.uid, incidentId ?? '', reason))]),
    flush(visit),
  ]);
}

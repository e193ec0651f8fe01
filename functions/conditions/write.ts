import type { Publisher } from '../../shared/bus/subscriptions.ts';
import type { Action } from '../../shared/contracts/audit.ts';
import { pathOf, type Condition, type DatabaseRef } from '../../shared/contracts/diagnosis.ts';
import { actionEvent, stableId, type EventOf } from '../../shared/contracts/events.ts';
import type { Logger } from '../../shared/contracts/logger.ts';
import type { DatabaseState } from '../../shared/contracts/state.ts';
import { openIncident } from '../../shared/incidents/machine.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { reconcileConditions, type KnownResource, type Written } from '../../shared/kube/conditions.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { putEvent } from '../../shared/kube/events.ts';
import { adapters } from '../../shared/operators/registry.ts';
import type { Store } from '../../shared/store/store.ts';
import { messageOf } from '../../shared/text/plain.ts';

export interface Writer {
  store: Store;
  bus: Publisher;
  kube: KubeClient;
  logger: Logger;
  dryRun: boolean;
  /** Where this process also watches the database. */
  resourceOf?: (database: DatabaseRef) => KnownResource | undefined;
}

/** False if the database is gone. */
export async function writeConditions(
  { bus, kube, logger, dryRun, resourceOf }: Writer,
  site: string,
  state: DatabaseState,
  changeId?: string,
): Promise<boolean> {
  const { database, diagnosis, generation, observedAt, order } = state;
  const incidentId = openIncident(state.incidents)?.id;
  const record = (outcome: Action['outcome'], reason: string, id?: string): Promise<void> =>
    bus.publish([
      actionEvent(
        site,
        { database, incidentId, actor: 'conditions', action: 'conditions.write', outcome, reason },
        id,
      ),
    ]);
  // What repeats until someone acts is recorded once per run of the forwarder.
  const once = (reason: string): string => stableId(site, database.uid, order.epoch, reason);

  let written: Written | undefined;
  try {
    written = await reconcileConditions(
      kube.at(diagnosis?.health === 'Down' ? 'down' : 'normal'),
      database,
      { conditions: diagnosis?.conditions ?? [], generation, at: observedAt },
      dryRun,
      resourceOf?.(database),
    );
  } catch (error) {
    await record('failed', messageOf(error), once(messageOf(error)));
    throw error;
  }
  if (!written) return false;

  if (written.yielded.length > 0) {
    const reason = `${written.yielded.join(', ')} on ${pathOf(database)} was written by someone else and is left alone; set conditions.prefix to avoid the clash`;
    logger.warn(reason);
    await record('skipped', reason, once(reason));
  }
  const changes = [...listed(written.set), ...written.removed.map((type) => `${type} removed`)].join(', ');
  const { yielded } = written;
  const standing = adapters[database.operator].holdsConditions
    ? (diagnosis?.conditions ?? []).filter(({ type }) => !yielded.includes(type))
    : [];
  if (changes) await (dryRun ? record('dry-run', changes, once(changes)) : record('done', changes));
  // A crash or a lost reply can come between a patch and its record.
  else if (changeId && standing.length > 0 && !dryRun)
    await record('done', `already in place: ${listed(standing).join(', ')}`, stableId(changeId, 'in place'));
  return true;
}

function listed(conditions: Condition[]): string[] {
  return conditions.map(({ type, status, reason }) => `${type}=${status}/${reason}`);
}

/** One Event for each change of cause, for those who read `kubectl describe`. */
export async function announceCause(
  { bus, kube, logger, dryRun }: Writer,
  site: string,
  {
    id,
    time,
    database,
    incidentId,
    cause,
    previousCause,
    health,
    summary,
  }: EventOf<'diagnosis.changed'>['detail'],
): Promise<void> {
  if (cause === previousCause) return;
  const note = {
    id,
    time,
    type: cause ? 'Warning' : 'Normal',
    reason: cause ?? health,
    message: summary,
  } as const;
  let result: Pick<Action, 'outcome' | 'reason'> = {
    outcome: dryRun ? 'dry-run' : 'done',
    reason: `${note.type} ${note.reason}`,
  };
  try {
    if (!dryRun) await putEvent(kube.at('later'), database, note);
  } catch (error) {
    // Conditions say the same, so a refused Event is not worth a retry.
    if (!hasStatus(error, 403, 404)) throw error;
    logger.warn(`no Event was written: ${error.message}`);
    result = { outcome: 'failed', reason: error.message };
  }
  await bus.publish([
    actionEvent(
      site,
      { database, incidentId, actor: 'conditions', action: 'event.create', ...result },
      stableId(id, 'event'),
    ),
  ]);
}

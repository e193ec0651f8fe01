import { openIncident } from '../../shared/core/incidents/machine.ts';
import type { Action } from '../../shared/core/model/audit.ts';
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { stableId } from '../../shared/core/model/events.ts';
import type { Logger } from '../../shared/core/model/logger.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { operatorNamed } from '../../shared/core/operators/operators.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import {
  changesOf,
  reconcileConditions,
  type KnownResource,
  type Written,
} from '../../shared/platform/kube/conditions.ts';
import { ApiError } from '../../shared/platform/kube/errors.ts';
import type { Store } from '../../shared/platform/store/store.ts';
import { IntentLog } from './intent.ts';

export interface Writer {
  store: Store;
  bus: Publisher;
  kube: KubeClient;
  logger: Logger;
  dryRun: boolean;
  /** Reads the database from the watch cache, if this process has one. */
  resourceOf?: (database: DatabaseRef) => KnownResource | undefined;
}

export async function writeConditions(writer: Writer, site: string, state: DatabaseState): Promise<void> {
  const { bus, kube, logger, dryRun, resourceOf } = writer;
  const { database, diagnosis, generation, observedAt, order } = state;
  if (!operatorNamed(database.operator).holdsConditions) return;
  const incidentId = openIncident(state.incidents)?.id;
  // A failure that repeats on every attempt is recorded once per run of the forwarder.
  const recordOnce = (outcome: Action['outcome'], reason: string): Promise<void> =>
    bus.publish([
      actionEvent(
        site,
        { database, incidentId, actor: 'conditions', action: 'conditions.write', outcome, reason },
        stableId(site, database.uid, order.epoch, reason),
        kube.now(),
      ),
    ]);

  const intents = dryRun ? undefined : await IntentLog.open(writer, site, state);
  if (state.removed === 'deleted') return intents?.close();

  let written: Written | undefined;
  try {
    written = await reconcileConditions(
      kube.at(diagnosis?.health === 'Down' ? 'down' : 'normal'),
      database,
      { conditions: diagnosis?.conditions ?? [], generation, at: observedAt },
      dryRun,
      // The watch cache may not show an unconfirmed patch yet, so read live.
      intents?.isUnconfirmed ? undefined : resourceOf?.(database),
      intents,
    );
  } catch (error) {
    if (error instanceof ApiError && error.status < 500) await intents?.refused();
    await recordOnce('failed', messageOf(error));
    throw error;
  }

  const changes = written && changesOf(written);
  if (!changes) await intents?.close();
  else await (intents ? intents.applied() : recordOnce('dry-run', changes));

  if (written?.yielded.length) {
    const reason = `${written.yielded.join(', ')} on ${pathOf(database)} was written by someone else and is left alone; set conditions.prefix to avoid the clash`;
    logger.warn(reason);
    await recordOnce('skipped', reason);
  }
}

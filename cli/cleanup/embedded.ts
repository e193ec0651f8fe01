import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Site } from '../../runtime/state.ts';
import { startHost } from '../../runtime/host.ts';
import { loadReceivers } from '../../runtime/receivers.ts';
import { openIncident } from '../../shared/core/incidents/machine.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { createEvent, stableId } from '../../shared/core/model/events.ts';
import type { Logger } from '../../shared/core/model/logger.ts';
import { counted } from '../../shared/core/text/plain.ts';
import { SECOND, timestamp } from '../../shared/core/text/time.ts';
import { deliveryKey, destinationOf } from '../../shared/notify/notifier.ts';
import { clearRetryDelay } from '../../shared/notify/status.ts';
import type { LocalBus } from '../../shared/platform/bus/local.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { nextEpoch } from '../../shared/platform/store/meta.ts';
import {
  openForReading,
  openForWriting,
  requireSite,
  StateInUse,
  statePath,
  unusableState,
  type StateFile,
} from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import type { Store } from '../../shared/platform/store/store.ts';
import { sqliteWorkLog } from '../../shared/platform/store/work.ts';
import type { Retirement, Unavailable } from './retirement.ts';

/** Throws while `run` holds the state. */
export function retireEmbedded(
  config: Config,
  { site, stateDir }: Site,
  dryRun: boolean,
  logger: Logger,
): Retirement | Unavailable {
  let opened: ReturnType<typeof open>;
  try {
    opened = open({ site, stateDir }, dryRun);
  } catch (error) {
    if (error instanceof StateInUse) throw error;
    return { error: unusableState(stateDir, error) };
  }
  if (!opened) {
    const notice = `there is no state in ${stateDir}, so no incident was closed`;
    return { site, finish: () => Promise.resolve(notice).then((text) => logger.info(text)) };
  }
  const { file } = opened;
  const onBroken = (error: unknown): never => {
    throw unusableState(stateDir, error);
  };
  return {
    site,
    store: opened.store,
    async finish(actions, states) {
      const receivers = await loadReceivers(config, !states.some(({ incidents }) => openIncident(incidents)));
      const { store, bus, classify, fireTimers } = startHost({
        site,
        config,
        file,
        receivers,
        logger,
        dryRun,
        onRecord: () => undefined,
        onBroken,
      });
      for (const name of receivers.keys()) await clearRetryDelay(store, site, name);
      await bus.publish(actions.map((action) => actionEvent(site, action)));
      const epoch = nextEpoch(file.sqlite, Date.now());
      for (const [sequence, { database }] of states.entries()) {
        const head = { site, id: stableId(site, epoch, sequence), time: timestamp(Date.now()) };
        await classify(
          createEvent('database.removed', head, { order: { epoch, sequence }, database, as: 'unwatched' }),
        );
      }
      await drain(bus, file);
      // Fire every timer now: no later run will close a digest or retry a refused message.
      await fireTimers(Number.MAX_SAFE_INTEGER);
      await drain(bus, file);
      await bus.stop();
      const unsent = Math.max(
        sqliteWorkLog(file.sqlite).pending().length,
        await stillOpen(store, site, [...receivers.keys()]),
      );
      file.close();
      if (unsent > 0)
        throw new UserError(`${counted(unsent, 'message')} could not be sent; run cleanup again to retry`);
    },
  };
}

/** Undefined if the folder never held state. A folder that has lost its database file is an error. */
function open({ site, stateDir }: Site, dryRun: boolean): { file: StateFile; store: Store } | undefined {
  const traces = [statePath(stateDir), join(stateDir, 'initialized')];
  if (!traces.some((path) => statSync(path, { throwIfNoEntry: false }))) return undefined;
  const file = dryRun ? openForReading(stateDir) : openForWriting(stateDir, site);
  requireSite(file.sqlite, stateDir, site);
  return { file, store: sqliteStore(file.sqlite) };
}

/** Waits out a short pause that a receiver asks for, but not an outage. */
async function drain(bus: LocalBus, { sqlite }: StateFile): Promise<void> {
  const log = sqliteWorkLog(sqlite);
  for (let [left, stalls] = [Infinity, 0]; stalls < 10;) {
    await bus.idle();
    const { length } = log.pending();
    if (length === 0) return;
    [left, stalls] = [length, length < left ? 0 : stalls + 1];
    await sleep(SECOND / 2);
  }
}

/** Counts the conversations whose closing message has not been sent. */
async function stillOpen({ timers, deliveries }: Store, site: string, receivers: string[]): Promise<number> {
  let count = 0;
  for await (const { receiver, subject } of timers.needingAttention(site)) {
    const { told, held, incident } =
      (await deliveries.get(site, deliveryKey(subject.id, destinationOf({ name: receiver, subject }))))
        ?.value ?? {};
    if (receivers.includes(receiver) && told?.isOpen && held && (subject.isDigest ?? incident?.ending))
      count++;
  }
  return count;
}

import { existsSync } from 'node:fs';
import type { Config } from '../../shared/config/schema.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { actionEvent, createEvent, stableId } from '../../shared/contracts/events.ts';
import type { Logger } from '../../shared/contracts/logger.ts';
import { openIncident } from '../../shared/incidents/machine.ts';
import { nextEpoch } from '../../shared/store/meta.ts';
import { openForReading, openForWriting, statePath, unusableState } from '../../shared/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/store/sqlite.ts';
import { sqliteWorkLog } from '../../shared/store/work.ts';
import { counted } from '../../shared/text/plain.ts';
import { timestamp } from '../../shared/text/time.ts';
import { startHost } from '../host/host.ts';
import { loadReceivers } from '../host/receivers.ts';
import type { Site } from '../site.ts';
import type { Retirement } from './retirement.ts';

export function retireEmbedded(
  config: Config,
  { site, stateDir }: Site,
  dryRun: boolean,
  logger: Logger,
): Retirement {
  if (!existsSync(statePath(stateDir))) {
    const notice = `there is no state in ${stateDir}, so no incident was closed`;
    return { site, finish: () => Promise.resolve(notice).then((text) => logger.info(text)) };
  }
  const file = dryRun ? openForReading(stateDir) : openForWriting(stateDir, site);
  const onBroken = (error: unknown): never => {
    throw unusableState(stateDir, error);
  };
  return {
    site,
    store: sqliteStore(file.sqlite),
    async finish(actions, states) {
      const receivers = await loadReceivers(config, !states.some(({ incidents }) => openIncident(incidents)));
      const { bus, classify } = startHost({
        site,
        config,
        file,
        receivers,
        logger,
        dryRun,
        onRecord: () => undefined,
        onBroken,
      });
      await bus.publish(actions.map((action) => actionEvent(site, action)));
      const epoch = nextEpoch(file.sqlite, Date.now());
      for (const [sequence, { database }] of states.entries()) {
        const head = { site, id: stableId(site, epoch, sequence), time: timestamp(Date.now()) };
        await classify(
          createEvent('database.removed', head, { order: { epoch, sequence }, database, as: 'unwatched' }),
        );
      }
      await bus.idle();
      await bus.stop();
      const unsent = sqliteWorkLog(file.sqlite).pending().length;
      file.close();
      if (unsent > 0)
        throw new UserError(`${counted(unsent, 'message')} could not be sent; run cleanup again to retry`);
    },
  };
}

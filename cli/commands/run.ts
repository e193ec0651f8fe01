import { Forwarder } from '../../forwarder/forwarder.ts';
import { siteEventPublisher } from '../../forwarder/publisher.ts';
import { sweep } from '../../shared/platform/bus/sweep.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { writersOf } from '../../shared/platform/config/schema.ts';
import { resolveUrl } from '../../shared/platform/secrets/resolve.ts';
import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { clearRetryDelay } from '../../shared/notify/status.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { nextEpoch, rememberNamespaces } from '../../shared/platform/store/meta.ts';
import { isStateFailure, unusableState } from '../../shared/platform/store/sqlite-file.ts';
import { prune } from '../../shared/platform/store/sqlite.ts';
import { HOUR, SECOND, timestamp } from '../../shared/core/text/time.ts';
import { serveButtons } from '../../runtime/buttons.ts';
import { recordCoverage } from '../../runtime/coverage.ts';
import { exportDatabaseMetrics } from '../../runtime/database-metrics.ts';
import { keepHeapSmall, optimizeCheaply } from '../../runtime/v8.ts';
import { startPinging } from '../../runtime/heartbeat.ts';
import { startHost } from '../../runtime/host.ts';
import { Monitoring, type Address } from '../../runtime/monitoring.ts';
import { loadReceivers } from '../../runtime/receivers.ts';
import { scheduleScrapes } from '../../runtime/scrapes.ts';
import { startUp } from '../../runtime/state.ts';
import type { CommonOptions } from '../options.ts';
import { recordAsText } from '../output/audit.ts';
import { painterFor } from '../output/colour.ts';
import { serviceLogger } from '../output/logger.ts';
import { locate } from '../site.ts';

interface RunOptions extends CommonOptions {
  stateDir?: string;
  listen?: Address;
  dryRun?: boolean;
}

export async function runCommand(options: RunOptions): Promise<number> {
  const { dryRun = false } = options;
  keepHeapSmall();
  optimizeCheaply();
  const logger = serviceLogger();
  const config = await loadConfig(options.config, logger);
  const client = new KubeClient(loadConnection(options), config.api);
  const receivers = await loadReceivers(config, dryRun);
  if (config.heartbeat.url && !dryRun) await resolveUrl(config.heartbeat.url);
  const { site, stateDir } = locate(config, options.stateDir, () => client.connection);
  const writers = dryRun ? [] : writersOf(config);

  // Until the work starts there is nothing to finish.
  let stop = (): void => process.exit(0);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop());
  const monitoring = new Monitoring();
  if (options.listen) await monitoring.listen(options.listen);
  const { scopes, file, giveUp } = await startUp(
    client,
    { site, stateDir },
    { options, config, logger, writers },
    dryRun,
  );
  let failure: Error | undefined;
  const onBroken = (error: unknown): void => {
    failure ??= unusableState(stateDir, error);
    stop();
  };
  let watching: Forwarder | undefined = undefined;
  const host = startHost({
    site,
    config,
    file,
    kube: client,
    resourceOf: (database) => watching?.resourceOf(database),
    receivers,
    logger,
    dryRun,
    onRecord: print,
    onOutcome: (consumer, outcome) => monitoring.count(consumer, outcome),
    onDelivery: (receiver, outcome) => monitoring.countDelivery(receiver, outcome),
    onBroken,
  });

  const namespaces = scopes.flatMap(({ namespace }) => namespace ?? []);
  rememberNamespaces(file.sqlite, namespaces);
  async function classified(classifying: Promise<void>): Promise<void> {
    await classifying.catch((error: unknown) => {
      // Without its state, pgwhy would seem healthy and notify nobody, so it stops.
      if (isStateFailure(error)) onBroken(error);
      throw error;
    });
    monitoring.count('classify', 'done');
  }
  const publisher = siteEventPublisher({
    site,
    namespaces,
    epoch: nextEpoch(file.sqlite, client.now()),
    now: () => client.now(),
    send: (event) => classified(host.classify(event)),
    handOver: (order, examination) => classified(host.classifyExamined(order, examination)),
  });
  const settings = {
    ...config,
    expectsConditions: writers.includes('conditions'),
    hasIncident: host.hasIncident,
  };
  const scrapes = scheduleScrapes(client, config, logger, monitoring);
  const forwarder = new Forwarder({
    client,
    scopes,
    settings,
    publisher,
    logger,
    honoursIgnore: true,
    scrapes,
  });
  watching = forwarder;
  stop = () => forwarder.stop();
  const isSynced = (): boolean => forwarder.isSynced();
  monitoring.watch({ isSynced, isReady: isSynced });
  monitoring.describe(host.store, site, [...receivers.keys()], () => forwarder.healths());
  monitoring.gauge('pgwhy_pending_events', 'Events that wait for a function.', () => host.bus.backlog());
  const stopPinging = startPinging(config, () => !dryRun && isSynced(), logger);
  const context = { site, config, namespaces, host, file, monitoring, logger, dryRun, isSynced, onBroken };
  const services = await Promise.all(
    [serveButtons, recordCoverage, exportDatabaseMetrics].map((start) => start(context)),
  );

  const tidy = async (): Promise<void> => {
    prune(file.sqlite, Date.now(), config.audit.retention);
    await sweep(host, site, { repeat: true, time: timestamp(Date.now()) });
  };
  for (const name of receivers.keys()) await clearRetryDelay(host.store, site, name).catch(onBroken);
  await tidy().catch(onBroken);
  const every = (period: number, job: () => Promise<void>): NodeJS.Timeout =>
    setInterval(() => void job().catch(onBroken), period);
  const timers = [every(HOUR, tidy), every(SECOND, host.fireTimers), every(3 * SECOND, host.followRebuilds)];
  if (!failure) {
    const where = namespaces.length > 0 ? namespaces.join(', ') : 'all namespaces';
    logger.info(
      `watching ${where} of ${site}; ${dryRun ? 'a dry run, which changes nothing' : `state is in ${stateDir}`}`,
    );
  }

  await forwarder.run();
  scrapes?.scraper.close();
  timers.forEach(clearInterval);
  stopPinging();
  for (const end of services) await end();
  await host.bus.stop();
  monitoring.close();
  file.close();
  if (failure) await giveUp(failure);
  client.close();
  return 0;
}

/** Prints the records of incidents, messages and rebuilds. Routine writes are printed only if they did not succeed. */
function print(record: AuditRecord): void {
  const isNews =
    /^(incident|message|receiver|duplicate|rebuild)\./.test(record.action) || record.outcome !== 'done';
  if (isNews) console.log(recordAsText(record, painterFor(process.stdout)));
}

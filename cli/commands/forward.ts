import { setTimeout as sleep } from 'node:timers/promises';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { Leadership, leaseOf } from '../../forwarder/leadership.ts';
import { siteEventPublisher } from '../../forwarder/publisher.ts';
import { Sender } from '../../forwarder/sender.ts';
import { conditionsHandler } from '../../functions/conditions/handler.ts';
import { remediateHandler } from '../../functions/remediate/handler.ts';
import { AwsError } from '../../shared/platform/aws/clients.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { resolveUrl } from '../../shared/platform/secrets/resolve.ts';
import { SITE_KEY } from '../../shared/platform/store/store.ts';
import { requireAccess } from '../../shared/platform/kube/access.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { fit } from '../../shared/core/snapshot/fit.ts';
import { exclusively } from '../../shared/platform/store/lease.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { SECOND } from '../../shared/core/text/time.ts';
import { findAgentQueue, hostedBy, serveQueue } from '../../runtime/agent.ts';
import { deploymentOf } from '../../runtime/aws.ts';
import { connect } from '../../runtime/connect.ts';
import { SentMetrics } from '../../runtime/database-metrics.ts';
import { keepHeapSmall, optimizeCheaply } from '../../runtime/v8.ts';
import { sendHeartbeats, startPinging } from '../../runtime/heartbeat.ts';
import { Monitoring, type Address } from '../../runtime/monitoring.ts';
import { scheduleScrapes } from '../../runtime/scrapes.ts';
import type { CommonOptions } from '../options.ts';
import { serviceLogger } from '../output/logger.ts';
import { awsSite } from '../aws-sites.ts';

export async function forwardCommand(options: CommonOptions & { listen?: Address }): Promise<number> {
  keepHeapSmall();
  optimizeCheaply();
  const logger = serviceLogger();
  const config = await loadConfig(options.config, logger);
  const site = awsSite(config, 'forward');
  const client = new KubeClient(loadConnection(options), config.api);
  if (config.heartbeat.url) await resolveUrl(config.heartbeat.url);
  const { bus, store } = deploymentOf(config);

  // Until the work starts there is nothing to finish.
  let stop = (): void => process.exit(0);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop());
  const monitoring = new Monitoring();
  if (options.listen) await monitoring.listen(options.listen);

  await retryTransient(() => bus.check());
  const writers = hostedBy(config, site);
  const queues = await Promise.all(
    writers.map(async (name) => ({
      name,
      queue: await retryTransient(() => findAgentQueue(config, site, name, logger)),
    })),
  );
  // A forwarder does not know what it watched before, so it must not fall back to a single namespace.
  const scopes = await connect(client, {
    options,
    config,
    logger,
    writers,
    isScopeFixed: true,
  });
  const lease = leaseOf(client, site);
  for (const verb of ['get', 'patch'] as const) await requireAccess(client, verb, lease);
  await requireAccess(client, 'create', { ...lease, name: undefined });

  let term: { forwarder: Forwarder; sender: Sender } | undefined;
  const isSynced = (): boolean => term?.forwarder.isSynced() ?? false;
  // A standby reports ready. Otherwise a rolling update would never stop the old leader.
  monitoring.watch({ isSynced, isReady: () => !term || isSynced() });
  monitoring.gauge('pgwhy_leader', '1 while this forwarder holds the Lease.', () =>
    Number(term !== undefined),
  );
  monitoring.gauge('pgwhy_unsent_events', 'Events held for the bus.', () => term?.sender.backlog ?? 0);
  const sent = config.metrics.perDatabase ? new SentMetrics(monitoring.registry, site) : undefined;

  async function lead(epoch: number, ended: AbortSignal): Promise<void> {
    const sender = new Sender({
      put: (batch) => bus.put(batch),
      logger,
      onOutcome: (outcome) => monitoring.count('forward', outcome),
    });
    const publisher = siteEventPublisher({
      site,
      epoch,
      namespaces: scopes.flatMap(({ namespace }) => namespace ?? []),
      now: () => client.now(),
      send(event, subject) {
        sender.add(event, subject);
        return Promise.resolve();
      },
    });
    const settings = { ...config, expectsConditions: config.conditions.enabled, fit };
    const scrapes = scheduleScrapes(client, config, logger, monitoring);
    const forwarder = new Forwarder({
      client,
      scopes,
      settings,
      publisher: sent?.watching(publisher) ?? publisher,
      logger,
      honoursIgnore: true,
      scrapes,
    });
    term = { forwarder, sender };
    ended.addEventListener('abort', () => forwarder.stop());

    const deps = { store, bus, kube: client, settings: config, logger, dryRun: false };
    const handlers = {
      conditions: conditionsHandler(deps, exclusively()),
      remediate: remediateHandler(deps, exclusively(store)),
    };
    await Promise.all([
      forwarder.run(),
      sendHeartbeats(forwarder, publisher, config.heartbeat.interval, ended),
      ...queues.map(({ name, queue }) => serveQueue(queue, handlers[name], ended)),
    ]);
    scrapes?.scraper.close();
    await sender.stop();
    sent?.clear();
    term = undefined;
  }

  const stopped = new AbortController();
  stop = () => stopped.abort();
  const stopPinging = startPinging(config, () => isSynced() && !term?.sender.isFailing, logger);
  const leadership = new Leadership(client.at('vital'), site, logger);
  const checking = setInterval(() => {
    if (!term || !config.sites[site]) return;
    store.sites.get(site, SITE_KEY).then(
      (stored) => leadership.noteEpoch(stored?.value.order.epoch ?? 0),
      (error: unknown) => logger.warn(messageOf(error)),
    );
  }, config.heartbeat.interval);
  await leadership.run(lead, stopped.signal);
  clearInterval(checking);
  stopPinging();
  monitoring.close();
  client.close();
  return 0;
}

const START_ATTEMPTS = 3;

/** Retries a transient AWS error a few times. After that the process exits and the kubelet restarts it. */
async function retryTransient<Result>(call: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof AwsError && error.isTransient) || attempt === START_ATTEMPTS) throw error;
      await sleep(attempt * SECOND);
    }
  }
}

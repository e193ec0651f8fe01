import { inspectLease } from '../../forwarder/leadership.ts';
import { deploymentOf } from '../../runtime/aws.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { createEvent, stableId } from '../../shared/core/model/events.ts';
import { SITE_KEY } from '../../shared/platform/store/store.ts';
import { instant, timestamp } from '../../shared/core/text/time.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import type { CommonOptions } from '../options.ts';
import { awsSite } from '../aws-sites.ts';
import type { Retirement, Unavailable } from './retirement.ts';

/** Throws while a forwarder is known to be running. */
export async function retireFromAws(
  config: Config,
  options: CommonOptions,
  client: KubeClient,
  dryRun: boolean,
): Promise<Retirement | Unavailable> {
  const site = awsSite(config, 'cleanup');
  if (options.namespace) throw new UserError('on AWS, cleanup retires the whole site; leave out -n');
  const { exists, holder, nextEpoch } = await inspectLease(client, site);
  if (holder && !dryRun)
    throw new UserError(`forwarder ${holder} still holds the Lease of ${site}; stop it first`);

  const { bus, store } = deploymentOf(config);
  const [reached, read] = await Promise.allSettled([bus.check(), store.sites.get(site, SITE_KEY)]);
  const stored = read.status === 'fulfilled' ? read.value?.value : undefined;
  // If the context's namespace is not the forwarder's, the Lease is not found, so check the heartbeats too.
  const isAlive =
    stored && !stored.retired && Date.now() - instant(stored.heardAt) < 2 * config.heartbeat.interval;
  if (!exists && isAlive && !dryRun)
    throw new UserError(`a forwarder of ${site} was heard from at ${stored.heardAt}; stop it first`);
  for (const result of [reached, read]) if (result.status === 'rejected') return { error: result.reason };

  const epoch = Math.max(nextEpoch, (stored?.order.epoch ?? 0) + 1);
  return {
    site,
    store,
    async finish(actions) {
      const head = { site, id: stableId(site, epoch), time: timestamp(client.now()) };
      await bus.publish([
        ...actions.map((action) => actionEvent(site, action)),
        createEvent('site.retired', head, { order: { epoch, sequence: 0 } }),
      ]);
      console.log(`${site}: retired`);
    },
  };
}

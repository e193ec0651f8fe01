import { inspectLease } from '../../forwarder/leadership.ts';
import type { Config } from '../../shared/config/schema.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { actionEvent, createEvent, stableId } from '../../shared/contracts/events.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { timestamp } from '../../shared/text/time.ts';
import { deploymentOf } from '../host/aws.ts';
import type { CommonOptions } from '../options.ts';
import { awsSite } from '../site.ts';
import type { Retirement } from './retirement.ts';

export async function retireFromAws(
  config: Config,
  options: CommonOptions,
  client: KubeClient,
  dryRun: boolean,
): Promise<Retirement> {
  const site = awsSite(config, 'cleanup');
  const { bus, store } = deploymentOf(config);
  await bus.check();
  const { holder, nextEpoch: epoch } = await inspectLease(client, site);
  if (holder && !dryRun)
    throw new UserError(`forwarder ${holder} still holds the Lease of ${site}; stop it first`);
  if (options.namespace) throw new UserError('on AWS, cleanup retires the whole site; leave out -n');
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

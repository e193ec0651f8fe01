import type { Config } from '../../shared/platform/config/schema.ts';
import { SITE_KEY } from '../../shared/platform/store/store.ts';
import { openIncident } from '../../shared/core/incidents/machine.ts';
import { wholeSeconds } from '../../shared/core/text/time.ts';
import { findAgentQueue, hostedBy } from '../../runtime/agent.ts';
import { deploymentOf } from '../../runtime/aws.ts';
import { plainLogger } from '../output/logger.ts';
import { check, type Check } from './check.ts';
import { checkDeliveries } from './receivers.ts';

class NotYet extends Error {}

export async function checkAws(config: Config, sites: string[]): Promise<Check[]> {
  const { bus, store } = deploymentOf(config);
  const found = await check('Event bus', () => bus.check().then(() => `${config.aws.name} exists`));
  if (found.status === 'failed') return [found];

  /** A stored heartbeat shows that the whole path works: the site's role, bus, rule, queue, function and table. */
  async function lastHeard(site: string): Promise<string> {
    const state = (await store.sites.get(site, SITE_KEY))?.value;
    if (!state || state.retired) throw new NotYet(state ? 'it is retired' : 'no heartbeat has arrived yet');
    const incident = openIncident(state.incidents);
    if (incident) throw new Error(`${incident.finding.summary} ${incident.finding.evidence[0]?.text ?? ''}`);
    const heard = `last heard at ${wholeSeconds(state.heardAt)}`;
    if (Date.now() - Date.parse(state.heardAt) > config.watchdog.silentAfter) throw new Error(heard);
    return heard;
  }

  const perSite = sites.flatMap((site) => [
    check(
      `Site ${site}`,
      () => lastHeard(site),
      (error) => (error instanceof NotYet ? 'warning' : 'failed'),
    ),
    ...hostedBy(config, site).map((name) =>
      check(`Queue of ${site} for ${name}`, () =>
        findAgentQueue(config, site, name, plainLogger()).then(() => 'exists'),
      ),
    ),
  ]);
  return [found, ...(await Promise.all(perSite)), ...(await checkDeliveries(config, store, sites))];
}

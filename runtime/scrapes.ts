import { ScrapeSchedule } from '../forwarder/scrapes.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { Scraper } from '../shared/platform/kube/scraper.ts';
import type { Monitoring } from './monitoring.ts';

/** For `run` and `forward`. Undefined if scraping is off. */
export function scheduleScrapes(
  client: KubeClient,
  { postgresMetrics, grace }: Config,
  logger: Logger,
  monitoring: Monitoring,
): ScrapeSchedule | undefined {
  const scraper = Scraper.for(client.connection, postgresMetrics);
  if (!scraper) return undefined;
  scraper.onOutcome = (outcome) => monitoring.countScrape(outcome);
  return new ScrapeSchedule(scraper, grace, () => client.now(), logger);
}

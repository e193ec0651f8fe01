// Whether the instances' metrics and status can be read from here, tried on real databases.
import { partsOf } from '../../forwarder/placement.ts';
import { readOnce } from '../../forwarder/read.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import type { Database } from '../../shared/core/diagnosis/database.ts';
import { databaseOf, operatorNamed } from '../../shared/core/operators/operators.ts';
import { survey } from '../../shared/core/scrapes/survey.ts';
import { targetOf, type ScrapeTarget, type Scraping } from '../../shared/core/scrapes/target.ts';
import { assemble } from '../../shared/core/snapshot/assemble.ts';
import { counted } from '../../shared/core/text/plain.ts';
import { timestamp } from '../../shared/core/text/time.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { requireAccess } from '../../shared/platform/kube/access.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import { Scraper } from '../../shared/platform/kube/scraper.ts';
import { PODS, type Scope } from '../../shared/platform/kube/sources.ts';
import { check, type Check } from './check.ts';

const NAME = 'PostgreSQL metrics';
const NAMESPACES_TRIED = 50;
const PROBLEMS_LISTED = 4;

export async function checkInstances(client: KubeClient, config: Config, scopes: Scope[]): Promise<Check> {
  const scraper = Scraper.for(client.connection, config.postgresMetrics);
  if (!scraper) return { name: NAME, status: 'ok', detail: 'not read, since postgresMetrics.source is off' };
  const how = scraper.via === 'direct' ? 'by pod IP' : 'through pods/proxy';

  async function probe(reader: Scraper): Promise<string> {
    for (const { namespace } of reader.via === 'proxy' ? scopes : [])
      await requireAccess(client, 'get', { resource: PODS, namespace, subresource: 'proxy' });
    const tried = await Promise.all(
      (await oneInEachNamespace(client, config, scopes)).map(async ({ database, scraping, target }) => {
        const { unread } = await survey({ ...target, replicas: [] }, scraping, reader.fetch, {
          kinds: ['metrics', 'status'],
        });
        return [...unread, ...target.faults].map(
          ({ source, reason }) => `${pathOf(database)}: ${source}: ${reason}`,
        );
      }),
    );
    const problems = tried.flat();
    if (problems.length > PROBLEMS_LISTED)
      problems.splice(PROBLEMS_LISTED, Infinity, `${problems.length - PROBLEMS_LISTED} more`);
    if (problems.length > 0) throw new Error(problems.join('; '));
    return tried.length > 0
      ? `read ${how}, from one database in each of ${counted(tried.length, 'namespace')}`
      : `to be read ${how}; no database serves yet to try that on`;
  }

  const result = await check(
    NAME,
    () => probe(scraper),
    () => 'warning',
  );
  scraper.close();
  const consequence = 'Without them, lag, slots, filling volumes and wraparound go unseen';
  return result.status === 'ok' ? result : { ...result, detail: `${how}: ${result.detail}. ${consequence}` };
}

interface Trial {
  database: Database;
  scraping: Scraping;
  target: ScrapeTarget;
}

/** Grants and network policies differ by namespace. */
async function oneInEachNamespace(client: KubeClient, config: Config, scopes: Scope[]): Promise<Trial[]> {
  const trials = new Map<string, Trial>();
  const observation = { observedAt: timestamp(client.now()), unread: {}, witnessed: {} };
  for (const scope of scopes) {
    const { catalog, failures } = await readOnce(client, config.operators, scope, {
      wants: ({ slot }) => slot === 'resource' || slot === 'pods',
    });
    const failure = failures.find(({ error }) => !hasStatus(error, 404));
    if (failure && catalog.databases().length === 0) throw failure.error;
    for (const [key] of catalog.databases()) {
      const { operator, namespace } = partsOf(key);
      const [{ scraping }, place] = [operatorNamed(operator), `${operator}/${namespace}`];
      const objects =
        trials.has(place) || trials.size >= NAMESPACES_TRIED ? undefined : catalog.objectsOf(key)?.objects;
      if (!objects || !scraping) continue;
      const database = databaseOf(assemble(objects, observation));
      const target = targetOf(database, scraping, config.postgresMetrics.thresholds);
      if (target.primary?.ip) trials.set(place, { database, scraping, target });
    }
  }
  return [...trials.values()];
}

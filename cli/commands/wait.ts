import pTimeout from 'p-timeout';
import { Forwarder, type SnapshotPublisher } from '../../forwarder/forwarder.ts';
import { withinRights } from '../../forwarder/preflight.ts';
import { ScrapeSchedule } from '../../forwarder/scrapes.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { Scraper } from '../../shared/platform/kube/scraper.ts';
import { DAY, formatDuration, SECOND } from '../../shared/core/text/time.ts';
import { didYouMean } from '../candidates.ts';
import { knownDatabases } from '../live.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { withKubectlFlags } from '../output/commands.ts';
import { plainLogger } from '../output/logger.ts';
import { clusterAsText } from '../output/text.ts';
import { reportOf, type ClusterReport } from '../report.ts';

interface WaitOptions extends CommonOptions {
  for: 'available' | 'healthy';
  timeout: number;
}

const EXIT = { reached: 0, failed: 1, timedOut: 3 };
/** Even with a shorter `--timeout`, the database is checked once if the API server answers within this time. */
const FIRST_CHECK_TIMEOUT = 10 * SECOND;
/** For the names of other databases, once the time is already up. */
const LOOK_AROUND = 2 * SECOND;
/** Someone is waiting, and it is one database. */
const SCRAPE_INTERVAL = 5 * SECOND;

export async function waitCommand(options: WaitOptions, name: string): Promise<number> {
  if (options.allNamespaces) throw new UserError('wait needs one namespace; pass -n');
  if (options.timeout > 21 * DAY) throw new UserError('--timeout is longer than 21 days');
  const startedAt = Date.now();
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options));
  const scope = { namespace: options.namespace ?? client.connection.namespace, name };
  const operators = await withinRights(client, config.operators, scope);

  const { code, last } = await follow(
    client,
    scope,
    { ...config, operators },
    options.for,
    startedAt + options.timeout,
  );
  const meant = last
    ? ''
    : didYouMean(
        scope,
        await pTimeout(knownDatabases(client, operators, scope.namespace), {
          milliseconds: LOOK_AROUND,
          fallback: () => [],
        }),
      );
  client.close();
  if (last) console.log(clusterAsText(withKubectlFlags(options, last), painterFor(process.stdout)));
  if (code === EXIT.timedOut) {
    console.error(
      `pgwhy: timed out after ${formatDuration(options.timeout)}: ${scope.namespace}/${name} ${last ? `is not ${options.for}` : 'does not exist'}${meant}`,
    );
  }
  return code;
}

function verdictOn({ health, conditions }: ClusterReport, goal: WaitOptions['for']): number | undefined {
  const holds = (type: string): boolean =>
    conditions.some((condition) => condition.type.endsWith(type) && condition.status === 'True');
  if (goal === 'healthy' ? health === 'Healthy' : holds('Available')) return EXIT.reached;
  return health === 'Blocked' || holds('Unrecoverable') ? EXIT.failed : undefined;
}

/** Diagnoses by itself, so it works whether or not a pgwhy is running. */
async function follow(
  client: KubeClient,
  scope: { namespace: string; name: string },
  config: Config,
  goal: WaitOptions['for'],
  deadline: number,
): Promise<{ code: number; last?: ClusterReport }> {
  const logger = plainLogger();
  let code: number | undefined;
  let last: ClusterReport | undefined;
  let timer = setTimeout(() => forwarder.stop(), Math.max(deadline - Date.now(), FIRST_CHECK_TIMEOUT));
  const onChecked = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => forwarder.stop(), deadline - Date.now());
  };

  const publisher: SnapshotPublisher = {
    observed({ snapshot, diagnosis }) {
      if (code !== undefined) return Promise.resolve();
      const report = reportOf(snapshot, diagnosis);
      code = verdictOn(report, goal);
      if (code === undefined && report.summary !== last?.summary) logger.info(`waiting: ${report.summary}`);
      last = report;
      if (code === undefined) onChecked();
      else forwarder.stop();
      return Promise.resolve();
    },
    removed() {
      if (code === undefined) last = undefined;
      onChecked();
      return Promise.resolve();
    },
    inventory(uids) {
      if (uids.length === 0) onChecked();
      return Promise.resolve();
    },
  };
  const settings = { ...config, expectsConditions: false };
  const interval = Math.min(config.postgresMetrics.interval, SCRAPE_INTERVAL);
  const scraper = Scraper.for(client.connection, { ...config.postgresMetrics, interval });
  const forwarder = new Forwarder({
    client,
    scopes: [scope],
    settings,
    publisher,
    logger,
    honoursIgnore: false,
    scrapes: scraper && new ScrapeSchedule(scraper, config.grace, () => client.now(), logger, true),
  });
  await forwarder.run();
  scraper?.close();
  clearTimeout(timer);
  return { code: code ?? EXIT.timedOut, last };
}

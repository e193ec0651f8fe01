// The API server as a source of snapshots.
import { readOperatorLog } from '../forwarder/operator-log.ts';
import { readOnce, unreadIn, type Reading } from '../forwarder/read.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { KINDS } from '../shared/core/model/kinds.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import { KubeClient } from '../shared/platform/kube/client.ts';
import { ApiError, hasStatus } from '../shared/platform/kube/errors.ts';
import { loadConnection } from '../shared/platform/kube/kubeconfig.ts';
import { liveLogs } from '../shared/platform/kube/logs.ts';
import { Scraper } from '../shared/platform/kube/scraper.ts';
import { isClusterWide } from '../shared/platform/kube/sources.ts';
import { enabledIn, operatorNamed, type OperatorSettings } from '../shared/core/operators/operators.ts';
import { assemble } from '../shared/core/snapshot/assemble.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { timestamp } from '../shared/core/text/time.ts';
import type { Named } from './candidates.ts';
import type { CommonOptions } from './options.ts';
import type { SnapshotSource } from './report.ts';

export async function liveSource(
  options: CommonOptions,
  name: string | undefined,
  { operators: settings, postgresMetrics }: Config,
): Promise<SnapshotSource> {
  const client = new KubeClient(loadConnection(options));
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? client.connection.namespace);
  const problems: string[] = [];
  const listener = { rejected: (error: Error) => void problems.push(error.message) };
  if ((options.contexts?.length ?? 0) > 1) await requireAnswer(client);
  const reading = await readOnce(
    client,
    settings,
    { namespace, name, selector: options.selector },
    { listener },
  );
  const { catalog, failures } = reading;
  requireDatabasesListed(reading, settings, client.connection.context);

  const observedAt = timestamp(client.now());
  // For a whole fleet, the logs of every ready pod would be too many.
  const isThorough = name !== undefined;
  const snapshots = catalog.databases().flatMap(([key]) => {
    const found = catalog.objectsOf(key);
    const unread = found && { ...unreadIn(reading, found.objects.operator), ...found.unread };
    return found && unread
      ? [assemble(found.objects, { observedAt, unread, witnessed: {}, isThorough, isSingleLook: true })]
      : [];
  });
  const worthSaying = failures.filter(
    ({ source, error }) => !hasStatus(error, 404) && !(isClusterWide(source.slot) && hasStatus(error, 403)),
  );
  return {
    observedAt,
    snapshots,
    where: namespace ? `in namespace ${namespace}` : 'in any namespace',
    problems: [...worthSaying.map(({ error }) => messageOf(error)), ...problems],
    unjudged: catalog.databases().length - snapshots.length,
    isSelected: true,
    known: () => knownDatabases(client, settings, namespace),
    reader: {
      logs: liveLogs(client),
      operatorLog: (snapshot) => readOperatorLog(client, snapshot),
      instances: Scraper.for(client.connection, postgresMetrics),
    },
  };
}

/** A search of all namespaces may take a minute, and the other contexts should not wait that long for a silent one. */
async function requireAnswer(client: KubeClient): Promise<void> {
  await client.tryList({ resource: KINDS.namespaces }).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
  });
}

/** In every namespace if the user may look there. It serves only to word an error, so a failure gives none. */
export async function knownDatabases(
  client: KubeClient,
  settings: OperatorSettings,
  namespace: string | undefined,
): Promise<Named[]> {
  const found: Named[] = [];
  const list = (operator: string, within?: string): Promise<unknown> =>
    client.list({ resource: operatorNamed(operator).resource, namespace: within }, ({ metadata }) =>
      found.push({ namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' }),
    );
  await Promise.allSettled(
    enabledIn(settings).map((operator) =>
      list(operator).catch((error: unknown) =>
        hasStatus(error, 403) ? list(operator, namespace) : undefined,
      ),
    ),
  );
  return found;
}

/** Tolerates a 403 for one operator if another's databases were found. An empty result must not hide a failed list. */
function requireDatabasesListed(
  { catalog, failures }: Reading,
  settings: OperatorSettings,
  context: string,
): void {
  const errors = failures.flatMap(({ source, error }) => (source.slot === 'resource' ? [error] : []));
  const hasFound = catalog.databases().length > 0;
  for (const error of errors) if (!hasStatus(error, 404) && !(hasFound && hasStatus(error, 403))) throw error;
  const titles = enabledIn(settings).map((operator) => operatorNamed(operator).title);
  if (errors.length === titles.length)
    throw new UserError(`no operator is installed in context ${context}: looked for ${titles.join(' and ')}`);
}

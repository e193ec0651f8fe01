import { loadConfig } from '../../shared/config/load.ts';
import type { Action } from '../../shared/contracts/audit.ts';
import { pathOf, type DatabaseRef } from '../../shared/contracts/diagnosis.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import type { DatabaseState } from '../../shared/contracts/state.ts';
import { openIncident } from '../../shared/incidents/machine.ts';
import { orNotInstalled } from '../../shared/kube/access.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { reconcileConditions } from '../../shared/kube/conditions.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { loadConnection } from '../../shared/kube/kubeconfig.ts';
import type { Scope } from '../../shared/kube/sources.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { messageOf } from '../../shared/text/plain.ts';
import { timestamp } from '../../shared/text/time.ts';
import { removeAnnotations } from '../cleanup/annotations.ts';
import { retireEmbedded } from '../cleanup/embedded.ts';
import type { Retirement } from '../cleanup/retirement.ts';
import type { CommonOptions } from '../options.ts';
import { plainLogger } from '../output/logger.ts';
import { findScopes, isOnAws, locate } from '../site.ts';

interface CleanupOptions extends CommonOptions {
  stateDir?: string;
  dryRun?: boolean;
}

export async function cleanupCommand(options: CleanupOptions): Promise<number> {
  const { dryRun = false } = options;
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options), config.api);
  const logger = plainLogger();
  // This comes first: a running pgwhy would put the conditions back.
  const retirement = isOnAws(config, options)
    ? await (await import('../cleanup/aws.ts')).retireFromAws(config, options, client, dryRun)
    : retireEmbedded(
        config,
        locate(config, options.stateDir, () => client.connection),
        dryRun,
        logger,
      );

  const databases = new Map<string, DatabaseRef>();
  const check = async (scope: Scope): Promise<void> => {
    for (const database of await listDatabases(client, scope)) databases.set(database.uid, database);
  };
  const scopes = await findScopes(options, config, { home: client.connection.namespace, check, logger });
  const states = await watchedIn(retirement, scopes);

  const actions = [];
  const remediates = config.remediation.mode !== 'suggest';
  for (const scope of scopes)
    actions.push(...(await removeAnnotations(client, scope, { dryRun, remediates })));
  for (const database of databases.values()) actions.push(...(await withdraw(client, database, dryRun)));
  if (!dryRun) await retirement.finish(actions, states);
  client.close();

  const closed = states.flatMap(({ database, incidents }) => {
    const incident = openIncident(incidents);
    return incident
      ? [
          `${pathOf(database)}: ${dryRun ? 'would close' : 'closed'} incident ${incident.id} as no longer watched`,
        ]
      : [];
  });
  for (const line of closed) console.log(line);
  const failed = actions.find(({ outcome }) => outcome === 'failed');
  if (failed) throw new UserError(failed.reason);
  if (actions.length + closed.length === 0) console.log('Nothing to clean up.');
  return 0;
}

/** Those that can hold conditions. */
async function listDatabases(client: KubeClient, { namespace }: Scope): Promise<DatabaseRef[]> {
  const found: DatabaseRef[] = [];
  try {
    await client.list({ resource: adapters.cnpg.resource, namespace }, ({ metadata = {} }) => {
      found.push({
        operator: 'cnpg',
        namespace: metadata.namespace ?? '',
        name: metadata.name ?? '',
        uid: metadata.uid ?? '',
      });
    });
  } catch (thrown) {
    const error = await orNotInstalled(client, { resource: adapters.cnpg.resource }, thrown);
    // The operator may have been uninstalled first.
    if (!hasStatus(error, 404)) throw error;
  }
  return found;
}

async function watchedIn({ store, site }: Retirement, scopes: Scope[]): Promise<DatabaseState[]> {
  const states = [];
  for await (const state of store?.databases.all(site) ?? []) {
    const { namespace } = state.database;
    if (!state.removed && scopes.some((scope) => (scope.namespace ?? namespace) === namespace))
      states.push(state);
  }
  return states;
}

/** One database that refuses does not keep the others from being cleaned. */
async function withdraw(client: KubeClient, database: DatabaseRef, dryRun: boolean): Promise<Action[]> {
  const action = { database, actor: 'cleanup', action: 'conditions.write' };
  try {
    const written = await reconcileConditions(
      client,
      database,
      { conditions: [], at: timestamp(client.now()) },
      dryRun,
    );
    if (!written?.removed.length) return [];
    console.log(
      `${pathOf(database)}: ${dryRun ? 'would remove' : 'removed'} conditions ${written.removed.join(', ')}`,
    );
    return [{ ...action, outcome: 'done', reason: `${written.removed.join(', ')} removed` }];
  } catch (error) {
    return [{ ...action, outcome: 'failed', reason: messageOf(error) }];
  }
}

import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Action } from '../../shared/core/model/audit.ts';
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { openIncident } from '../../shared/core/incidents/machine.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import type { Scope } from '../../shared/platform/kube/sources.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { removeAnnotations } from '../../runtime/annotations.ts';
import { listDatabases, removeConditions } from '../cleanup/conditions.ts';
import { retireEmbedded } from '../cleanup/embedded.ts';
import type { Retirement, Unavailable } from '../cleanup/retirement.ts';
import { findScopes, namedScopes } from '../../runtime/scopes.ts';
import type { CommonOptions } from '../options.ts';
import { plainLogger } from '../output/logger.ts';
import { locate } from '../site.ts';
import { isOnAws } from '../aws-sites.ts';

interface CleanupOptions extends CommonOptions {
  stateDir?: string;
  dryRun?: boolean;
}

const PROBLEMS_SHOWN = 3;

/** Cleans the Kubernetes objects first, since that needs no state. Failures are collected and thrown at the end. */
export async function cleanupCommand(options: CleanupOptions): Promise<number> {
  const { dryRun = false } = options;
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options), config.api);
  const logger = plainLogger();
  const onAws = isOnAws(config, options);
  // This comes first: a running pgwhy would put the conditions back.
  const retirement = onAws
    ? await (await import('../cleanup/aws.ts')).retireFromAws(config, options, client, dryRun)
    : retireEmbedded(
        config,
        locate(config, options.stateDir, () => client.connection),
        dryRun,
        logger,
      );

  const problems = new Set<string>();
  const databases = new Map<string, DatabaseRef>();
  const check = async (scope: Scope): Promise<void> => {
    for (const database of await listDatabases(client, scope)) databases.set(database.uid, database);
  };
  const scopes = await findScopes(options, config, {
    home: client.connection.namespace,
    check,
    logger,
  }).catch((error: unknown) => void problems.add(messageOf(error)));

  const actions = [];
  const remediates = config.remediation.mode !== 'suggest';
  for (const scope of scopes ?? namedScopes(options, config))
    actions.push(...(await removeAnnotations(client, scope, { dryRun, remediates })));
  for (const database of databases.values())
    actions.push(...(await removeConditions(client, database, dryRun)));
  for (const { outcome, reason } of actions) if (outcome === 'failed') problems.add(reason);

  const left = [...problems].slice(0, PROBLEMS_SHOWN);
  if (problems.size > PROBLEMS_SHOWN) left.push(`and ${problems.size - PROBLEMS_SHOWN} more`);
  const closed = await closeIncidents(retirement, scopes, actions, dryRun).catch((error: unknown) => {
    const undone = onAws ? 'close incidents or retire the site' : 'close incidents';
    left.push(`could not ${undone}: ${messageOf(error)}`);
    return [];
  });
  client.close();

  for (const line of closed) console.log(line);
  if (left.length > 0) throw new UserError(left.join('; '));
  if (actions.length + closed.length === 0) console.log('Nothing to clean up.');
  return 0;
}

/** Returns one line of output per incident. Without `scopes` the databases are unknown, so it closes none. */
async function closeIncidents(
  retirement: Retirement | Unavailable,
  scopes: Scope[] | undefined,
  actions: Action[],
  dryRun: boolean,
): Promise<string[]> {
  if ('error' in retirement) throw retirement.error;
  if (!scopes) throw new UserError('the databases could not be listed');
  const states = await watchedIn(retirement, scopes);
  if (!dryRun) await retirement.finish(actions, states);
  return states.flatMap(({ database, incidents }) => {
    const incident = openIncident(incidents);
    return incident
      ? `${pathOf(database)}: ${dryRun ? 'would close' : 'closed'} incident ${incident.id} as no longer watched`
      : [];
  });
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

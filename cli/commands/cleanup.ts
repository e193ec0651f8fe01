import { existsSync } from 'node:fs';
import { loadConfig } from '../../shared/config/load.ts';
import type { Action } from '../../shared/contracts/audit.ts';
import { pathOf, type DatabaseRef } from '../../shared/contracts/diagnosis.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { actionEvent, createEvent, stableId } from '../../shared/contracts/events.ts';
import type { DatabaseState } from '../../shared/contracts/state.ts';
import { openIncident } from '../../shared/incidents/machine.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { reconcileConditions } from '../../shared/kube/conditions.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { loadConnection } from '../../shared/kube/kubeconfig.ts';
import type { Scope } from '../../shared/kube/sources.ts';
import { adapters } from '../../shared/operators/registry.ts';
import {
  openForReading,
  openForWriting,
  statePath,
  unusableState,
  type StateFile,
} from '../../shared/store/sqlite-file.ts';
import { nextEpoch } from '../../shared/store/meta.ts';
import { sqliteStore } from '../../shared/store/sqlite.ts';
import { sqliteWorkLog } from '../../shared/store/work.ts';
import { counted, messageOf } from '../../shared/text/plain.ts';
import { timestamp } from '../../shared/text/time.ts';
import { startHost, type Host } from '../host/host.ts';
import { loadReceivers } from '../host/receivers.ts';
import type { CommonOptions } from '../options.ts';
import { plainLogger } from '../output/logger.ts';
import { locate, findScopes } from '../site.ts';

interface CleanupOptions extends CommonOptions {
  stateDir?: string;
  dryRun?: boolean;
}

export async function cleanupCommand(options: CleanupOptions): Promise<number> {
  const { dryRun = false } = options;
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options));
  const { site, stateDir } = locate(config, options.stateDir, () => client.connection);
  const logger = plainLogger();

  // Opening the state first takes its lock: a running pgwhy would put the conditions back.
  const hasState = existsSync(statePath(stateDir));
  const file = !hasState ? undefined : dryRun ? openForReading(stateDir) : openForWriting(stateDir, site);
  const databases = new Map<string, DatabaseRef>();
  const check = async (scope: Scope): Promise<void> => {
    for (const database of await listDatabases(client, scope)) databases.set(database.uid, database);
  };
  const scopes = await findScopes(options, config, { home: client.connection.namespace, check, logger });
  const states = file ? await watchedIn(file, site, scopes) : [];
  const hasIncidents = states.some(({ incidents }) => openIncident(incidents));

  const onBroken = (error: unknown): never => {
    throw unusableState(stateDir, error);
  };
  const receivers = await loadReceivers(config, dryRun || !hasIncidents);
  const host =
    file && !dryRun
      ? startHost({ site, config, file, receivers, logger, dryRun, onRecord: () => undefined, onBroken })
      : undefined;

  const actions = [];
  for (const database of databases.values()) actions.push(...(await withdraw(client, database, dryRun)));
  await host?.bus.publish(actions.map((action) => actionEvent(site, action)));
  if (file) await retire(states, { host, site, epoch: host ? nextEpoch(file.sqlite, client.now()) : 0 });
  else logger.info(`no state in ${stateDir}, so no incident was closed`);

  await host?.bus.idle();
  await host?.bus.stop();
  const unsent = file && host ? sqliteWorkLog(file.sqlite).pending().length : 0;
  file?.close();
  client.close();

  const failed = actions.find(({ outcome }) => outcome === 'failed');
  if (failed) throw new UserError(failed.reason);
  if (unsent > 0)
    throw new UserError(`${counted(unsent, 'message')} could not be sent; run cleanup again to retry`);
  if (actions.length === 0 && !hasIncidents) console.log('Nothing to clean up.');
  return 0;
}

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
  } catch (error) {
    // The operator may have been uninstalled first.
    if (!hasStatus(error, 404)) throw error;
  }
  return found;
}

async function watchedIn(file: StateFile, site: string, scopes: Scope[]): Promise<DatabaseState[]> {
  const states = [];
  for await (const state of sqliteStore(file.sqlite).databases.all(site)) {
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

/** With no host, this is a dry run. */
async function retire(
  states: DatabaseState[],
  { host, site, epoch }: { host?: Host; site: string; epoch: number },
): Promise<void> {
  for (const [sequence, { database, incidents }] of states.entries()) {
    const head = { site, id: stableId(site, epoch, sequence), time: timestamp(Date.now()) };
    await host?.classify(
      createEvent('database.removed', head, { order: { epoch, sequence }, database, as: 'unwatched' }),
    );
    const incident = openIncident(incidents);
    if (incident)
      console.log(
        `${pathOf(database)}: ${host ? 'closed' : 'would close'} incident ${incident.id} as no longer watched`,
      );
  }
}

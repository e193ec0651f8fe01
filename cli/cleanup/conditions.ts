import type { Action } from '../../shared/core/model/audit.ts';
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { OPERATORS } from '../../shared/core/operators/operators.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { timestamp } from '../../shared/core/text/time.ts';
import { orNotInstalled } from '../../shared/platform/kube/access.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import { reconcileConditions } from '../../shared/platform/kube/conditions.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import type { Scope } from '../../shared/platform/kube/sources.ts';

/** The databases whose resources can hold conditions. */
export async function listDatabases(client: KubeClient, { namespace }: Scope): Promise<DatabaseRef[]> {
  const found: DatabaseRef[] = [];
  for (const { name: operator, resource } of OPERATORS.filter(({ holdsConditions }) => holdsConditions)) {
    try {
      await client.list({ resource, namespace }, ({ metadata = {} }) => {
        found.push({
          operator,
          namespace: metadata.namespace ?? '',
          name: metadata.name ?? '',
          uid: metadata.uid ?? '',
        });
      });
    } catch (thrown) {
      const error = await orNotInstalled(client, { resource }, thrown);
      // The operator may have been uninstalled first.
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return found;
}

/** Returns a failure as an action, so that the other databases are still cleaned. */
export async function removeConditions(
  client: KubeClient,
  database: DatabaseRef,
  dryRun: boolean,
): Promise<Action[]> {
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

// One look at the API server, without watching.
import type { OperatorName, Part, Unread } from '../shared/contracts/snapshot.ts';
import type { KubeClient } from '../shared/kube/client.ts';
import { sourcesFor, type Scope, type Source } from '../shared/kube/sources.ts';
import { messageOf } from '../shared/text/plain.ts';
import { Catalog, type CatalogListener } from './catalog.ts';

export interface Reading {
  catalog: Catalog;
  unread: Unread;
}

/** Fails only if the databases themselves cannot be listed. Any other part that fails is marked unread. */
export async function readOnce(
  client: KubeClient,
  operator: OperatorName,
  scope: Scope,
  { skip = [], listener }: { skip?: Part[]; listener?: Partial<CatalogListener> } = {},
): Promise<Reading> {
  const catalog = new Catalog(operator, listener);
  const unread: Unread = {};
  const sources = sourcesFor(operator, scope).filter(({ slot }) => !skip.includes(slot as Part));

  async function read({ slot, target }: Source): Promise<void> {
    try {
      await client.list(target, (object) => catalog.put(slot, object));
    } catch (error) {
      if (slot === 'resource') throw error;
      unread[slot] = messageOf(error);
    }
  }

  // Quotas before pods, so that a pod admitted in between is not charged for its own usage. Events need their objects.
  for (const round of [['resource', 'quotas'], ['claims', 'jobs', 'pods'], ['events']]) {
    await Promise.all(sources.filter(({ slot }) => round.includes(slot)).map(read));
    if (catalog.databases().length === 0) break;
  }
  return { catalog, unread };
}

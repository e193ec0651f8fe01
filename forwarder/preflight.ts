import type { OperatorName } from '../shared/contracts/snapshot.ts';
import type { KubeClient, Target } from '../shared/kube/client.ts';
import { hasStatus } from '../shared/kube/errors.ts';
import { isEssential, sourcesFor, type Scope } from '../shared/kube/sources.ts';

/** Tries each list and watch that the forwarder cannot do without, and throws the first refusal. */
export async function requireReadAccess(
  client: KubeClient,
  operator: OperatorName,
  scope: Scope,
): Promise<void> {
  for (const { target } of sourcesFor(operator, scope).filter(({ slot }) => isEssential(slot))) {
    try {
      await tryListAndWatch(client, target);
    } catch (error) {
      // The CRD may be installed later. RBAC is checked before that shows.
      if (!hasStatus(error, 404, 410)) throw error;
    }
  }
}

async function tryListAndWatch(client: KubeClient, target: Target): Promise<void> {
  const version = await client.list(
    { ...target, query: { fieldSelector: 'metadata.name=pgwhy-preflight' } },
    () => undefined,
  );
  const opened = new AbortController();
  try {
    await client.watch(
      target,
      version,
      { open: () => opened.abort(), event: () => undefined },
      opened.signal,
    );
  } catch (error) {
    if (!opened.signal.aborted) throw error;
  }
}

// The API server as a source of snapshots.
import { readLog } from '../forwarder/logs.ts';
import { readOnce } from '../forwarder/read.ts';
import { UserError } from '../shared/contracts/errors.ts';
import { KubeClient } from '../shared/kube/client.ts';
import { hasStatus } from '../shared/kube/errors.ts';
import { loadConnection } from '../shared/kube/kubeconfig.ts';
import { assemble } from '../shared/snapshot/assemble.ts';
import { timestamp } from '../shared/text/time.ts';
import type { SnapshotSource } from './examine.ts';
import type { CommonOptions } from './options.ts';

export async function liveSource(options: CommonOptions, name: string | undefined): Promise<SnapshotSource> {
  const client = new KubeClient(loadConnection(options));
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? client.connection.namespace);
  const problems: string[] = [];
  const listener = { rejected: (error: Error) => void problems.push(error.message) };

  const { catalog, unread } = await readOnce(client, 'cnpg', { namespace, name }, { listener }).catch(
    (error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      throw new UserError(
        `CloudNativePG is not installed in context ${client.connection.context}: it has no ${error.access.resource}`,
      );
    },
  );
  const observedAt = timestamp(client.now());
  const snapshots = catalog.databases().flatMap(([key]) => {
    const found = catalog.picture(key);
    return found
      ? [assemble(found.picture, { observedAt, unread: { ...unread, ...found.unread }, witnessed: {} })]
      : [];
  });
  return {
    observedAt,
    snapshots,
    where: namespace ? `in namespace ${namespace}` : 'in any namespace',
    problems: [...Object.values(unread), ...problems],
    unjudged: catalog.databases().length - snapshots.length,
    readLog: (inNamespace, request) => readLog(client, inNamespace, request),
  };
}

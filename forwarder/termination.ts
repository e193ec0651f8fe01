// Whether a database's namespace is being deleted, which takes its pods away before its resource.
import { KINDS } from '../shared/core/model/kinds.ts';
import { COMPONENT } from '../shared/core/model/kube-events.ts';
import type { RawObject } from '../shared/core/model/objects.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { EVENTS } from '../shared/platform/kube/sources.ts';

/** Uses the first method that RBAC allows. Returns false if it cannot tell, so that no failure is hidden. */
export async function isTerminating(
  client: KubeClient,
  name: string,
  may: { list: boolean; write: boolean },
): Promise<boolean> {
  const ways = [...(may.list ? [byList] : []), byWatch, ...(may.write ? [byDryRun] : [])];
  for (const ask of ways) {
    try {
      return await ask(client.about({ namespace: name }), name);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) break;
    }
  }
  return false;
}

function isDeleted({ metadata }: RawObject): boolean {
  return Boolean((metadata as { deletionTimestamp?: string } | undefined)?.deletionTimestamp);
}

async function byList(client: KubeClient, name: string): Promise<boolean> {
  const found: RawObject[] = [];
  const query = { fieldSelector: `metadata.name=${name}` };
  await client.list({ resource: KINDS.namespaces, query }, (namespace) => found.push(namespace));
  return found.some(isDeleted);
}

/** A Role cannot grant a list of Namespaces, but its `watch` covers its own Namespace when that is named in the path. */
async function byWatch(client: KubeClient, name: string): Promise<boolean> {
  return isDeleted(await client.getByWatch({ resource: KINDS.namespaces, name }));
}

/** Admission rejects any new object in a terminating namespace, with a message that says so. */
async function byDryRun(client: KubeClient, namespace: string): Promise<boolean> {
  const event = { metadata: { generateName: `${COMPONENT}-` }, involvedObject: { namespace } };
  try {
    await client.create({ resource: EVENTS, namespace, query: { dryRun: 'All' } }, event);
    return false;
  } catch (error) {
    return hasStatus(error, 403) && error.message.includes('because it is being terminated');
  }
}

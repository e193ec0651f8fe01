import { accessOf, type Target } from './call.ts';
import type { KubeClient } from './client.ts';
import { ApiError, hasStatus, type Access } from './errors.ts';

interface Discovery {
  resources?: { name: string }[];
}

const REVIEWS = { group: 'authorization.k8s.io', version: 'v1', plural: 'selfsubjectaccessreviews' };

/** Asks the API server, so that a missing permission shows at the start and not at the first incident. */
export async function requireAccess(client: KubeClient, verb: Access['verb'], target: Target): Promise<void> {
  const { resource, namespace, name, subresource } = target;
  const review = await client.create<{ status?: { allowed?: boolean } }>(
    { resource: REVIEWS },
    {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: {
        resourceAttributes: {
          verb,
          group: resource.group,
          resource: resource.plural,
          subresource,
          namespace,
          name,
        },
      },
    },
  );
  if (!review.status?.allowed) throw new ApiError(403, accessOf({ verb, target }), '');
}

/** RBAC is checked first, so a kind that is not installed can give 403. Discovery, open to all, tells the two apart. */
export async function orNotInstalled(client: KubeClient, target: Target, error: unknown): Promise<unknown> {
  if (!hasStatus(error, 403) || !target.resource.group.includes('.')) return error;
  const missing = await client.get({ resource: { ...target.resource, plural: '' } }).then(
    (group) => (group as Discovery).resources?.every(({ name }) => name !== target.resource.plural) ?? false,
    (second: unknown) => hasStatus(second, 404),
  );
  return missing ? new ApiError(404, error.access, 'it is not installed') : error;
}

/** The caller's name as the API server knows it. Before Kubernetes 1.28 it cannot be asked. */
export async function whoAmI(client: KubeClient): Promise<string> {
  const resource = { group: 'authentication.k8s.io', version: 'v1', plural: 'selfsubjectreviews' };
  const review = await client
    .create<{ status?: { userInfo?: { username?: string } } }>(
      { resource },
      { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
    )
    .catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
    });
  return review?.status?.userInfo?.username ?? `the user of context ${client.connection.context}`;
}

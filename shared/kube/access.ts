import { accessOf, type KubeClient, type Target } from './client.ts';
import { ApiError, type Access } from './errors.ts';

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

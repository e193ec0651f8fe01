import { leaseOf } from '../../forwarder/leadership.ts';
import type { Config } from '../../shared/config/schema.ts';
import { requireAccess } from '../../shared/kube/access.ts';
import type { KubeClient, Target } from '../../shared/kube/client.ts';
import { hasStatus, type Access } from '../../shared/kube/errors.ts';
import { EVENTS, isEssential, PODS, sourcesFor, type Scope } from '../../shared/kube/sources.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { messageOf } from '../../shared/text/plain.ts';
import { check, type Check } from './check.ts';

type Need = [Access['verb'], Target];

export interface Duties {
  scopes: Scope[];
  writes: boolean;
  /** The site whose Lease a forwarder takes. */
  forwards?: string;
}

export async function checkKubernetes(
  client: KubeClient,
  { conditions }: Config,
  { scopes, writes, forwards }: Duties,
): Promise<Check[]> {
  const { resource } = adapters.cnpg;
  const reachable = await check('API server', async () => {
    // Any answer but 401 shows that the server is there and knows us.
    await requireAccess(client, 'list', { resource }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    return `${client.connection.server} accepts the credentials of ${client.connection.context}`;
  });
  if (reachable.status === 'failed') return [reachable];

  const watching = (essential: boolean): Need[] =>
    scopes
      .flatMap((scope) => sourcesFor('cnpg', scope))
      .filter(({ slot }) => isEssential(slot) === essential)
      .flatMap(({ target }): Need[] => [
        ['list', target],
        ['watch', target],
      ]);
  const inEachScope = (verb: Access['verb'], target: Target): Need[] =>
    scopes.map(({ namespace }) => [verb, { ...target, namespace }]);
  const rights = (name: string, needs: Need[], status: Check['status']): Promise<Check> =>
    check(
      `RBAC: ${name}`,
      () => requireAll(client, needs),
      () => status,
    );
  const lease = forwards && leaseOf(client, forwards);

  return Promise.all([
    Promise.resolve(reachable),
    check(
      'CloudNativePG',
      async () => {
        await client.list(
          {
            resource,
            namespace: scopes[0]?.namespace,
            query: { fieldSelector: 'metadata.name=pgwhy-doctor' },
          },
          () => undefined,
        );
        return 'its Cluster CRD is installed';
      },
      () => 'warning',
    ),
    rights('databases', watching(true), 'failed'),
    rights('quotas and Events', watching(false), 'warning'),
    rights('logs', inEachScope('get', { resource: PODS, subresource: 'log' }), 'warning'),
    ...(writes && conditions.enabled
      ? [
          rights(
            'conditions',
            [
              ...inEachScope('get', { resource }),
              ...inEachScope('patch', { resource, subresource: 'status' }),
            ],
            'failed',
          ),
          rights('writing Events', inEachScope('create', { resource: EVENTS }), 'warning'),
        ]
      : []),
    ...(lease
      ? [
          rights(
            'Lease',
            [
              ['get', lease],
              ['patch', lease],
              ['create', { ...lease, name: undefined }],
            ],
            'failed',
          ),
        ]
      : []),
  ]);
}

async function requireAll(client: KubeClient, needs: Need[]): Promise<string> {
  const results = await Promise.allSettled(
    needs.map(([verb, target]) => requireAccess(client, verb, target)),
  );
  const missing = new Set(
    results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : [])),
  );
  if (missing.size > 0) throw new Error([...missing].join('; '));
  return 'allowed';
}

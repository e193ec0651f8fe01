import { leaseOf } from '../../forwarder/leadership.ts';
import { enabledIn, operatorNamed } from '../../shared/core/operators/operators.ts';
import { isOptional } from '../../shared/core/snapshot/parts.ts';
import type { Slot } from '../../shared/core/snapshot/trim.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { orNotInstalled, requireAccess } from '../../shared/platform/kube/access.ts';
import type { Target } from '../../shared/platform/kube/call.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import { hasStatus, type Access } from '../../shared/platform/kube/errors.ts';
import {
  EVENTS,
  isClusterWide,
  isEssential,
  PODS,
  sourcesFor,
  type Scope,
} from '../../shared/platform/kube/sources.ts';
import { check, type Check } from './check.ts';
import { checkInstances } from './instances.ts';

type Permission = [Access['verb'], Target];

export interface RequiredAccess {
  scopes: Scope[];
  writes: boolean;
  /** The site whose Lease a forwarder takes. */
  forwards?: string;
}

export async function checkKubernetes(
  client: KubeClient,
  config: Config,
  { scopes, writes, forwards }: RequiredAccess,
): Promise<Check[]> {
  const { conditions, operators, remediation } = config;
  const reachable = await check('API server', async () => {
    // Any answer but 401 shows that the server is there and knows us.
    await requireAccess(client, 'list', { resource: PODS }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    return `${client.connection.server} accepts the credentials of ${client.connection.context}`;
  });
  if (reachable.status === 'failed') return [reachable];

  const installed = await installedOperators(client, enabledIn(operators), scopes[0]?.namespace);
  // With none installed yet, the rights for all will be needed.
  const expected = installed.length > 0 ? installed : enabledIn(operators);
  const watching = (wanted: (slot: Slot) => boolean): Permission[] =>
    sourcesFor(operators, scopes)
      .filter(({ slot, operator }) => wanted(slot) && (!operator || expected.includes(operator)))
      .flatMap(({ target }): Permission[] => [
        ['list', target],
        ['watch', target],
      ]);
  const inEachScope = (verb: Access['verb'], target: Target): Permission[] =>
    scopes.map(({ namespace }) => [verb, { ...target, namespace }]);
  const rights = (name: string, permissions: Permission[], status: Check['status']): Promise<Check> =>
    check(
      `RBAC: ${name}`,
      () => requireAll(client, permissions),
      () => status,
    );
  const lease = forwards && leaseOf(client, forwards);

  return Promise.all([
    Promise.resolve(reachable),
    Promise.resolve<Check>({
      name: 'Operators',
      status: installed.length > 0 ? 'ok' : 'warning',
      detail: `${installed.map((operator) => operatorNamed(operator).title).join(' and ') || 'none is'} installed`,
    }),
    rights('databases', watching(isEssential), 'failed'),
    rights(
      'quotas, Events, backups and revisions',
      watching((slot) => !isEssential(slot) && !isClusterWide(slot) && !isOptional(slot)),
      'warning',
    ),
    rights('poolers, declared databases and roles, budgets and CronJobs', watching(isOptional), 'warning'),
    rights('nodes, namespaces and the operator', watching(isClusterWide), 'warning'),
    rights('logs', inEachScope('get', { resource: PODS, subresource: 'log' }), 'warning'),
    checkInstances(client, config, scopes),
    ...(writes && conditions.enabled
      ? [
          rights(
            'conditions',
            expected
              .map(operatorNamed)
              .filter(({ holdsConditions }) => holdsConditions)
              .flatMap(({ resource }) => [
                ...inEachScope('get', { resource }),
                ...inEachScope('patch', { resource, subresource: 'status' }),
              ]),
            'failed',
          ),
          rights('writing Events', inEachScope('create', { resource: EVENTS }), 'warning'),
        ]
      : []),
    ...(writes && remediation.mode !== 'suggest'
      ? [
          rights(
            'rebuilds',
            [...inEachScope('patch', { resource: PODS }), ...inEachScope('create', { resource: EVENTS })],
            'failed',
          ),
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

async function installedOperators(
  client: KubeClient,
  operators: string[],
  namespace: string | undefined,
): Promise<string[]> {
  const installed: string[] = [];
  for (const operator of operators) {
    const target = {
      resource: operatorNamed(operator).resource,
      namespace,
      query: { fieldSelector: 'metadata.name=pgwhy-doctor' },
    };
    const error = await client
      .list(target, () => undefined)
      .catch((thrown: unknown) => orNotInstalled(client, target, thrown));
    if (!hasStatus(error, 404)) installed.push(operator);
  }
  return installed;
}

async function requireAll(client: KubeClient, permissions: Permission[]): Promise<string> {
  const results = await Promise.allSettled(
    permissions.map(([verb, target]) => requireAccess(client, verb, target)),
  );
  const missing = new Set(
    results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : [])),
  );
  if (missing.size > 0) throw new Error([...missing].join('; '));
  return 'allowed';
}

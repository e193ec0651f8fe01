// The checks that `run` makes before it starts.
import { setTimeout as sleep } from 'node:timers/promises';
import { requireReadAccess } from '../forwarder/preflight.ts';
import type { Config, Writer } from '../shared/platform/config/schema.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import { requireAccess } from '../shared/platform/kube/access.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { ApiError, hasStatus, Unreachable } from '../shared/platform/kube/errors.ts';
import { PODS, type Scope } from '../shared/platform/kube/sources.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import { SECOND } from '../shared/core/text/time.ts';
import { findScopes, type ScopeFlags } from './scopes.ts';

export interface ConnectOptions {
  options: ScopeFlags;
  config: Config;
  logger: Logger;
  /** The functions that will write with this client's rights. */
  writers: Writer[];
  /** The namespaces of the last run against this site, none meaning all. Absent on a first run. */
  previous?: string[];
  isScopeFixed?: boolean;
}

/** An API server that is starting refuses everyone for a moment. */
const FORBIDDEN_GRACE = { first: SECOND, later: 15 * SECOND };
const FIRST_CONTACT = 3 * SECOND;

/** Returns the scopes to watch, or throws an error that names what is missing. */
export async function connect(
  client: KubeClient,
  { options, config, logger, writers, previous, isScopeFixed }: ConnectOptions,
): Promise<Scope[]> {
  let installed: string[] = [];
  const check = async (scope: Scope): Promise<void> => {
    installed = await requireReadAccess(client, config.operators, scope);
  };
  const startedAt = Date.now();
  let refusedAt: number | undefined;
  for (;;) {
    // Falling back to one namespace would close the incidents of all the others.
    const mayFallBack = previous ? previous.length > 0 : refusedAt !== undefined;
    try {
      const home = mayFallBack && !isScopeFixed ? client.connection.namespace : undefined;
      const scopes = await findScopes(options, config, { home, check, logger });
      for (const { namespace } of scopes) {
        if (writers.includes('remediate'))
          await requireAccess(client, 'patch', { resource: PODS, namespace });
        for (const { resource, holdsConditions } of installed.map((operator) => operatorNamed(operator))) {
          if (!holdsConditions || !writers.includes('conditions')) continue;
          await requireAccess(client, 'get', { resource, namespace });
          await requireAccess(client, 'patch', { resource, namespace, subresource: 'status' });
        }
      }
      return scopes;
    } catch (error) {
      if (hasStatus(error, 403)) {
        refusedAt ??= Date.now();
        if (Date.now() - refusedAt >= FORBIDDEN_GRACE[previous ? 'later' : 'first']) throw error;
      } else {
        const isTransient =
          error instanceof Unreachable ||
          (error instanceof ApiError && (error.status >= 500 || error.status === 429));
        // If pgwhy has run here before, no answer means an outage and not a wrong address, so keep trying.
        if (!isTransient || (!previous && Date.now() - startedAt > FIRST_CONTACT)) throw error;
        if (previous) logger.warn(`${error.message}; trying again`);
      }
      await sleep(SECOND);
    }
  }
}

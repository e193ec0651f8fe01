// The checks that `run` makes before it starts.
import { setTimeout as sleep } from 'node:timers/promises';
import { requireReadAccess } from '../../forwarder/preflight.ts';
import type { Config } from '../../shared/config/schema.ts';
import type { Logger } from '../../shared/contracts/logger.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { requireAccess } from '../../shared/kube/access.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { ApiError, Unreachable } from '../../shared/kube/errors.ts';
import type { Scope } from '../../shared/kube/sources.ts';
import { SECOND } from '../../shared/text/time.ts';
import type { CommonOptions } from '../options.ts';
import { findScopes } from '../site.ts';

export interface ConnectOptions {
  options: CommonOptions;
  config: Config;
  logger: Logger;
  writes: boolean;
  /** pgwhy has run against this site before, so silence is an outage and not a wrong address. */
  isKnownSite: boolean;
}

const FIRST_CONTACT = 3 * SECOND;

/** Returns the scopes to watch, or throws an error that names what is missing. */
export async function connect(
  client: KubeClient,
  { options, config, logger, writes, isKnownSite }: ConnectOptions,
): Promise<Scope[]> {
  const check = (scope: Scope): Promise<void> => requireReadAccess(client, 'cnpg', scope);
  const giveUpAt = isKnownSite ? Infinity : Date.now() + FIRST_CONTACT;
  for (;;) {
    try {
      const scopes = await findScopes(options, config, { home: client.connection.namespace, check, logger });
      for (const { namespace } of writes ? scopes : []) {
        const target = { resource: adapters.cnpg.resource, namespace };
        await requireAccess(client, 'get', target);
        await requireAccess(client, 'patch', { ...target, subresource: 'status' });
      }
      return scopes;
    } catch (error) {
      const mayPass =
        error instanceof Unreachable ||
        (error instanceof ApiError && (error.status >= 500 || error.status === 429));
      if (!mayPass || Date.now() > giveUpAt) throw error;
      if (isKnownSite) logger.warn(`${error.message}; trying again`);
      await sleep(SECOND);
    }
  }
}

// Which site a command is about, and where its state is.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../shared/config/schema.ts';
import type { Logger } from '../shared/contracts/logger.ts';
import { hasStatus } from '../shared/kube/errors.ts';
import type { Scope } from '../shared/kube/sources.ts';
import type { CommonOptions } from './options.ts';

export function defaultStateDir(site: string): string {
  const base = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  // A context's name can be an ARN.
  return join(base, 'pgwhy', encodeURIComponent(site));
}

/**
 * The namespaces to work in, each of which has passed `check`. Told nothing, that is all of them, or else the
 * context's own if RBAC allows no more.
 */
export async function findScopes(
  options: CommonOptions,
  config: Config,
  { home, check, logger }: { home: string; check: (scope: Scope) => Promise<void>; logger: Logger },
): Promise<Scope[]> {
  const named = options.allNamespaces
    ? []
    : options.namespace
      ? [options.namespace]
      : [...new Set(config.namespaces)];
  const scopes: Scope[] = named.length > 0 ? named.map((namespace) => ({ namespace })) : [{}];
  try {
    for (const scope of scopes) await check(scope);
    return scopes;
  } catch (error) {
    if (named.length > 0 || options.allNamespaces || !hasStatus(error, 403)) throw error;
    await check({ namespace: home }).catch((second: unknown) => {
      // Name what is missing where the rest is allowed.
      const gotFurther =
        !hasStatus(second, 403) ||
        second.access.resource !== error.access.resource ||
        second.access.verb !== error.access.verb;
      throw gotFurther ? second : error;
    });
    logger.warn(`${error.message}; working in namespace ${home} only`);
    return [{ namespace: home }];
  }
}

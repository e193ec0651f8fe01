// Which namespaces to work in.
import type { Config } from '../shared/platform/config/schema.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import type { Scope } from '../shared/platform/kube/sources.ts';

export interface ScopeFlags {
  namespace?: string;
  allNamespaces?: boolean;
}

function namedIn(options: ScopeFlags, config: Config): string[] {
  return options.allNamespaces
    ? []
    : options.namespace
      ? [options.namespace]
      : [...new Set(config.namespaces)];
}

export function namedScopes(options: ScopeFlags, config: Config): Scope[] {
  const named = namedIn(options, config);
  return named.length > 0 ? named.map((namespace) => ({ namespace })) : [{}];
}

/**
 * The namespaces to work in, each of which has passed `check`. The default is all of them, or the context's own
 * (`home`) if RBAC allows no more.
 */
export async function findScopes(
  options: ScopeFlags,
  config: Config,
  {
    home,
    check,
    logger,
  }: { home: string | undefined; check: (scope: Scope) => Promise<unknown>; logger: Logger },
): Promise<Scope[]> {
  const scopes = namedScopes(options, config);
  try {
    for (const scope of scopes) await check(scope);
    return scopes;
  } catch (error) {
    if (!home || namedIn(options, config).length > 0 || options.allNamespaces || !hasStatus(error, 403))
      throw error;
    await check({ namespace: home }).catch((second: unknown) => {
      // Report the error from the attempt that got further.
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

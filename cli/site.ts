// Which site a command is about, and where its state is.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../shared/config/schema.ts';
import type { Logger } from '../shared/contracts/logger.ts';
import { UserError } from '../shared/contracts/errors.ts';
import { stableId } from '../shared/contracts/events.ts';
import type { Connection } from '../shared/kube/connection.ts';
import { hasStatus } from '../shared/kube/errors.ts';
import type { Scope } from '../shared/kube/sources.ts';
import type { CommonOptions } from './options.ts';

export interface Site {
  site: string;
  stateDir: string;
}

/** `connection` is called only if the configuration does not name the site. */
export function locate(config: Config, stateDir: string | undefined, connection: () => Connection): Site {
  const home = join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'pgwhy');
  if (config.site) return { site: config.site, stateDir: stateDir ?? join(home, config.site) };
  const { context, server } = connection();
  // A context's name can be an ARN, and many clusters share one such as `default`.
  return {
    site: context,
    stateDir: stateDir ?? join(home, `${encodeURIComponent(context)}-${stableId(server).slice(0, 8)}`),
  };
}

/** One file serves both modes, so a state folder on the command line has the last word. */
export function isOnAws(config: Config, { stateDir }: { stateDir?: string }): boolean {
  return stateDir === undefined && Object.keys(config.sites).length > 0;
}

/** The one site that a command on AWS acts for. */
export function awsSite({ site, sites }: Config, command: string): string {
  if (!site)
    throw new UserError(`${command} needs site in its configuration, to know which site this cluster is`);
  const known = Object.keys(sites);
  if (known.length > 0 && !known.includes(site))
    throw new UserError(`site ${site} is not among the configuration's sites (${known.join(', ')})`);
  return site;
}

export function awsSites({ site, sites }: Config): string[] {
  return site ? [site] : Object.keys(sites);
}

function namedIn(options: CommonOptions, config: Config): string[] {
  return options.allNamespaces
    ? []
    : options.namespace
      ? [options.namespace]
      : [...new Set(config.namespaces)];
}

export function namedScopes(options: CommonOptions, config: Config): Scope[] {
  const named = namedIn(options, config);
  return named.length > 0 ? named.map((namespace) => ({ namespace })) : [{}];
}

/**
 * The namespaces to work in, each of which has passed `check`. Told nothing, that is all of them, or else the
 * context's own (`home`) if RBAC allows no more.
 */
export async function findScopes(
  options: CommonOptions,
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

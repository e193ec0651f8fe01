// Whether a command is about the deployment on AWS, and about which of its sites.
import { UserError } from '../shared/core/model/errors.ts';
import type { Config } from '../shared/platform/config/schema.ts';

/** One configuration file can serve both modes, so `--state-dir` selects the embedded one. */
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

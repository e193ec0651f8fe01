// Whether a configuration fits CloudFormation's limits, worked out before anything is built.
import { slackApps } from '../shared/platform/config/modes.ts';
import { writersOf, type Config, type SiteConfig } from '../shared/platform/config/schema.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { counted } from '../shared/core/text/plain.ts';

export const MAX_RESOURCES = 500;
/** A template has at most 200 outputs: the alarm topic, a role for each site, and any URL for buttons. */
const MAX_SITES = 199;

/** Resources in the main template. `nested` is a function's queues, their policies, rule, log group and nested stack. */
const RESOURCES = {
  shared: 51,
  siteRole: 2,
  podIdentity: 1,
  agent: 7,
  eks: 14,
  receiver: 14,
  nested: 7,
  buttons: 8,
};

export function countResources(config: Config, isNested: boolean): number {
  const writers = writersOf(config).length;
  const sites = Object.values(config.sites).map(
    (site) =>
      RESOURCES.siteRole +
      (usesPodIdentity(site) ? RESOURCES.podIdentity : 0) +
      writers * (isNested && site.access === 'eks' ? RESOURCES.nested : RESOURCES[site.access]),
  );
  const receivers = Object.keys(config.receivers).length * (isNested ? RESOURCES.nested : RESOURCES.receiver);
  const buttons = hasButtons(config) ? RESOURCES.buttons : 0;
  return sites.reduce((sum, count) => sum + count, RESOURCES.shared + receivers + buttons);
}

const hasButtons = (config: Config): boolean => slackApps(config, 'signingSecret').size > 0;

export function usesPodIdentity({ clusterName, oidcProviderArn, principalArn }: SiteConfig): boolean {
  return clusterName !== undefined && !oidcProviderArn && !principalArn;
}

/** Whether the functions of sites and receivers need nested stacks. Throws if even those do not make it fit. */
export function needsNesting(config: Config, available: number, source: string): boolean {
  const sites = Object.keys(config.sites).length;
  const advice = 'move some sites to a deployment with another aws.name';
  const most = MAX_SITES - Number(hasButtons(config));
  if (sites > most)
    throw new UserError(`${source}: sites: a stack holds at most ${most}, not ${sites}; ${advice}`);
  if (countResources(config, false) <= available) return false;
  const needed = countResources(config, true);
  if (needed <= available) return true;
  const contents = `${counted(sites, 'site')} and ${counted(Object.keys(config.receivers).length, 'receiver')}`;
  throw new UserError(
    `${source}: ${contents} need ${needed} CloudFormation resources, and the stack has room for ${available}; ` +
      `remove receivers (${RESOURCES.nested} resources each), or ${advice}`,
  );
}

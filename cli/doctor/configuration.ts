// What the configuration alone shows, with no cluster, network or secret.
import { messageOf } from '../../shared/core/text/plain.ts';
import { problemsOnAws, problemsWhenEmbedded, receiversOf } from '../../shared/platform/config/modes.ts';
import type { Route } from '../../shared/platform/config/routes.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { warningsOf } from '../../shared/platform/config/warnings.ts';
import { awsSite } from '../aws-sites.ts';
import type { Check } from './check.ts';

const as =
  (name: string, status: Check['status']) =>
  (detail: string): Check => ({ name, status, detail });

const takesAll = ({ match, exclude }: Route): boolean => Object.keys(match).length === 0 && !exclude;

function routeWarnings(config: Config): string[] {
  const { routes } = config;
  if (routes.length === 0) return [];
  const catchAll = routes.findIndex((route) => takesAll(route) && !route.fallback);
  return [
    ...Object.keys(receiversOf(config))
      .filter((name) => !routes.some(({ to }) => to.includes(name)))
      .map((name) => `none leads to ${name}`),
    ...routes.flatMap(({ fallback }, index) =>
      fallback && catchAll >= 0
        ? `the fallback routes.${index} never applies, since routes.${catchAll} takes everything`
        : [],
    ),
  ];
}

export function checkConfiguration(config: Config, onAws: boolean): Check[] {
  const hasReceivers = Object.keys(receiversOf(config)).length > 0;
  return [
    ...warningsOf(config).map(as('Silences', 'failed')),
    ...(onAws ? [] : problemsWhenEmbedded(config)).map(as('Buttons', 'failed')),
    ...(hasReceivers ? [] : ['none is configured, so nobody hears of incidents']).map(
      as('Receivers', 'warning'),
    ),
    ...routeWarnings(config).map(as('Routes', 'warning')),
  ];
}

/** What a deployment, a forwarder or `pgwhy routes` would otherwise be the first to show. */
export function checkOffline(config: Config, onAws: boolean): Check[] {
  const checks = (onAws ? problemsOnAws(config) : []).map(as('AWS', 'failed'));
  try {
    if (onAws && config.site) awsSite(config, 'forward');
  } catch (error) {
    checks.push(as('Site', 'failed')(messageOf(error)));
  }
  if (config.routes.length > 0 && !config.routes.some(takesAll)) {
    const detail = 'none takes what the others leave; add one with fallback: true, or see pgwhy routes -A';
    checks.push(as('Routes', 'warning')(detail));
  }
  return checks;
}

// Who hears of an incident, and who has asked not to for now.
import type { Matcher, Route } from '../config/routes.ts';
import type { Config } from '../config/schema.ts';
import { time } from '../contracts/fields.ts';
import type { Incident } from '../contracts/incident.ts';
import type { Tags } from '../contracts/state.ts';
import { instant } from '../text/time.ts';

export interface Case {
  site: string;
  incident: Incident;
  tags: Tags | undefined;
}

/** Undefined where it cannot be known. */
type Truth = boolean | undefined;

const all = (truths: Truth[]): Truth =>
  truths.includes(false) ? false : !truths.includes(undefined) || undefined;

function fits(patterns: string[], value: string): boolean {
  const literal = (text: string): string => text.replace(/[^\w\s]/g, '\\$&');
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.split('*').map(literal).join('.*')}$`).test(value),
  );
}

function matches(matcher: Matcher, { site, incident, tags }: Case): Truth {
  const { database, health, finding } = incident;
  const is = (patterns: string[] | undefined, value: string | undefined): Truth =>
    !patterns || (value === undefined ? undefined : fits(patterns, value));
  const has = (wanted: Matcher['labels'] = {}, labels: Record<string, string> | undefined): Truth[] =>
    Object.entries(wanted).map(
      ([key, patterns]) => labels && Object.hasOwn(labels, key) && is(patterns, labels[key]),
    );
  return all([
    is(matcher.site, site),
    is(matcher.namespace, database?.namespace),
    is(matcher.name, database?.name),
    is(matcher.health, health),
    is(matcher.cause, finding.cause),
    is(matcher.severity, finding.severity),
    ...has(matcher.labels, tags?.labels),
    ...has(matcher.namespaceLabels, tags?.namespace?.labels),
  ]);
}

function selects({ match, exclude = [] }: Pick<Route, 'match' | 'exclude'>, subject: Case): Truth {
  const spared = exclude
    .map((each) => matches(each, subject))
    .map((truth) => (truth === undefined ? truth : !truth));
  return all([matches(match, subject), ...spared]);
}

/**
 * A route that turns on labels which could not be read applies, so that no alert is lost. A site's own incident has no
 * namespace or labels: it goes to such routes only if no other takes it.
 */
export function routesFor({ routes }: Config, subject: Case): Route[] {
  const possible = routes.filter((route) => selects(route, subject) !== false);
  if (subject.incident.database) return possible;
  const certain = possible.filter(({ match }) => matches(match, subject));
  return certain.length > 0 ? certain : possible;
}

export interface Audience {
  isWanted: boolean;
  silence?: { until: number; by: string };
}

export function audienceOf(config: Config, receiver: string, subject: Case, now: number): Audience {
  const routes = routesFor(config, subject).filter(({ to }) => to.includes(receiver));
  const byDefault =
    config.receivers[receiver]?.type !== 'pagerduty' || subject.incident.finding.severity === 'critical';

  const { tags } = subject;
  const annotated = [
    { until: tags?.silencedUntil, by: "the database's annotation" },
    { until: tags?.namespace?.silencedUntil, by: "the namespace's annotation" },
  ].filter(
    ({ until }) => time.safeParse(until).success && !routes.some((route) => route.ignoreSilenceAnnotation),
  );
  const configured = config.silences
    .filter(
      (each) =>
        (each.receivers?.includes(receiver) ?? true) && instant(each.from) <= now && selects(each, subject),
    )
    .map(({ until, reason }) => ({ until, by: `the configuration${reason ? ` (${reason})` : ''}` }));
  const [silence] = [...annotated, ...configured]
    .map(({ until, by }) => ({ until: until ? instant(until) : Infinity, by }))
    .filter(({ until }) => until > now)
    .sort((a, b) => b.until - a.until);

  return { isWanted: config.routes.length > 0 ? routes.length > 0 : byDefault, silence };
}

// Matches incidents against routes and silences.
import { ownChannel } from '../platform/config/channel.ts';
import type { Matcher, Route } from '../platform/config/routes.ts';
import type { Config } from '../platform/config/schema.ts';
import type { Cause } from '../core/model/causes.ts';
import { CHANNEL_ANNOTATION } from '../core/model/annotations.ts';
import type { Incident } from '../core/model/incident.ts';
import { findingsOf } from '../core/model/findings.ts';
import type { Tags } from '../core/model/state.ts';
import { clip } from '../core/text/plain.ts';
import { instant, isTime } from '../core/text/time.ts';

export interface MatchInput {
  site: string;
  incident: Incident;
  tags: Tags | undefined;
}

/** Undefined if the matcher needs a value that is unknown, such as labels that could not be read. */
type MatchResult = boolean | undefined;

const all = (results: MatchResult[]): MatchResult =>
  results.includes(false) ? false : !results.includes(undefined) || undefined;

function fits(patterns: string[], value: string): boolean {
  const literal = (text: string): string => text.replace(/[^\w\s]/g, '\\$&');
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.split('*').map(literal).join('.*')}$`).test(value),
  );
}

function matches(matcher: Matcher, { site, incident, tags }: MatchInput): MatchResult {
  const { database, health, finding } = incident;
  const is = (patterns: string[] | undefined, value: string | undefined): MatchResult =>
    !patterns || (value === undefined ? undefined : fits(patterns, value));
  const has = (wanted: Matcher['labels'] = {}, labels: Record<string, string> | undefined): MatchResult[] =>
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

function selects(
  { match, exclude = [] }: Pick<Route, 'match' | 'exclude'>,
  subject: MatchInput,
): MatchResult {
  const notExcluded = exclude
    .map((each) => matches(each, subject))
    .map((result) => (result === undefined ? result : !result));
  return all([matches(match, subject), ...notExcluded]);
}

/**
 * A route that depends on unreadable labels is taken to match, so that no alert is lost, and the fallbacks then apply
 * too. A site's own incident has no namespace or labels, and goes to such routes only if no other route matches.
 */
export function routesFor({ routes }: Config, subject: MatchInput): Route[] {
  const isAboutSite = !subject.incident.database;
  const isCertain = (route: Route): MatchResult =>
    isAboutSite ? matches(route.match, subject) : selects(route, subject);
  const matching = routes.filter((route) => selects(route, subject) !== false);
  const isTaken = matching.some((route) => !route.fallback && isCertain(route));
  const possible = matching.filter(({ fallback }) => !fallback || !isTaken);
  const certain = isAboutSite ? possible.filter(isCertain) : [];
  return certain.length > 0 ? certain : possible;
}

/** A Namespace may choose only among the route's channels. Undefined stands for the receiver's own. */
export function channelOf(
  config: Config,
  route: Route,
  receiver: string,
  tags: Tags | undefined,
): string | undefined {
  const own = ownChannel(config.receivers[receiver]);
  const chosen = route.allowedChannels?.find((each) => each === tags?.namespace?.channel) ?? route.channel;
  return own && chosen !== own ? chosen : undefined;
}

/** The channels besides its own in which a receiver is to tell of the incident. */
export function channelsFor(config: Config, receiver: string, subject: MatchInput): string[] {
  return byCause(subject)
    .flatMap((each) => routesFor(config, each))
    .flatMap((route) =>
      route.to.includes(receiver) ? (channelOf(config, route, receiver, subject.tags) ?? []) : [],
    );
}

/** Says so if the Namespace asks for a channel that no route of this incident allows. */
export function refusedChannel(config: Config, subject: MatchInput): string | undefined {
  const asked = subject.tags?.namespace?.channel;
  const routes = asked ? byCause(subject).flatMap((each) => routesFor(config, each)) : [];
  if (!asked || routes.some(({ allowedChannels }) => allowedChannels?.includes(asked))) return undefined;
  return `${CHANNEL_ANNOTATION} on the namespace is "${clip(asked, 100)}", which is not in the allowedChannels of its routes`;
}

/** Routes and silences take each root cause as if it were the only one, so that none hides another. */
function byCause(subject: MatchInput): MatchInput[] {
  return findingsOf(subject.incident).map((finding) => ({
    ...subject,
    incident: { ...subject.incident, finding },
  }));
}

export function isRouted(config: Config, subject: MatchInput): boolean {
  return byCause(subject).some((each) => routesFor(config, each).length > 0);
}

export interface Routing {
  isWanted: boolean;
  /** Set while every cause that the receiver would hear of is silenced. */
  silence?: { until: number; by: string };
  /** The causes that are routed to the receiver and not silenced. */
  causes: Cause[];
  /** When the silence of one of the causes next ends. */
  changesAt: number;
}

export function routingFor(
  config: Config,
  receiver: string,
  subject: MatchInput,
  now: number,
  channel?: string,
): Routing {
  const all = byCause(subject).map((each) => ({
    cause: each.incident.finding.cause,
    ...routingForCause(config, receiver, each, now, channel),
  }));
  const isWanted = all.some((each) => each.isWanted);
  // If no route matches, every cause is considered, since an open conversation continues regardless.
  const relevant = all.filter((each) => each.isWanted === isWanted);
  const causes = relevant.filter(({ silence }) => !silence).map(({ cause }) => cause);
  const [first] = relevant.flatMap(({ silence }) => silence ?? []).sort((a, b) => a.until - b.until);
  return {
    isWanted,
    silence: causes.length > 0 ? undefined : first,
    causes,
    changesAt: first?.until ?? Infinity,
  };
}

function routingForCause(
  config: Config,
  receiver: string,
  subject: MatchInput,
  now: number,
  channel: string | undefined,
): Pick<Routing, 'isWanted' | 'silence'> {
  const routes = routesFor(config, subject).filter(
    (route) => route.to.includes(receiver) && channelOf(config, route, receiver, subject.tags) === channel,
  );
  const byDefault =
    config.receivers[receiver]?.type !== 'pagerduty' || subject.incident.finding.severity === 'critical';

  const { tags } = subject;
  const annotated = [
    { until: tags?.silencedUntil, by: subject.incident.silence?.by ?? "the database's annotation" },
    { until: tags?.namespace?.silencedUntil, by: "the namespace's annotation" },
  ].filter(({ until }) => isTime(until ?? '') && !routes.some((route) => route.ignoreSilenceAnnotation));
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

  return { isWanted: config.routes.length > 0 ? routes.length > 0 : byDefault && !channel, silence };
}

// Who would hear of a database if it failed. It asks the same routing that delivery does, about each kind of failure.
import { databaseCause, type Cause } from '../core/model/causes.ts';
import type { DatabaseRef, Health } from '../core/model/diagnosis.ts';
import type { Tags } from '../core/model/state.ts';
import { timestamp } from '../core/text/time.ts';
import { ownChannel } from '../platform/config/channel.ts';
import type { Config } from '../platform/config/schema.ts';
import { channelOf, refusedChannel, routesFor, routingFor, type MatchInput } from './routes.ts';

export const FAILING: Health[] = ['Degraded', 'Blocked', 'Down'];

export interface Listener {
  receiver: string;
  channel?: string;
  /** Its index in `routes`. Absent if the configuration has none. */
  route?: number;
  fallback?: boolean;
  health: Health[];
  /** At most one of these two is given. */
  causes?: Cause[];
  exceptCauses?: Cause[];
  /** Set while every failure that it would hear of is silenced. `until` is absent for a silence without an end. */
  silence?: { until?: string; by: string };
}

export interface Audience {
  listeners: Listener[];
  /** In these states, at least one cause would reach nobody. */
  unheardWhen: Health[];
  warning?: string;
}

/** The causes that the configuration names, and one that stands for all the others. */
function causesToTry({ routes, silences }: Config): { named: Cause[]; other: Cause | undefined } {
  const matchers = [...routes, ...silences].flatMap(({ match, exclude = [] }) => [match, ...exclude]);
  const isNamed = (cause: Cause): boolean => matchers.some((each) => each.cause?.includes(cause));
  return {
    named: databaseCause.options.filter(isNamed),
    other: databaseCause.options.find((each) => !isNamed(each)),
  };
}

export function audienceOf(
  config: Config,
  { site, database, tags, now }: { site: string; database: DatabaseRef; tags: Tags; now: number },
): Audience {
  const { named, other } = causesToTry(config);
  const time = timestamp(now);
  const failures = FAILING.flatMap((health) =>
    [...named, ...(other ? [other] : [])].map((cause): MatchInput => {
      const severity = health === 'Down' ? 'critical' : 'warning';
      const finding = { cause, object: { kind: '', name: '' }, summary: '', evidence: [], fix: [] };
      const incident = { id: '', database, revision: 1, startedAt: time, openedAt: time, health };
      return { site, tags, incident: { ...incident, finding: { ...finding, severity } } };
    }),
  );

  const hits = failures.flatMap((failure) =>
    (config.routes.length > 0 ? routesFor(config, failure) : [undefined]).flatMap((route) =>
      (route?.to ?? Object.keys(config.receivers)).flatMap((receiver) => {
        const channel = route && channelOf(config, route, receiver, tags);
        const { isWanted, silence } = routingFor(config, receiver, failure, now, channel);
        return isWanted ? { failure, route, receiver, channel, silence } : [];
      }),
    ),
  );
  const firsts = hits.filter(
    (hit) => hit === hits.find(({ route, receiver }) => route === hit.route && receiver === hit.receiver),
  );
  const listeners = firsts.map(({ route, receiver, channel, silence }): Listener => {
    const own = hits.filter((hit) => hit.route === route && hit.receiver === receiver);
    const hears = (cause: Cause | undefined): boolean =>
      own.some(({ failure }) => failure.incident.finding.cause === cause);
    const unheard = named.filter((cause) => !hears(cause));
    return {
      receiver,
      channel: channel ?? ownChannel(config.receivers[receiver]),
      route: route && config.routes.indexOf(route),
      fallback: route?.fallback,
      health: FAILING.filter((health) => own.some(({ failure }) => failure.incident.health === health)),
      ...(hears(other) ? unheard.length > 0 && { exceptCauses: unheard } : { causes: named.filter(hears) }),
      ...(silence &&
        own.every((hit) => hit.silence) && {
          silence: {
            by: silence.by,
            until: Number.isFinite(silence.until) ? timestamp(silence.until) : undefined,
          },
        }),
    };
  });
  const missed = failures.filter((failure) => !hits.some((hit) => hit.failure === failure));
  const refusals = failures.map((failure) => refusedChannel(config, failure));
  return {
    listeners: listeners.sort((a, b) => (a.route ?? 0) - (b.route ?? 0)),
    unheardWhen: [...new Set(missed.map(({ incident }) => incident.health))],
    warning: refusals.every(Boolean) ? refusals[0] : undefined,
  };
}

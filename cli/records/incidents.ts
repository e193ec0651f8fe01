// What `incidents` lists.
import type { Health } from '../../shared/core/model/diagnosis.ts';
import type { IncidentSummary } from '../../shared/core/model/summaries.ts';
import {
  listedIncident,
  type ListedIncident,
  type ListedSilence,
} from '../../shared/core/reports/listing.ts';
import { instant, MINUTE, timestamp, wholeSeconds } from '../../shared/core/text/time.ts';
import { routingFor } from '../../shared/notify/routes.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { namespaceOf, requireKnown, selector } from './select.ts';
import { readSiteRecords, type OpenIncident, type SiteRecords } from './site-records.ts';
import { readSites, type RecordOptions } from './source.ts';

export interface IncidentList {
  /** The open ones, worst first, and then those that ended, latest first. */
  incidents: ListedIncident[];
  sites: { site: string; watchedUntil?: string }[];
}

/** A site's own incident is `Unknown`, and puts all the others in doubt. */
const WORST_FIRST: Health[] = ['Unknown', 'Down', 'Blocked', 'Degraded'];

const NO_ROUTING = { receivers: {}, routes: [], silences: [] } as unknown as Config;

function silenceOf(config: Config, site: string, open: OpenIncident, now: number): ListedSilence | undefined {
  const { incident, tags } = open;
  const ask = (receiver: string): ReturnType<typeof routingFor> & { receiver: string } => ({
    receiver,
    ...routingFor(config, receiver, { site, incident, tags }, now),
  });
  const wanted = Object.keys(config.receivers)
    .map(ask)
    .filter(({ isWanted }) => isWanted);
  // With nobody to tell, a silence that holds for any receiver still shows.
  const silenced = (wanted.length > 0 ? wanted : [ask('')]).filter(({ silence }) => silence);
  const isPartial = silenced.length > 0 && silenced.length < wanted.length;
  const receivers = isPartial ? silenced.map(({ receiver }) => receiver) : undefined;
  const [first] = silenced.flatMap(({ silence }) => silence ?? []).sort((a, b) => a.until - b.until);

  const own = incident.silence;
  if (own && instant(own.until) > now)
    return { ...own, receivers: first?.until === instant(own.until) ? receivers : undefined };
  return (
    first && { until: first.until < Infinity ? timestamp(first.until) : undefined, by: first.by, receivers }
  );
}

/** An open incident is shown as it is now, and one that has ended as it was at its worst. */
export function describeIncident(
  config: Config | undefined,
  { site, open }: SiteRecords,
  summary: IncidentSummary,
  now: number,
): ListedIncident {
  const listed = listedIncident(site, summary, now);
  const current = summary.endedAs ? undefined : open.get(summary.id);
  if (!current) return listed;
  const { health, finding, otherFindings, acknowledgement } = current.incident;
  return {
    ...listed,
    health,
    cause: finding.cause,
    summary: finding.summary,
    otherCauses: otherFindings?.map(({ cause }) => cause),
    acknowledgedBy: acknowledgement?.by,
    acknowledgedAt: acknowledgement?.at,
    isAcknowledgementOutdated: acknowledgement?.isOutdated,
    silence: silenceOf(config ?? NO_ROUTING, site, current, now),
  };
}

export async function readIncidents(
  options: RecordOptions,
  config: Config | undefined,
  name: string | undefined,
): Promise<IncidentList> {
  const { since } = options;
  const withPast = (since ?? name ?? namespaceOf(options)) !== undefined;
  const sites = await readSites(options, config, (store, site) =>
    readSiteRecords(store, site, withPast ? 'all' : 'open'),
  );
  requireKnown(
    sites.flatMap(({ databases }) => databases.map(({ database }) => database)),
    options,
    name,
  );

  const isSelected = selector(options, name);
  const now = Date.now();
  const open: ListedIncident[] = [];
  const ended: { at: number; listed: ListedIncident }[] = [];
  for (const records of sites)
    for (const summary of records.incidents) {
      const { database, endedAt } = summary;
      if (database && !isSelected(database)) continue;
      if (endedAt === undefined) open.push(describeIncident(config, records, summary, now));
      else if (endedAt >= (since ?? Infinity))
        ended.push({ at: endedAt, listed: listedIncident(records.site, summary, now) });
    }
  const rank = ({ health }: ListedIncident): number => WORST_FIRST.indexOf(health);
  const incidents = open
    .sort((a, b) => rank(a) - rank(b) || b.durationSeconds - a.durationSeconds)
    .concat(ended.sort((a, b) => b.at - a.at).map(({ listed }) => listed));
  return {
    incidents,
    sites: sites.map(({ site, watched }) => {
      const last = watched.at(-1);
      return { site, watchedUntil: last && timestamp(last[1]) };
    }),
  };
}

/** An empty list from a pgwhy that has stopped is no good news. */
export function doubtsAbout({ sites }: IncidentList, config: Config | undefined): string[] {
  const recently = Date.now() - 2 * Math.max(config?.heartbeat.interval ?? 0, MINUTE);
  return sites
    .filter(({ watchedUntil }) => instant(watchedUntil) < recently)
    .map(({ site, watchedUntil }) => {
      const when = watchedUntil ? `since ${wholeSeconds(watchedUntil)}` : 'yet';
      return `no watch of ${site} is on record ${when}, so its incidents may be out of date`;
    });
}

// Reads a site's summaries, and brings them up to date with its state, which they follow by a moment.
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import type { Incident } from '../../shared/core/model/incident.ts';
import type { DatabaseState, Tags } from '../../shared/core/model/state.ts';
import { SITE_KEY, type Records } from '../../shared/platform/store/store.ts';
import { tagsIn } from '../../shared/core/incidents/stored-tags.ts';
import type { DatabaseSummary, IncidentSummary } from '../../shared/core/model/summaries.ts';
import { INCIDENT_ACTIONS, withIncident, withRecord } from '../../shared/core/reports/incident-summary.ts';
import type { SiteHistory } from '../../shared/core/reports/period.ts';
import { watchedTimes, withTransition } from '../../shared/core/reports/watched.ts';
import { instant } from '../../shared/core/text/time.ts';

export interface OpenIncident {
  incident: Incident;
  tags?: Tags;
}

export interface SiteRecords extends SiteHistory {
  /** By id. */
  open: Map<string, OpenIncident>;
}

async function openIncidents(store: Records, site: string): Promise<SiteRecords['open']> {
  const open: SiteRecords['open'] = new Map();
  const add = (incident: Incident | undefined, tags?: Tags): void => {
    if (incident && !incident.ending) open.set(incident.id, { incident, tags });
  };
  add((await store.sites.get(site, SITE_KEY))?.value.incidents.incident);
  for await (const state of store.databases.needingAttention(site))
    add(state.incidents.incident, tagsIn(state));
  return open;
}

/** The incident as its database's state has it, which is so only for the last two. */
export async function storedIncident(
  store: Records,
  site: string,
  { id, database }: IncidentSummary,
): Promise<OpenIncident | undefined> {
  const stored = await (database ? store.databases.get(site, database.uid) : store.sites.get(site, SITE_KEY));
  const state: Partial<Pick<DatabaseState, 'incidents' | 'tags' | 'onCall'>> = stored?.value ?? {};
  const incident = [state.incidents?.incident, state.incidents?.previous].find((each) => each?.id === id);
  return incident && { incident, tags: tagsIn(state) };
}

/** `wanted` says which incidents must be there; others may be too. For the open ones, no database is read. */
export async function readSiteRecords(
  store: Records,
  site: string,
  wanted: 'open' | 'all' | { id: string },
): Promise<SiteRecords> {
  const { summaries } = store.audit;
  const withPast = wanted !== 'open';
  const [open, days, imports, own] = await Promise.all([
    openIncidents(store, site),
    summaries.list(site, 'coverage'),
    summaries.list(site, 'imports'),
    withPast ? summaries.list(site, 'incidents', wanted === 'all' ? '' : wanted.id) : [],
  ]);
  const lacks = (part: string): boolean => !imports.some(({ of }) => of === part);
  const incidents = new Map<string, IncidentSummary>();
  own.forEach((summary) => incidents.set(summary.id, summary));
  const update = (incident: Incident): void =>
    void incidents.set(incident.id, withIncident(incidents.get(incident.id), incident));

  if (!withPast) {
    // An earlier finding may have dated the trouble further back than the present one does.
    const reads = [...open.keys()].map((id) => () => summaries.list(site, 'incidents', id));
    const { default: PQueue } = await import('p-queue');
    const found = await new PQueue({ concurrency: 16 }).addAll(reads);
    for (const summary of found.flat()) incidents.set(summary.id, summary);
  }
  for (const { incident } of open.values()) update(incident);
  const history = { site, open, watched: watchedTimes(days) };
  if (!withPast) return { ...history, incidents: [...incidents.values()], databases: [] };

  const databases = new Map<string, DatabaseSummary>();
  for (const summary of await summaries.list(site, 'databases')) databases.set(summary.database.uid, summary);
  const addDatabase = (database: DatabaseRef, summary: DatabaseSummary): void => {
    if (!databases.has(database.uid)) databases.set(database.uid, summary);
  };
  if (lacks('databases'))
    for await (const state of store.databases.all(site)) {
      const { database, observedAt, removed } = state;
      addDatabase(database, withTransition(undefined, database, instant(observedAt), removed));
      for (const incident of [state.incidents.previous, state.incidents.incident])
        if (incident?.ending) update(incident);
    }
  if (lacks('incidents')) {
    // Every incident since the first record of a watch has had a summary from its start.
    const until = days[0]?.watches[0]?.[1];
    for (const record of await store.audit.query({ site, until, actions: INCIDENT_ACTIONS })) {
      const summary = withRecord(incidents.get(record.incidentId ?? ''), record);
      if (summary) incidents.set(summary.id, summary);
    }
  }

  for (const summary of incidents.values()) {
    const { id, database, endedAs, endedAt } = summary;
    if (database && !databases.has(database.uid))
      addDatabase(database, { database, transitions: [], endedAt });
    if (endedAs || open.has(id)) continue;
    const stored = await storedIncident(store, site, summary);
    if (stored) update(stored.incident);
    // The news of its end was lost.
    else
      incidents.set(id, {
        ...summary,
        endedAs: 'unwatched',
        endedAt: summary.steps.at(-1)?.[1] ?? summary.openedAt,
      });
    if (stored && !stored.incident.ending) open.set(id, stored);
  }
  return { ...history, incidents: [...incidents.values()], databases: [...databases.values()] };
}

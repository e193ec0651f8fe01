// What `report` prints.
import { UserError } from '../../shared/core/model/errors.ts';
import { withEvidence, withIncident } from '../../shared/core/reports/incident-summary.ts';
import { periodReport, type PeriodReport } from '../../shared/core/reports/period.ts';
import { incidentReport, type IncidentReport } from '../../shared/core/reports/timeline.ts';
import { DAY, instant } from '../../shared/core/text/time.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { describeIncident } from './incidents.ts';
import { requireKnown, selector } from './select.ts';
import { readSiteRecords, storedIncident } from './site-records.ts';
import { readSites, type RecordOptions } from './source.ts';

const USUAL_PERIOD = 30 * DAY;

export async function readPeriod(
  options: RecordOptions & { until?: number },
  config: Config | undefined,
  name: string | undefined,
): Promise<PeriodReport> {
  const to = Math.min(options.until ?? Infinity, Date.now());
  const from = options.since ?? to - USUAL_PERIOD;
  if (from >= to)
    throw new UserError(
      `--since must be ${options.until === undefined ? 'in the past' : 'before --until, and in the past'}`,
    );
  const sites = await readSites(options, config, (store, site) => readSiteRecords(store, site, 'all'));
  requireKnown(
    sites.flatMap(({ databases }) => databases.map(({ database }) => database)),
    options,
    name,
  );
  const isSelected = selector(options, name);
  const chosen = sites.map((site) => ({
    ...site,
    databases: site.databases.filter(({ database }) => isSelected(database)),
  }));
  return periodReport(chosen, [from, to]);
}

export async function readIncident(
  options: RecordOptions,
  config: Config | undefined,
  id: string,
): Promise<IncidentReport> {
  if (id.startsWith('storm-'))
    throw new UserError(`${id} is a digest of several incidents; pgwhy history ${id} lists them`);
  const reports = await readSites(options, config, async (store, site) => {
    const history = await readSiteRecords(store, site, { id });
    const known = history.incidents.find((each) => each.id === id);
    if (!known) return undefined;
    const { database, since } = known;
    const which = database ? { namespace: database.namespace, name: database.name } : { id };
    const [[kept], stored, records] = await Promise.all([
      store.audit.summaries.list(site, 'evidence', id),
      storedIncident(store, site, known),
      store.audit.query({ site, since, ...which }),
    ]);
    const summary = stored ? withIncident(known, stored.incident) : known;
    const evidence = stored
      ? withEvidence(
          kept,
          stored.incident,
          kept ? Date.now() : instant(stored.incident.openedAt),
          summary.endedAt,
        )
      : kept;
    const now = Date.now();
    const listed = describeIncident(config, history, summary, now);
    return incidentReport({ listed, summary, evidence, history, records }, now);
  });
  const report = reports.find((each) => each !== undefined);
  if (!report)
    throw new UserError(`no incident ${id} is on record; pgwhy incidents --since 90d lists those that are`);
  return report;
}

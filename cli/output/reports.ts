// `report` as Markdown.
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { stepLabel } from '../../shared/core/model/step-label.ts';
import type { Availability, PeriodReport } from '../../shared/core/reports/period.ts';
import type { IncidentReport } from '../../shared/core/reports/timeline.ts';
import { counted } from '../../shared/core/text/plain.ts';
import { formatDuration, instant, SECOND, wholeSeconds } from '../../shared/core/text/time.ts';
import { describeState } from './incidents.ts';
import { cell, fenced, inert } from './inert.ts';

const GAPS_LISTED = 10;
const TIMELINE_LISTED = 200;

/** A section with no rows is left out. Cells must be inert already. */
function table(title: string, head: string[], rows: string[][]): string[] {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return rows.length > 0 ? [`## ${title}`, lines.join('\n')] : [];
}

function span(seconds: number | undefined): string {
  if (!seconds) return '-';
  return seconds < 1 ? 'under 1s' : formatDuration(seconds * SECOND);
}

/** Rounded down, so that only a database that was never down has 100%. */
function percent({ availability }: Availability): string {
  return availability === null ? 'unknown' : `${Math.floor(availability * 100_000 + 1e-7) / 1000}%`;
}

const RECOVERY = ['Incidents', 'Median time to recover', 'Longest'];

function recovery({ incidents, timeToRecover }: Pick<Availability, 'incidents' | 'timeToRecover'>): string[] {
  return [String(incidents), span(timeToRecover?.medianSeconds), span(timeToRecover?.maxSeconds)];
}

function overview({ total, databases }: PeriodReport): string {
  const { availability, downSeconds, unknownSeconds, incidents, recovered, timeToRecover } = total;
  if (databases.length === 0) return 'No database is on record for this period.';
  return [
    availability === null
      ? `The availability of ${counted(databases.length, 'database')} is unknown.`
      : `Availability was ${percent(total)} over ${counted(databases.length, 'database')}, with ${downSeconds > 0 ? `${span(downSeconds)} of` : 'no'} downtime.`,
    unknownSeconds > 0 && `Unknown time, ${span(unknownSeconds)} in all, counts as neither up nor down.`,
    `${counted(incidents, 'incident')}${timeToRecover ? `, of which ${recovered} recovered, in a median of ${span(timeToRecover.medianSeconds)}` : ''}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function periodAsMarkdown(report: PeriodReport): string {
  const { from, to, sites, databases, causes, longestIncidents } = report;
  const named = ({ site, database }: { site: string; database?: DatabaseRef }): string =>
    cell(`${sites.length > 1 ? `${site}:` : ''}${database ? pathOf(database) : ''}`);
  const gaps = sites
    .flatMap(({ site, gaps }) =>
      gaps.map((gap) => ({ site, ...gap, length: instant(gap.to) - instant(gap.from) })),
    )
    .sort((a, b) => b.length - a.length);
  return [
    `# Availability from ${wholeSeconds(from)} to ${wholeSeconds(to)}`,
    overview(report),
    ...table(
      'By database',
      ['Database', 'Availability', 'Up', 'Down', 'Idle', 'Unknown', ...RECOVERY],
      databases.map((each) => [
        `${named(each)}${each.removed ? ` (${each.removed})` : ''}`,
        percent(each),
        ...[each.upSeconds, each.downSeconds, each.idleSeconds, each.unknownSeconds].map(span),
        ...recovery(each),
      ]),
    ),
    ...table(
      'By cause',
      ['Cause', 'Down', ...RECOVERY],
      causes.map((each) => [each.cause, span(each.downSeconds), ...recovery(each)]),
    ),
    ...table(
      'Longest incidents',
      ['Incident', 'Database', 'Health', 'Cause', 'Since', 'Duration', 'State'],
      longestIncidents.map((each) => [
        `\`${each.id}\``,
        named(each),
        each.health,
        each.cause,
        wholeSeconds(each.since),
        span(each.durationSeconds),
        each.state,
      ]),
    ),
    ...table(
      gaps.length > GAPS_LISTED
        ? `Not watched: the longest ${GAPS_LISTED} of ${gaps.length} gaps`
        : 'Not watched',
      ['Site', 'From', 'To', 'Duration'],
      gaps
        .slice(0, GAPS_LISTED)
        .map((gap) => [
          cell(gap.site),
          wholeSeconds(gap.from),
          wholeSeconds(gap.to),
          span(gap.length / SECOND),
        ]),
    ),
  ].join('\n\n');
}

function timelineRows({ timeline }: IncidentReport): string[][] {
  const rows = timeline.map(({ time, action, outcome = 'done', reason }) => [
    wholeSeconds(time),
    cell(outcome === 'done' ? action : `${action} (${outcome})`),
    cell(reason),
  ]);
  const excess = rows.length - TIMELINE_LISTED;
  const note = ['…', '…', `${excess} more, which \`-o json\` lists`];
  return excess > 0 ? rows.toSpliced(TIMELINE_LISTED / 2, excess, note) : rows;
}

function findingAsMarkdown(finding: IncidentReport['findings'][number]): string[] {
  const { health, cause, firstSeenAt, summary, evidence, fix } = finding;
  return [
    `### ${health}: ${cause}, from ${wholeSeconds(firstSeenAt)}`,
    inert(summary),
    ...evidence.flatMap(({ source, text }) => [inert(`${source}:`), fenced(text, 'text')]),
    ...(fix.length > 0 ? ['**The fix that pgwhy advised**'] : []),
    ...fix.flatMap((step, index) => [
      `**${stepLabel(step, index)}** ${inert(step.text)}`,
      ...(step.command ? [fenced(step.command, 'sh')] : []),
    ]),
  ];
}

export function incidentAsMarkdown(report: IncidentReport): string {
  const { incident, findings } = report;
  const { id, site, database, health, cause, since, openedAt, endedAt, firstAcknowledgedAt, relapses } =
    incident;
  const later = (time: string | undefined): string | undefined =>
    time && `${wholeSeconds(time)}, after ${formatDuration(Math.max(0, instant(time) - instant(since)))}`;
  const facts = {
    Incident: `\`${id}\``,
    Site: inert(site),
    State: inert(describeState(incident)),
    Began: wholeSeconds(since),
    Opened: later(openedAt),
    Acknowledged: later(firstAcknowledgedAt),
    Ended: later(endedAt),
    Relapses: relapses,
    'Seen to be down': incident.downSeconds > 0 && span(incident.downSeconds),
    Unknown: incident.unknownSeconds > 0 && span(incident.unknownSeconds),
  };
  return [
    `# ${inert(database ? pathOf(database) : site)}: ${health}, ${cause}`,
    ...(incident.summary ? [inert(incident.summary)] : []),
    Object.entries(facts)
      .flatMap(([label, value]) => (value ? `- **${label}:** ${value}` : []))
      .join('\n'),
    ...table('Timeline', ['Time', 'What', 'Detail'], timelineRows(report)),
    '## Evidence',
    ...(findings.length > 0 ? findings.flatMap(findingAsMarkdown) : ['None was kept for this incident.']),
  ].join('\n\n');
}

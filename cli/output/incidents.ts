import { pathOf } from '../../shared/core/model/names.ts';
import type { ListedIncident, ListedSilence } from '../../shared/core/reports/listing.ts';
import { clip, plain } from '../../shared/core/text/plain.ts';
import { formatDuration, SECOND, wholeSeconds } from '../../shared/core/text/time.ts';
import type { IncidentList } from '../records/incidents.ts';
import type { Paint } from './colour.ts';

/** One long name does not widen every row. */
const COLUMN_WIDTH = 50;

export function describeSilence({ until, by, reason, endsOnRecovery, receivers }: ListedSilence): string {
  return [
    'silenced',
    receivers && `for ${receivers.join(', ')}`,
    until && `until ${wholeSeconds(until)}${endsOnRecovery ? ' or recovery' : ''}`,
    by && `by ${by}`,
    reason && `(${clip(reason, 200)})`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function describeState({
  state,
  acknowledgedBy,
  isAcknowledgementOutdated,
  silence,
}: ListedIncident): string {
  if (!acknowledgedBy && !silence) return state;
  const parts = [
    state,
    acknowledgedBy &&
      `acknowledged by ${acknowledgedBy}${isAcknowledgementOutdated ? ' before it got worse' : ''}`,
    silence && describeSilence(silence),
  ];
  return plain(parts.filter(Boolean).join(', '));
}

function column(title: string, cells: string[]): { title: string; cells: string[]; width: number } {
  const longest = cells.reduce((length, cell) => Math.max(length, cell.length), title.length);
  return { title, cells, width: Math.min(longest, COLUMN_WIDTH) };
}

export function incidentsAsText({ incidents, sites }: IncidentList, paint: Paint): string {
  const named = ({ site, database }: ListedIncident): string =>
    database ? `${sites.length > 1 ? `${site}:` : ''}${pathOf(database)}` : `site ${plain(site)}`;
  const columns = [
    column(
      'ID',
      incidents.map(({ id }) => id),
    ),
    column('DATABASE', incidents.map(named)),
    column(
      'HEALTH',
      incidents.map(({ health }) => health),
    ),
    column(
      'CAUSE',
      incidents.map(({ cause, otherCauses }) => (otherCauses ? [cause, ...otherCauses].join() : cause)),
    ),
    column(
      'SINCE',
      incidents.map(({ since }) => since),
    ),
    column(
      'DURATION',
      incidents.map(({ durationSeconds }) => formatDuration(durationSeconds * SECOND)),
    ),
  ];
  const spaces = Array.from({ length: COLUMN_WIDTH + 1 }, (_, count) => ' '.repeat(count + 2));
  const lines = incidents.map((incident, row) => {
    let line = '';
    for (const { title, cells, width } of columns) {
      const cell = cells[row] ?? '';
      const isAlarming = title === 'HEALTH' && incident.state === 'open';
      line += isAlarming ? paint(cell === 'Down' ? 'red' : 'yellow', cell) : cell;
      line += spaces[Math.max(0, width - cell.length)] ?? '';
    }
    return line + describeState(incident);
  });
  const head = [...columns.map(({ title, width }) => title.padEnd(width)), 'STATE'].join('  ');
  return `${head}\n${lines.join('\n')}`;
}

import { pathOf } from '../../shared/core/model/diagnosis.ts';
import type { ListedIncident, ListedSilence } from '../../shared/core/reports/listing.ts';
import { clip, plain } from '../../shared/core/text/plain.ts';
import { formatDuration, SECOND, wholeSeconds } from '../../shared/core/text/time.ts';
import type { IncidentList } from '../records/incidents.ts';
import type { Paint } from './colour.ts';

/** One long name does not widen every row. */
const COLUMN_WIDTH = 50;
const HEALTH_COLUMN = 2;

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

export function describeState({ state, acknowledgedBy, silence }: ListedIncident): string {
  if (!acknowledgedBy && !silence) return state;
  const parts = [
    state,
    acknowledgedBy && `acknowledged by ${acknowledgedBy}`,
    silence && describeSilence(silence),
  ];
  return plain(parts.filter(Boolean).join(', '));
}

export function incidentsAsText({ incidents, sites }: IncidentList, paint: Paint): string {
  const rows = incidents.map((incident) => {
    const { id, site, database, health, cause, otherCauses, since, durationSeconds } = incident;
    return [
      id,
      database ? `${sites.length > 1 ? `${site}:` : ''}${pathOf(database)}` : `site ${plain(site)}`,
      health,
      otherCauses ? [cause, ...otherCauses].join() : cause,
      `${since.slice(0, 19)}Z`,
      formatDuration(durationSeconds * SECOND),
      describeState(incident),
    ];
  });
  const head = ['ID', 'DATABASE', 'HEALTH', 'CAUSE', 'SINCE', 'DURATION', 'STATE'];
  const widths = head.map((title, column) =>
    column === head.length - 1
      ? 0
      : rows.reduce(
          (widest, row) => Math.max(widest, Math.min(row[column]?.length ?? 0, COLUMN_WIDTH)),
          title.length,
        ),
  );
  const line = (row: string[], incident?: ListedIncident): string =>
    row
      .map((text, column) => {
        const padded = text.padEnd(widths[column] ?? 0);
        const isAlarming = column === HEALTH_COLUMN && incident?.state === 'open';
        return isAlarming ? paint(text === 'Down' ? 'red' : 'yellow', padded) : padded;
      })
      .join('  ');
  return [line(head), ...rows.map((row, index) => line(row, incidents[index]))].join('\n');
}

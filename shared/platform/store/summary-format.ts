// How summaries are stored. An incident's is a JSON array, which is a third as long as an object and as much faster to read.
import type { Cause } from '../../core/model/causes.ts';
import type { Health } from '../../core/model/diagnosis.ts';
import type { IncidentStep, IncidentSummary, Summaries, SummaryKind } from '../../core/model/summaries.ts';

/** A field that is added goes at the end, and is optional. */
type Row = [
  endedAt: number | null,
  endedAs: IncidentSummary['endedAs'] | null,
  id: string,
  revision: number,
  since: number,
  startedAfter: number,
  openedAfter: number,
  worstRevision: number,
  health: Health,
  cause: Cause,
  /** With times that count from `since`. */
  steps: IncidentStep[],
  database: [operator: string, namespace: string, name: string, uid: string] | null,
  relapses: number,
  acknowledgement: [by: string, at: string] | null,
];

function toRow(incident: IncidentSummary): Row {
  const { since, worst, database, acknowledgement } = incident;
  return [
    incident.endedAt ?? null,
    incident.endedAs ?? null,
    incident.id,
    incident.revision,
    since,
    incident.startedAt - since,
    incident.openedAt - since,
    worst.revision,
    worst.health,
    worst.cause,
    incident.steps.map((step) => step.with(1, step[1] - since) as IncidentStep),
    database ? [database.operator, database.namespace, database.name, database.uid] : null,
    incident.relapses ?? 0,
    acknowledgement ? [acknowledgement.by, acknowledgement.at] : null,
  ];
}

/** By index: destructuring an array is several times slower in code that has only just started. */
function fromRow(row: Row): IncidentSummary {
  const { 4: since, 10: steps, 11: database, 13: acknowledgement } = row;
  for (const step of steps) step[1] += since;
  return {
    endedAt: row[0] ?? undefined,
    endedAs: row[1] ?? undefined,
    id: row[2],
    revision: row[3],
    since,
    startedAt: since + row[5],
    openedAt: since + row[6],
    worst: { revision: row[7], health: row[8], cause: row[9] },
    steps,
    database: database
      ? { operator: database[0], namespace: database[1], name: database[2], uid: database[3] }
      : undefined,
    relapses: row[12] || undefined,
    acknowledgement: acknowledgement ? { by: acknowledgement[0], at: acknowledgement[1] } : undefined,
  };
}

export function encodeSummary(kind: SummaryKind, value: Summaries[SummaryKind]): string {
  return JSON.stringify(kind === 'incidents' ? toRow(value as IncidentSummary) : value);
}

/** `stored` is parsed JSON. */
export function decodeSummary<Kind extends SummaryKind>(kind: Kind, stored: unknown): Summaries[Kind] {
  return (kind === 'incidents' ? fromRow(stored as Row) : stored) as Summaries[Kind];
}

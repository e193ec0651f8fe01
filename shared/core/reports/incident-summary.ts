// Folds the news of an incident into its summary and its evidence. News may come twice, and in any order.
import type { AuditRecord } from '../model/audit.ts';
import type { Cause } from '../model/causes.ts';
import type { Health } from '../model/diagnosis.ts';
import type { Ending, Incident } from '../model/incident.ts';
import { findingsOf } from '../model/findings.ts';
import type { IncidentEvidence, IncidentStep, IncidentSummary } from '../model/summaries.ts';
import { instant } from '../text/time.ts';

/** These keep an incident that flaps for weeks well within a DynamoDB item. */
const MAX = { steps: 1000, findings: 12, changes: 50, notes: 50 };

const MILDEST_FIRST: Health[] = ['Degraded', 'Blocked', 'Down'];

type Worst = IncidentSummary['worst'];

function worse(known: Worst | undefined, next: Worst): Worst {
  if (!known) return next;
  const order = MILDEST_FIRST.indexOf(next.health) - MILDEST_FIRST.indexOf(known.health);
  return (order || next.revision - known.revision) >= 0 ? next : known;
}

function inOrder(steps: IncidentStep[]): IncidentStep[] {
  const sorted = steps.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  if (sorted.length <= MAX.steps) return sorted;
  const turns = sorted.filter((step, index) => index === 0 || step[2] !== sorted[index - 1]?.[2]);
  return turns.toSpliced(1, Math.max(0, turns.length - MAX.steps));
}

function earliestSignOf({ startedAt, finding }: Incident): number {
  return Math.min(instant(startedAt), instant(finding.since ?? startedAt));
}

/** `time` is that of the event. Without one, the incident is as stored, which does not say when it last changed. */
export function withIncident(
  known: IncidentSummary | undefined,
  incident: Incident,
  time?: number,
): IncidentSummary {
  const { id, database, revision, health, finding, ending } = incident;
  const openedAt = instant(incident.openedAt);
  const steps = known?.steps ?? [];
  const isLatest = revision >= (known?.revision ?? 0);
  const changedAt = time ?? (isLatest && known?.endedAs ? openedAt : undefined);
  const step: IncidentStep[] = ending
    ? [[revision, instant(ending.at)]]
    : changedAt === undefined
      ? []
      : [[revision, changedAt, health]];

  return {
    id,
    database,
    revision: Math.max(revision, known?.revision ?? 0),
    since: Math.min(earliestSignOf(incident), known?.since ?? Infinity),
    startedAt: instant(incident.startedAt),
    openedAt: Math.min(openedAt, known?.openedAt ?? Infinity),
    worst: worse(known?.worst, { revision, health, cause: finding.cause }),
    steps: steps.some((each) => each[0] === revision) ? steps : inOrder([...steps, ...step]),
    relapses: isLatest ? incident.relapses : known?.relapses,
    acknowledgement: isLatest
      ? (incident.acknowledgement ?? known?.acknowledgement)
      : (known?.acknowledgement ?? incident.acknowledgement),
    endedAs: isLatest ? ending?.as : known?.endedAs,
    endedAt: isLatest ? ending && instant(ending.at) : known?.endedAt,
  };
}

function distinct<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export function withEvidence(
  known: IncidentEvidence | undefined,
  incident: Incident,
  time: number,
  endedAt: number | undefined,
): IncidentEvidence {
  const { revision, health, changes = [], notes = [] } = incident;
  const findings = [...(known?.findings ?? [])];
  for (const finding of findingsOf(incident)) {
    const index = findings.findIndex(
      (each) => each.health === health && each.finding.cause === finding.cause,
    );
    const last = findings[index];
    const newest = last && last.revision > revision ? last : { revision, health, finding };
    findings[last ? index : findings.length] = {
      ...newest,
      firstSeenAt: Math.min(time, last?.firstSeenAt ?? Infinity),
    };
  }
  return {
    findings: findings.sort((a, b) => a.firstSeenAt - b.firstSeenAt).slice(0, MAX.findings),
    changes: distinct([...(known?.changes ?? []), ...changes], ({ time, object, field }) =>
      [time, object.kind, object.name, field].join(),
    )
      .sort((a, b) => instant(b.time) - instant(a.time))
      .slice(-MAX.changes),
    notes: distinct([...(known?.notes ?? []), ...notes], ({ id }) => id).slice(-MAX.notes),
    endedAt,
  };
}

export const INCIDENT_ACTIONS = ['incident.opened', 'incident.changed', 'incident.closed'];

/** As in `Down/CrashLoop (relapse 1, flapping): pg is down…` and `recovered: pg is serving…`. */
const REASON = /^(\w+)(?:\/(\w+))?(?: \((?:relapse (\d+))?[^)]*\))?: /;

/** Adds an audit record to an incident that is older than its summary. Records must come oldest first. */
export function withRecord(
  known: IncidentSummary | undefined,
  { incidentId: id, database, time: recordedAt, reason }: AuditRecord,
): IncidentSummary | undefined {
  const [, verdict, cause, relapses] = REASON.exec(reason) ?? [];
  const time = instant(recordedAt);
  const isKnown = known?.steps.some((step) => (step[0] > 0 ? step[1] <= time : step[1] === time));
  if (!id || !verdict || isKnown) return known;
  const isLatest = !known?.revision;
  if (!cause) {
    const ending = isLatest && { endedAs: verdict as Ending['as'], endedAt: time };
    return known && { ...known, steps: inOrder([...known.steps, [0, time]]), ...ending };
  }
  const health = verdict as Health;
  const worst = { revision: 0, health, cause: cause as Cause };
  return {
    ...(known ?? { id, database, revision: 0, since: time, startedAt: time }),
    openedAt: Math.min(time, known?.openedAt ?? Infinity),
    worst: worse(known?.worst, worst),
    steps: inOrder([...(known?.steps ?? []), [0, time, health]]),
    ...(isLatest && { endedAs: undefined, endedAt: undefined }),
    ...(isLatest && relapses && { relapses: Number(relapses) }),
  };
}

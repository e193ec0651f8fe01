// One incident from beginning to end, for a post-mortem.
import type { AuditRecord } from '../model/audit.ts';
import type { Change, Finding, Health } from '../model/diagnosis.ts';
import type { IncidentEvidence, IncidentSummary } from '../model/summaries.ts';
import { formatDuration, instant, SECOND, timestamp } from '../text/time.ts';
import { INCIDENT_ACTIONS } from './incident-summary.ts';
import { difference, type Interval } from './intervals.ts';
import type { ListedIncident } from './listing.ts';
import { seconds, type SiteHistory } from './period.ts';
import { measure, WatchClock } from './uptime.ts';

export type TimelineEntry = Pick<AuditRecord, 'time' | 'action' | 'reason'> &
  Partial<Pick<AuditRecord, 'actor' | 'outcome'>>;

export interface IncidentReport {
  incident: ListedIncident & { downSeconds: number; unknownSeconds: number; firstAcknowledgedAt?: string };
  timeline: TimelineEntry[];
  findings: (Finding & { health: Health; firstSeenAt: string })[];
  changes: Change[];
}

export interface IncidentSources {
  listed: ListedIncident;
  summary: IncidentSummary;
  evidence: IncidentEvidence | undefined;
  history: SiteHistory;
  /** Those of its database since it began. */
  records: AuditRecord[];
}

/** These only mirror a diagnosis into Kubernetes. */
const ROUTINE = ['conditions.write', 'event.create'];

const isAcknowledgement = ({ action, outcome }: TimelineEntry): boolean =>
  action === 'ack.begin' && outcome === 'done';

function recordsOf({ summary, records }: IncidentSources, [from, to]: Interval): AuditRecord[] {
  const own = records.filter(({ incidentId, database, time }) =>
    incidentId
      ? incidentId === summary.id
      : database?.uid === summary.database?.uid && instant(time) >= from && instant(time) <= to,
  );
  const steps = new Set(
    own.filter(({ action }) => INCIDENT_ACTIONS.includes(action)).map(({ time }) => time),
  );
  return own.filter(({ action, outcome, time }) =>
    action === 'diagnosis.changed' ? !steps.has(time) : outcome !== 'done' || !ROUTINE.includes(action),
  );
}

function describeChange({ manager = 'Someone', object, field, from, to }: Change): string {
  const values = `${from === undefined ? '' : ` from "${from}"`}${to === undefined ? '' : ` to "${to}"`}`;
  return `${manager} changed ${field} of ${object.kind} ${object.name}${values}.`;
}

function timelineOf(sources: IncidentSources, period: Interval): TimelineEntry[] {
  const { summary, evidence, history } = sources;
  const records = recordsOf(sources, period);
  const { acknowledgement } = summary;
  const isRecorded = (text: string): boolean => records.some(({ reason }) => reason.includes(text));
  const entries: TimelineEntry[] = [
    ...(evidence?.changes ?? []).map((change) => ({
      time: change.time,
      action: 'edit',
      actor: change.manager,
      reason: describeChange(change),
    })),
    { time: timestamp(summary.since), action: 'trouble.began', reason: 'The trouble began.' },
    ...records.map(({ time, action, actor, outcome, reason }) => ({ time, action, actor, outcome, reason })),
    ...(evidence?.notes ?? [])
      .filter(({ text }) => !isRecorded(text))
      .map(({ time, text }) => ({ time, action: 'note', reason: text })),
    ...difference([period], history.watched)
      .filter(([from, to]) => to - from >= SECOND)
      .map(([from, to]) => ({
        time: timestamp(from),
        action: 'watch.gap',
        reason: `There is no record that pgwhy watched for the next ${formatDuration(to - from)}.`,
      })),
  ];
  if (acknowledgement && !records.some(isAcknowledgement)) {
    const { at: time, by: actor } = acknowledgement;
    entries.push({ time, action: 'acknowledged', actor, reason: `${actor} acknowledged it.` });
  }
  if (summary.endedAs === 'recovered')
    entries.push({ time: timestamp(period[1]), action: 'trouble.ended', reason: 'The trouble ended.' });
  return entries.sort((a, b) => instant(a.time) - instant(b.time));
}

/** An incident that is older than summaries has its words only in its records. */
function worstSummary({ summary: { id, worst }, evidence, records }: IncidentSources): string | undefined {
  const kept = evidence?.findings.find(
    ({ health, finding }) => health === worst.health && finding.cause === worst.cause,
  );
  const recorded = records.findLast(
    ({ incidentId, reason }) => incidentId === id && reason.startsWith(`${worst.health}/${worst.cause}`),
  );
  return kept?.finding.summary ?? recorded?.reason.replace(/^.*?: /, '');
}

export function incidentReport(sources: IncidentSources, now: number): IncidentReport {
  const { listed, summary, evidence, history } = sources;
  const period: Interval = [summary.since, summary.endedAt ?? now];
  const own = history.databases.find(({ database }) => database.uid === summary.database?.uid);
  const { down, unknown } = measure(
    own?.transitions ?? [],
    [summary],
    new WatchClock(history.watched, period),
  );
  const timeline = timelineOf(sources, period);
  const first = timeline.find(isAcknowledgement);
  return {
    incident: {
      ...listed,
      firstAcknowledgedAt: first?.time ?? listed.acknowledgedAt,
      summary: listed.summary ?? worstSummary(sources),
      downSeconds: seconds(down),
      unknownSeconds: seconds(unknown),
    },
    timeline,
    findings: (evidence?.findings ?? []).map(({ health, firstSeenAt, finding }) => ({
      health,
      firstSeenAt: timestamp(firstSeenAt),
      ...finding,
    })),
    changes: evidence?.changes ?? [],
  };
}

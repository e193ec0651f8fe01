import type { EventFor } from '../../shared/platform/bus/subscriptions.ts';
import { auditRecord, type AuditRecord } from '../../shared/core/model/audit.ts';
import type { EventOf } from '../../shared/core/model/events.ts';
import { parseOrThrow } from '../../shared/core/model/parse.ts';

export type RecordedEvent = Exclude<EventFor<'audit'>, EventOf<'site.heartbeat'>>;

export function recordOf(event: RecordedEvent, site: string): AuditRecord {
  const { id, time } = event.detail;
  const decided = {
    id,
    time,
    site,
    actor: 'classify',
    action: event['detail-type'],
    outcome: 'done',
  } as const;
  switch (event['detail-type']) {
    case 'action.recorded':
      return parseOrThrow(auditRecord, { ...event.detail, site }, 'An action');
    case 'diagnosis.changed': {
      const { database, incidentId, health, cause, summary } = event.detail;
      const verdict = cause && health !== 'Unknown' ? `${health}/${cause}` : health;
      return { ...decided, database, incidentId, reason: `${verdict}: ${summary}` };
    }
    default: {
      const { id: incidentId, database, health, finding, ending, relapses, flapping } = event.detail.incident;
      const isRelapse = relapses && event['detail-type'] === 'incident.opened';
      const marks = [isRelapse ? `relapse ${relapses}` : [], flapping ? 'flapping' : []].flat().join(', ');
      const [verdict, summary] = ending
        ? [ending.as, ending.summary]
        : [`${health}/${finding.cause}`, finding.summary];
      const { otherFindings = [], formerCauses } = event.detail.incident;
      const others = [
        ...otherFindings.map((other) => `Also ${other.cause}: ${other.summary}`),
        ...(formerCauses ? [`No longer a cause: ${formerCauses.join(', ')}.`] : []),
      ];
      const reason = [`${verdict}${marks ? ` (${marks})` : ''}: ${summary}`, ...(ending ? [] : others)].join(
        ' ',
      );
      return { ...decided, database, incidentId, reason };
    }
  }
}

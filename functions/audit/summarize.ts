import { STATE_OF } from '../../shared/core/reports/watched.ts';
import { instant } from '../../shared/core/text/time.ts';
import type { AuditTrail } from '../../shared/platform/store/store.ts';
import { keepIncident, keepTransition } from '../../shared/platform/store/summaries.ts';
import type { RecordedEvent } from './record.ts';

export async function summarize(trail: AuditTrail, event: RecordedEvent, site: string): Promise<void> {
  const time = instant(event.detail.time);
  switch (event['detail-type']) {
    case 'diagnosis.changed':
      return keepTransition(trail, site, event.detail.database, time, STATE_OF[event.detail.health]);
    case 'action.recorded': {
      const { database, action, reason } = event.detail;
      if (!database || action !== 'database.removed') return;
      return keepTransition(
        trail,
        site,
        database,
        time,
        reason.includes('deleted') ? 'deleted' : 'unwatched',
      );
    }
    default:
      return keepIncident(trail, site, event.detail.incident, time);
  }
}

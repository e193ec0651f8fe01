import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import type { AuditRecord } from '../../shared/core/model/audit.ts';
import type { EventOf } from '../../shared/core/model/events.ts';
import type { AuditTrail } from '../../shared/platform/store/store.ts';
import { recordOf, type RecordedEvent } from './record.ts';
import { summarize } from './summarize.ts';

/**
 * Appends to the audit trail, and keeps its summaries. `copy` gets each record first, so a crash may repeat a copy but
 * never lose one. There are heartbeats only on AWS.
 */
export function auditHandler(
  trail: AuditTrail,
  copy: (record: AuditRecord) => Promise<void> | void,
  onHeartbeat?: (event: EventOf<'site.heartbeat'>, site: string) => Promise<void>,
): Handler {
  return createHandler('audit', async (event: RecordedEvent | EventOf<'site.heartbeat'>, site) => {
    if (event['detail-type'] === 'site.heartbeat') return onHeartbeat?.(event, site);
    const record = recordOf(event, site);
    if (!(await trail.has(site, record.id))) {
      await copy(record);
      await trail.append(record);
    }
    await summarize(trail, event, site);
  });
}

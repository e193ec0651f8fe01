import { createHandler, type Handler } from '../../shared/platform/bus/handler.ts';
import type { AuditRecord } from '../../shared/core/model/audit.ts';
import type { AuditTrail } from '../../shared/platform/store/store.ts';
import { recordOf } from './record.ts';

/** Appends to the audit trail. `copy` gets each record first, so a crash may repeat a copy but never lose one. */
export function auditHandler(
  trail: AuditTrail,
  copy: (record: AuditRecord) => Promise<void> | void,
): Handler {
  return createHandler('audit', async (event, site) => {
    const record = recordOf(event, site);
    if (await trail.has(site, record.id)) return;
    await copy(record);
    await trail.append(record);
  });
}

import { createHandler, type Handler } from '../../shared/bus/handler.ts';
import type { AuditRecord } from '../../shared/contracts/audit.ts';
import type { AuditTrail } from '../../shared/store/store.ts';
import { recordOf } from './record.ts';

/** Appends to the audit trail. `onRecord` hears of each record once, however often its event arrives. */
export function auditHandler(trail: AuditTrail, onRecord: (record: AuditRecord) => void): Handler {
  return createHandler('audit', async (event, site) => {
    const record = recordOf(event, site);
    if (await trail.append(record)) onRecord(record);
  });
}

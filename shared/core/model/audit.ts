import * as z from 'zod';
import { databaseRef } from './diagnosis.ts';
import { time } from './fields.ts';

/** Something that pgwhy did, failed to do, or decided not to do. */
export const action = z.object({
  database: databaseRef.optional(),
  incidentId: z.string().optional(),
  /** The storm digest that this concerns. */
  digestId: z.string().optional(),
  /** The function or command that acted. */
  actor: z.string(),
  action: z.string(),
  outcome: z.enum(['done', 'failed', 'skipped', 'dry-run']),
  reason: z.string(),
});
export type Action = z.infer<typeof action>;

export const auditRecord = z.object({ id: z.string(), time, site: z.string(), ...action.shape });
export type AuditRecord = z.infer<typeof auditRecord>;

// What each table holds, and what both stores must know of it.
import type * as z from 'zod';
import {
  databaseState,
  delivery,
  lease,
  siteState,
  type DatabaseState,
  type Delivery,
  type Lease,
  type SiteState,
} from '../contracts/state.ts';
import { DAY } from '../text/time.ts';

export interface TableKind<Value> {
  schema: z.ZodType<Value>;
  /** It may be deleted after `KEEP_FINISHED`. */
  isFinished: (value: Value) => boolean;
  /** The sweep must find it without reading all the others. */
  needsAttention: (value: Value) => boolean;
}

/** Longer than any event is retried or kept as a dead letter, so that nothing late finds its record missing. */
export const KEEP_FINISHED = 15 * DAY;

const never = (): boolean => false;

export const TABLES: {
  databases: TableKind<DatabaseState>;
  sites: TableKind<SiteState>;
  deliveries: TableKind<Delivery>;
  leases: TableKind<Lease>;
} = {
  databases: {
    schema: databaseState,
    isFinished: ({ removed, outbox }) => Boolean(removed) && outbox.length === 0,
    needsAttention: ({ outbox, incidents: { incident } }) =>
      outbox.length > 0 || (incident !== undefined && !incident.ending),
  },
  sites: { schema: siteState, isFinished: never, needsAttention: never },
  deliveries: { schema: delivery, isFinished: ({ told }) => told?.closed ?? false, needsAttention: never },
  leases: { schema: lease, isFinished: () => true, needsAttention: never },
};

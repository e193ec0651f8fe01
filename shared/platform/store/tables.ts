// What each table holds, and what both stores must know of it.
import type * as z from 'zod';
import { delivery, member, receiverStatus, storm, timer } from '../../core/model/delivery.ts';
import { siteRebuilds } from '../../core/model/rebuild.ts';
import { databaseState, lease, siteState } from '../../core/model/state.ts';
import { DAY } from '../../core/text/time.ts';
import type { Store, Table } from './store.ts';

export interface TableKind<Value> {
  schema: z.ZodType<Value>;
  /** It may be deleted after `KEEP_FINISHED`. */
  isFinished: (value: Value) => boolean;
  /** The sweep must find it without reading all the others. */
  needsAttention: (value: Value) => boolean;
  /** When it starts to need attention, if not at once. */
  dueAt?: (value: Value) => number | undefined;
}

/** Longer than any event is retried or kept as a dead letter, so that nothing late finds its record missing. */
export const KEEP_FINISHED = 15 * DAY;

const never = (): boolean => false;

type Tables = Omit<Store, 'audit'>;
export type TableName = keyof Tables;

const TABLES: { [Name in TableName]: Tables[Name] extends Table<infer Value> ? TableKind<Value> : never } = {
  databases: {
    schema: databaseState,
    isFinished: ({ removed, outbox }) => Boolean(removed) && outbox.length === 0,
    needsAttention: ({ outbox, incidents: { incident } }) =>
      outbox.length > 0 || (incident !== undefined && !incident.ending),
  },
  sites: { schema: siteState, isFinished: never, needsAttention: never },
  rebuilds: { schema: siteRebuilds, isFinished: never, needsAttention: never },
  deliveries: {
    schema: delivery,
    isFinished: ({ told, attempt, incident }) =>
      !attempt && (told ? !told.isOpen : Boolean(incident?.ending)),
    needsAttention: never,
  },
  timers: {
    schema: timer,
    isFinished: ({ dueAt }) => dueAt === undefined,
    needsAttention: ({ dueAt }) => dueAt !== undefined,
    dueAt: ({ dueAt }) => dueAt,
  },
  members: { schema: member, isFinished: ({ ended }) => ended !== undefined, needsAttention: never },
  storms: { schema: storm, isFinished: () => true, needsAttention: never },
  receivers: { schema: receiverStatus, isFinished: () => true, needsAttention: never },
  leases: { schema: lease, isFinished: () => true, needsAttention: never },
};

export function openTables(open: (name: TableName, kind: TableKind<unknown>) => Table<unknown>): Tables {
  const kinds = Object.entries(TABLES) as [TableName, TableKind<unknown>][];
  return Object.fromEntries(kinds.map(([name, kind]) => [name, open(name, kind)])) as Tables;
}

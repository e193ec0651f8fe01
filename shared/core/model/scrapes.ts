// What the instances' metrics and status showed to be wrong. Sizes are in bytes, and times in milliseconds.
import * as z from 'zod';
import { name, text } from './fields.ts';

const volume = z.object({
  claim: name,
  capacity: z.number(),
  /** A lower bound: the databases and the WAL, without temporary files or the file system's own use. */
  used: z.number(),
  /** Zero if it does not grow, and absent if that is not known. */
  bytesPerSecond: z.number().optional(),
});
export type VolumeUse = z.infer<typeof volume>;

/** The connections that share an application, a role and a state. */
const sessions = z.object({
  application: text,
  user: text,
  state: text,
  count: z.number(),
  oldestTransaction: z.number().optional(),
});
export type Sessions = z.infer<typeof sessions>;

const slot = z.object({
  name: text,
  isLogical: z.boolean(),
  isActive: z.boolean(),
  retained: z.number(),
  /** It keeps vacuum from removing and freezing rows. */
  holdsXmin: z.boolean().optional(),
});
export type Slot = z.infer<typeof slot>;

const sign = z.discriminatedUnion('cause', [
  z.object({ cause: z.literal('SyncReplicasMissing'), required: z.number(), streaming: z.array(text) }),
  z.object({
    cause: z.literal('ReplicationBroken'),
    instance: name,
    /** It is a replica cluster's primary, which follows another database. */
    isOfSource: z.boolean(),
    isReceiving: z.boolean().optional(),
    behind: z.number().optional(),
  }),
  z.object({
    cause: z.literal('ReplicationLagging'),
    instance: name,
    phase: z.enum(['shipping', 'replay', 'paused']),
    behind: z.number().optional(),
    lag: z.number().optional(),
    /** A query on the replica, which replay may be waiting for. */
    blocker: sessions.optional(),
    /** Only its status tells whether replay is paused, and that was not read. */
    mayBePaused: z.boolean().optional(),
  }),
  z.object({ cause: z.literal('SlotRetainsWAL'), slot, volume }),
  z.object({
    cause: z.literal('DiskFilling'),
    volume,
    isWalVolume: z.boolean(),
    grows: z.enum(['data', 'wal', 'archive', 'slot']),
    /** The size of what grows. */
    size: z.number(),
    largestDatabase: text.optional(),
  }),
  z.object({
    cause: z.literal('ConnectionsExhausted'),
    /** PostgreSQL's words, if it refuses the exporter too. */
    refusal: text.optional(),
    /** As last read. */
    usage: z
      .object({ at: z.number(), used: z.number(), limit: z.number(), holders: z.array(sessions) })
      .optional(),
  }),
  z.object({
    cause: z.literal('WraparoundRisk'),
    database: text,
    counter: z.enum(['transaction', 'multixact']),
    age: z.number(),
    slot: slot.optional(),
    standby: text.optional(),
    transaction: sessions.optional(),
  }),
]);
export type Sign = z.infer<typeof sign>;
export type SignOf<Cause extends Sign['cause']> = Extract<Sign, { cause: Cause }>;

const symptom = z.object({
  /** The check that shows it, such as `slots` or `replica/pg-2`. */
  check: z.string(),
  /** Where it was read. */
  pod: name,
  sign,
  since: z.number(),
  /** The last scrape that showed it. */
  seenAt: z.number(),
  /** No earlier scrape showed the check to pass, so it may be older than `since`. */
  isUndated: z.boolean().optional(),
});
export type Symptom<Of extends Sign = Sign> = Omit<z.infer<typeof symptom>, 'sign'> & { sign: Of };

/** Where an instance stands in the WAL. */
const position = z.object({
  systemId: text.optional(),
  timeline: z.number().optional(),
  inRecovery: z.boolean().optional(),
  /** The end of the WAL that it has written or received. */
  written: z.number().optional(),
  replayed: z.number().optional(),
  isReceiving: z.boolean().optional(),
  /** The instances that stream from it. */
  followers: z.array(text).optional(),
});
export type Position = z.infer<typeof position>;

export const scrapes = z.object({
  symptoms: z.array(symptom),
  /** The checks that some scrape has answered. Any other is unknown. */
  checked: z.array(z.string()),
  /** The last scrape that answered any. */
  readAt: z.number().optional(),
  /** What the last scrape could not read, and why. */
  unread: z.array(z.object({ source: text, reason: text })),
  /** Nothing will be scraped again to see whether a symptom lasts. */
  isSingleLook: z.boolean().optional(),
  /** Someone waits for it to be well, so even what a start explains counts at once. */
  isAwaited: z.boolean().optional(),
  /** By instance. Only a single look has them, for a rebuild's guards. */
  positions: z.record(name, position).optional(),
});
export type Scrapes = z.infer<typeof scrapes>;

/** The log of a ready pod may tell why these causes hold. */
export function wantsReadyLogs(found: Scrapes | undefined): boolean {
  const causes = /^(?:ReplicationBroken|SyncReplicasMissing|ConnectionsExhausted)$/;
  return found?.symptoms.some(({ sign }) => causes.test(sign.cause)) ?? false;
}

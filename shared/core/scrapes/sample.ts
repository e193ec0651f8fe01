// What one instance tells without a login, under any operator. A field that is absent is unknown.
import type { Position, Sessions, Slot } from '../model/scrapes.ts';

/** A row of pg_stat_replication. */
export interface Sender {
  name: string;
  /** False while it still catches up. */
  isStreaming?: boolean;
  isSynchronous?: boolean;
  /** Bytes of WAL that the standby has not yet flushed, and not yet replayed. */
  unflushed?: number;
  unreplayed?: number;
  flushLag?: number;
  replayLag?: number;
  xminAge?: number;
}

export interface DatabaseStats {
  name: string;
  size?: number;
  xidAge?: number;
  mxidAge?: number;
}

/** Sizes are in bytes, and times in milliseconds. */
export interface Sample extends Omit<Position, 'followers'> {
  /** Its WAL receiver has a working connection, and does not merely exist. */
  isStreaming?: boolean;
  isPaused?: boolean;
  /** The commit time of the last transaction that it has replayed. */
  replayedCommitAt?: number;
  /** How long ago that was, if it has WAL left to replay. */
  replayAge?: number;
  applyDelay?: number;

  /** The number in synchronous_standby_names. */
  syncRequired?: number;
  senders?: Sender[];
  senderCount?: number;
  /** `senders` leaves out standbys from outside the database. */
  hasOwnSendersOnly?: boolean;

  slots?: Slot[];
  /** max_slot_wal_keep_size, if that is set. */
  slotLimit?: number;
  databases?: DatabaseStats[];
  walBytes?: number;
  unarchivedBytes?: number;
  /** The average since the statistics were reset. */
  walBytesPerSecond?: number;
  freezeAges?: { transaction?: number; multixact?: number };

  sessions?: Sessions[];
  /** How many connections roles without a reserve may have. */
  connectionLimit?: number;
  /** PostgreSQL's words, if it has no connection left for the exporter. */
  refusal?: string;
}

/** A status is fresher than the metrics, and may know only of the standbys that are among the `instances`. */
export function merged(
  metrics: Sample | undefined,
  status: Sample | undefined,
  instances: string[],
): Sample | undefined {
  if (!metrics || !status) return metrics ?? status;
  const named = <Item extends { name: string }>(items: Item[] | undefined, name: string): Item | undefined =>
    items?.find((each) => each.name === name);
  return {
    ...metrics,
    ...status,
    senders: status.senders
      ? [
          ...status.senders.map((sender) => ({ ...named(metrics.senders, sender.name), ...sender })),
          ...(metrics.senders ?? []).filter(({ name }) => !instances.includes(name)),
        ]
      : metrics.senders,
    hasOwnSendersOnly: !metrics.senders,
    slots: metrics.slots?.map((slot) => named(status.slots, slot.name) ?? slot) ?? status.slots,
  };
}

/** Such as `16/B374D848`. */
export function parseLsn(text: string | null | undefined): number | undefined {
  const [, high, low = ''] = /^([\dA-F]{1,8})\/([\dA-F]{1,8})$/i.exec(text ?? '') ?? [];
  return high ? parseInt(high, 16) * 2 ** 32 + parseInt(low, 16) : undefined;
}

export function distance(ahead: number | undefined, behind: number | undefined): number | undefined {
  return ahead === undefined || behind === undefined ? undefined : Math.max(0, ahead - behind);
}

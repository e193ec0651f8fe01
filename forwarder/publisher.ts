import {
  createEvent,
  stableId,
  type BusEvent,
  type Detail,
  type EventType,
  type Order,
} from '../shared/core/model/events.ts';
import type { Examination } from '../shared/core/examine.ts';
import { timestamp } from '../shared/core/text/time.ts';
import type { SnapshotPublisher } from './forwarder.ts';

export interface SiteEventPublisherOptions {
  site: string;
  epoch: number;
  /** The namespaces that an inventory covers. Empty means all. */
  namespaces: string[];
  now: () => number;
  /** An event supersedes any earlier one with the same `subject`. */
  send: (event: BusEvent, subject: string) => Promise<void>;
  /** Takes the place of `send` for snapshots, where they stay in this process. */
  handOver?: (order: Order, examination: Examination) => Promise<void>;
}

export interface SiteEventPublisher extends SnapshotPublisher {
  heartbeat(status: { synced: boolean; problem?: string }): Promise<void>;
}

export const HEARTBEAT = 'heartbeat';

/** Keeps an inventory's events under 64 KB. */
const UIDS_PER_EVENT = 1000;

type Ordered = 'database.observed' | 'database.removed' | 'site.inventory' | 'site.heartbeat';

/** Wraps the forwarder's observations as bus events, each with the next sequence number. */
export function siteEventPublisher({
  site,
  epoch,
  namespaces,
  now,
  send,
  handOver,
}: SiteEventPublisherOptions): SiteEventPublisher {
  let sequence = 0;
  function emit<Type extends Ordered & EventType>(
    type: Type,
    subject: string,
    detail: Omit<Detail<Type>, 'order'>,
  ): Promise<void> {
    const order = { epoch, sequence: ++sequence };
    const head = { site, id: stableId(site, epoch, sequence), time: timestamp(now()) };
    return send(createEvent(type, head, { order, ...detail } as unknown as Detail<Type>), subject);
  }
  return {
    observed(examination) {
      const { snapshot } = examination;
      return (
        handOver?.({ epoch, sequence: ++sequence }, examination) ??
        emit('database.observed', snapshot.resource.metadata.uid, { snapshot })
      );
    },
    removed: (database, as) => emit('database.removed', database.uid, { database, as }),
    heartbeat: (status) => emit('site.heartbeat', HEARTBEAT, status),
    async inventory(all) {
      const sorted = all.toSorted();
      const pages = Array.from(
        { length: Math.max(1, Math.ceil(sorted.length / UIDS_PER_EVENT)) },
        (_, page) => page * UIDS_PER_EVENT,
      );
      await Promise.all(
        pages.map((start) => {
          const end = start + UIDS_PER_EVENT;
          const range = { from: start > 0 ? sorted[start] : undefined, before: sorted[end] };
          return emit('site.inventory', `inventory/${start}`, {
            namespaces,
            uids: sorted.slice(start, end),
            ...range,
          });
        }),
      );
    },
  };
}

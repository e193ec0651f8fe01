import { createEvent, stableId, type BusEvent, type Order } from '../shared/contracts/events.ts';
import { timestamp } from '../shared/text/time.ts';
import type { Outlet } from './forwarder.ts';

export interface EventOutletOptions {
  site: string;
  epoch: number;
  /** Those that an inventory covers; none means all. */
  namespaces: string[];
  now: () => number;
  send: (event: BusEvent) => Promise<void>;
}

/** Numbers the forwarder's news and wraps it as events. */
export function eventOutlet({ site, epoch, namespaces, now, send }: EventOutletOptions): Outlet {
  let sequence = 0;
  function next(): [{ site: string; id: string; time: string }, Order] {
    sequence++;
    return [
      { site, id: stableId(site, epoch, sequence), time: timestamp(now()) },
      { epoch, sequence },
    ];
  }
  return {
    observed({ snapshot }) {
      const [head, order] = next();
      return send(createEvent('database.observed', head, { order, snapshot }));
    },
    removed(database, as) {
      const [head, order] = next();
      return send(createEvent('database.removed', head, { order, database, as }));
    },
    inventory(uids) {
      const [head, order] = next();
      return send(createEvent('site.inventory', head, { order, namespaces, uids }));
    },
  };
}

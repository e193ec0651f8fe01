// Every address in a message comes from the configuration or from a tracker, and none from a cluster.
import { isTicket } from '../platform/config/receivers.ts';
import type { Cause } from '../core/model/causes.ts';
import type { Link } from './receivers/receiver.ts';
import { deliveryKey, type DeliveryTask } from './notifier.ts';

export function runbookLink({ config }: DeliveryTask, cause: Cause): Link {
  const [page, anchor] = [config.links.runbook, cause.toLowerCase()];
  const url = page && (page.includes('{cause}') ? page.replaceAll('{cause}', anchor) : `${page}#${anchor}`);
  return { label: 'Runbook', url, text: `docs/causes.md#${anchor}` };
}

export function namedRunbookLink(task: DeliveryTask, cause: Cause): Link {
  return { ...runbookLink(task, cause), label: `Runbook for ${cause}` };
}

export function auditLink({ config, site, subject: { id, database } }: DeliveryTask): Link {
  const values: Partial<Record<string, string>> = {
    site,
    id,
    namespace: database?.namespace,
    name: database?.name,
  };
  const url = config.links.audit?.replace(/\{(site|id|namespace|name)\}/g, (_, key: string) =>
    encodeURIComponent(values[key] ?? ''),
  );
  return { label: 'Audit trail', url, text: `pgwhy history ${id}` };
}

/** The tickets that hold these incidents, whether their own or a digest's. */
export async function ticketLinks(
  { config, store, site, receiver }: DeliveryTask,
  incidentIds: string[],
): Promise<Link[]> {
  if (receiver.kind === 'ticket') return [];
  const links = new Map<string, Link>();
  for (const [name] of Object.entries(config.receivers).filter(([, settings]) => isTicket(settings))) {
    for (const id of incidentIds) {
      const own = (await store.deliveries.get(site, deliveryKey(id, name)))?.value;
      const held = own?.digestId
        ? (await store.deliveries.get(site, deliveryKey(own.digestId, name)))?.value
        : own;
      const { url, key = name } = held?.handle ?? {};
      if (url) links.set(url, { label: `Ticket ${key}`, url, text: key });
    }
  }
  return [...links.values()];
}

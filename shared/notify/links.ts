// Every address in a message comes from the configuration or from a tracker, and none from a cluster.
import { isTicket } from '../platform/config/receivers.ts';
import type { Cause } from '../core/model/causes.ts';
import { canAcknowledge } from '../core/incidents/on-call.ts';
import { pathOf } from '../core/model/names.ts';
import type { Incident } from '../core/model/incident.ts';
import type { Link } from './receivers/receiver.ts';
import { deliveryKey, type DeliveryTask } from './notifier.ts';

/** None unless `links.runbook` says where the reader can find the runbooks. */
export function runbookLinks({ config }: DeliveryTask, cause: Cause, label = 'Runbook'): Link[] {
  const [page, anchor] = [config.links.runbook, cause.toLowerCase()];
  const url = page && (page.includes('{cause}') ? page.replaceAll('{cause}', anchor) : `${page}#${anchor}`);
  return url ? [{ label, url, text: cause }] : [];
}

/** Commands that work wherever the reader has a kubeconfig. */
export function commandLinks(incident: Incident, hasButtons: boolean): Link[] {
  const { database, ending } = incident;
  if (!database || ending) return [];
  return [
    { label: 'Look again', text: `pgwhy diagnose ${pathOf(database)}` },
    ...(canAcknowledge(incident) && !hasButtons
      ? [{ label: 'Acknowledge', text: `pgwhy ack ${pathOf(database)}` }]
      : []),
  ];
}

export function auditLink({
  config,
  site,
  subject: { id, database },
  historyCommand = 'pgwhy history',
}: DeliveryTask): Link {
  const values: Partial<Record<string, string>> = {
    site,
    id,
    namespace: database?.namespace,
    name: database?.name,
  };
  const url = config.links.audit?.replace(/\{(site|id|namespace|name)\}/g, (_, key: string) =>
    encodeURIComponent(values[key] ?? ''),
  );
  return { label: 'Audit trail', url, text: `${historyCommand} ${id}` };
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

// The buttons under an incident's message in Slack, and what each of them carries.
import * as z from 'zod';
import { canAcknowledge } from '../core/incidents/on-call.ts';
import { databaseRef } from '../core/model/diagnosis.ts';
import { buttonRequest } from '../core/model/events.ts';
import type { Incident } from '../core/model/incident.ts';
import { formatDuration } from '../core/text/time.ts';
import { buttonsOf } from '../platform/config/receivers.ts';
import type { DeliveryTask } from './notifier.ts';
import type { Button } from './receivers/receiver.ts';

export const buttonValue = z.object({
  site: z.string(),
  receiver: z.string(),
  database: databaseRef,
  incidentId: z.string().max(64),
  request: buttonRequest,
});
type Request = z.infer<typeof buttonRequest>;

export function buttonsFor({ config, site, name }: DeliveryTask, incident: Incident): Button[] | undefined {
  const settings = buttonsOf(config.receivers[name]);
  const { id: incidentId, database, ending, silence } = incident;
  if (!settings || !database || ending) return undefined;
  const button = (label: string, request: Request): Button => ({
    id: ['pgwhy', ...Object.values<unknown>(request)].join('-'),
    label,
    value: JSON.stringify({ site, receiver: name, database, incidentId, request }),
  });
  return [
    ...(canAcknowledge(incident) ? [button('Acknowledge', { action: 'ack' })] : []),
    ...(silence
      ? [button('End the silence', { action: 'unsilence' })]
      : [...new Set(settings.silenceFor)].map((period) =>
          button(`Silence for ${formatDuration(period)}`, { action: 'silence', for: period }),
        )),
  ];
}

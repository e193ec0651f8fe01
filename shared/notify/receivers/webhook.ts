// CloudEvents 1.0 in structured mode, signed as Standard Webhooks says.
import { createHmac } from 'node:crypto';
import type { Settings } from '../../platform/config/receivers.ts';
import { pathOf } from '../../core/model/names.ts';
import { SECOND, timestamp } from '../../core/text/time.ts';
import { share, sizeOf } from './causes.ts';
import { accepted, request, tokenFrom, urlFrom } from './http.ts';
import { incidentOf, Refused, type Handle, type Message, type Receiver } from './receiver.ts';

/** A CloudEvent should stay within 64 KiB. */
const BUDGET = 48_000;

export function webhook({ url: address, secret: references = [] }: Settings<'webhook'>): Receiver {
  const readKeys = (): Promise<Buffer[]> => Promise.all(references.map(keyFrom));

  async function send(message: Message): Promise<Handle> {
    const [url, keys] = [await urlFrom(address), await readKeys()];
    const body = JSON.stringify(cloudEvent(message));
    const sentAt = String(Math.floor(Date.now() / SECOND));
    const signatures = keys.map(
      (key) =>
        `v1,${createHmac('sha256', key).update(`${message.marker}.${sentAt}.${body}`).digest('base64')}`,
    );
    const headers = {
      'content-type': 'application/cloudevents+json',
      'webhook-id': message.marker,
      'webhook-timestamp': sentAt,
      ...(keys.length > 0 && { 'webhook-signature': signatures.join(' ') }),
    };
    accepted(await request({ service: 'the webhook', url, headers, body }));
    return {};
  }

  return {
    kind: 'feed',
    check: () => Promise.all([urlFrom(address), readKeys()]).then(() => undefined),
    open: send,
    followUp: (_, message) => send(message),
  };
}

async function keyFrom(reference: string): Promise<Buffer> {
  const [, encoded = ''] = /^(?:whsec_)?([A-Za-z0-9+/]+=*)$/.exec(await tokenFrom(reference)) ?? [];
  const key = Buffer.from(encoded, 'base64');
  if (key.length < 24 || key.length > 64)
    throw new Refused(
      `${reference} does not hold a signing secret: whsec_ and then 24 to 64 bytes in base64`,
    );
  return key;
}

function cloudEvent({ card, reason, marker }: Message): object {
  const { site, title, severity, links } = card;
  const whole = incidentOf(card);
  const otherFindings = whole.otherFindings && share(whole.otherFindings, BUDGET - sizeOf([whole.finding]));
  const incident = { ...whole, otherFindings, notes: undefined };
  return {
    specversion: '1.0',
    id: marker,
    source: `/pgwhy/sites/${encodeURIComponent(site)}`,
    type: `io.pgwhy.incident.${reason}`,
    subject: incident.database ? pathOf(incident.database) : site,
    time: timestamp(Date.now()),
    datacontenttype: 'application/json',
    data: {
      site,
      title,
      severity,
      incident,
      links: links.flatMap(({ label, url }) => (url ? { label, url } : [])),
    },
  };
}

// Events API v2. The incident's id is the deduplication key, so a repeat pages nobody.
import type { Settings } from '../../platform/config/receivers.ts';
import { pathOf } from '../../core/model/names.ts';
import { clip } from '../../core/text/plain.ts';
import { SECOND } from '../../core/text/time.ts';
import { detailLines, summaryOfAll } from './causes.ts';
import { accepted, joinUrl, pacer, request, tokenFrom } from './http.ts';
import {
  incidentOf,
  Refused,
  type Card,
  type Handle,
  type Message,
  type Receiver,
  type ReceiverOptions,
} from './receiver.ts';

const RESOLVE = { event_action: 'resolve' };

export function pagerduty(
  { routingKey, apiUrl }: Settings<'pagerduty'>,
  { senders }: ReceiverOptions,
): Receiver {
  // At most 120 in any minute.
  const pace = pacer('PagerDuty', senders, { interval: 0.6 * SECOND, burst: 20 });

  async function readKey(): Promise<string> {
    const key = await tokenFrom(routingKey);
    if (key.length !== 32)
      throw new Refused(`${routingKey} does not hold an integration key, which has 32 characters`);
    return key;
  }

  async function enqueue({ id }: Card, page: number, event: object): Promise<void> {
    const key = await readKey();
    await pace();
    const answer = await request({
      service: 'PagerDuty',
      url: joinUrl(apiUrl, '/v2/enqueue'),
      body: { routing_key: key, dedup_key: `pgwhy-${id}${page > 1 ? `-${page}` : ''}`, ...event },
      secrets: [key],
      explain,
    });
    if (answer.status === 400 && /routing.key/i.test(answer.problem)) throw new Refused(answer.problem);
    accepted(answer);
  }

  /** An acknowledged alert wakes nobody, so one that turns critical is replaced by a new one. `page` counts these. */
  async function send(handle: Handle, { card, reason }: Message): Promise<Handle> {
    const page = Number(handle.page ?? 1);
    const { acknowledgement } = incidentOf(card);
    const mayPageAgain = acknowledgement && (handle.severity ?? 'critical') !== 'critical';
    if (card.ending) {
      // The new one may have been raised without an answer.
      for (const each of mayPageAgain ? [page, page + 1] : [page]) await enqueue(card, each, RESOLVE);
      return { page: String(page) };
    }
    if (reason === 'acknowledged') {
      await enqueue(card, page, { event_action: 'acknowledge' });
      return { severity: card.severity, ...handle };
    }
    const next = mayPageAgain && acknowledgement.isOutdated && card.severity === 'critical' ? page + 1 : page;
    await enqueue(card, next, trigger(card));
    if (next > page) await enqueue(card, page, RESOLVE);
    return { page: String(next), severity: card.severity };
  }

  return {
    kind: 'pager',
    check: () => readKey().then(() => undefined),
    takesAcknowledgements: true,
    open: (message) => send({}, message),
    followUp: send,
  };
}

function explain(body: unknown): string | undefined {
  if (typeof body === 'string') return /^[\w ]{1,60}$/.exec(body)?.[0];
  const { message, errors } = (body ?? {}) as { message?: string; errors?: unknown };
  return [message, errors].flat().filter(Boolean).join(': ');
}

function trigger(card: Card): object {
  const { site, title, severity, facts, others, links } = card;
  const { evidence, fix } = detailLines(card);
  const { database, finding, openedAt } = incidentOf(card);
  return {
    event_action: 'trigger',
    client: 'pgwhy',
    payload: {
      summary: clip(`${title} (${site}). ${summaryOfAll(card)}`, 1024),
      source: clip(database ? `${site}/${pathOf(database)}` : site, 255),
      severity,
      timestamp: openedAt,
      component: database?.name,
      group: database?.namespace,
      class: finding.cause,
      custom_details: {
        ...Object.fromEntries(facts.map(({ label, value }) => [label, value])),
        'Other causes': others?.map(({ cause, summary }) => `${cause}: ${summary}`),
        Evidence: evidence,
        Fix: fix,
        ...Object.fromEntries(links.filter(({ url }) => !url).map(({ label, text }) => [label, text])),
      },
    },
    links: links.flatMap(({ label, url }) => (url ? { href: url, text: label } : [])),
  };
}

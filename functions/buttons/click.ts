// Decides whether a click that came from Slack counts, and hands it to classify. It reads no state and no database.
import * as z from 'zod';
import { createEvent, stableId } from '../../shared/core/model/events.ts';
import type { Logger } from '../../shared/core/model/logger.ts';
import { clip, messageOf, plain } from '../../shared/core/text/plain.ts';
import { MINUTE, SECOND, timestamp } from '../../shared/core/text/time.ts';
import { buttonValue } from '../../shared/notify/buttons.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import type { Buttons } from '../../shared/platform/config/receivers.ts';
import { proxiedFetch } from '../../shared/platform/net/fetch.ts';

/** A click carries the whole message, of up to about 40 KiB once it is encoded. */
export const MAX_CLICK_BYTES = 256 * 1024;
export const MAX_CLICK_AGE = 5 * MINUTE;

export const OUTCOMES = [
  'accepted',
  'forged',
  'stale',
  'oversized',
  'malformed',
  'forbidden',
  'foreign',
] as const;
export type Outcome = (typeof OUTCOMES)[number];

const click = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string().regex(/^\w{1,32}$/), username: z.string().optional() }),
  response_url: z.url().optional(),
  actions: z.tuple([z.object({ action_ts: z.string().regex(/^\d+(\.\d+)?$/), value: z.string() })]),
});

export interface ClickContext {
  bus: Publisher;
  sites: string[];
  /** By name, the receivers of the Slack app that sent the click. */
  receivers: Map<string, Buttons>;
  now: number;
}

export interface Verdict {
  outcome: Outcome;
  /** For the person who clicked in vain. */
  reply?: { url: string; text: string };
}

export function fromJson(text: string | null | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

/** Resolves once an accepted click can no longer be lost. */
export async function takeClick(
  payload: unknown,
  { bus, sites, receivers, now }: ClickContext,
): Promise<Verdict> {
  const given = click.safeParse(payload).data;
  const value = buttonValue.safeParse(fromJson(given?.actions[0].value)).data;
  if (!given || !value) return { outcome: 'malformed' };
  const { user, response_url: url, actions } = given;
  const { site, receiver, database, incidentId, request } = value;
  const refuse = (outcome: Outcome, why: string): Verdict => ({
    outcome,
    reply: url ? { url, text: `Nothing was changed: ${why}.` } : undefined,
  });

  if (Math.abs(now - Number(actions[0].action_ts) * SECOND) > MAX_CLICK_AGE)
    return refuse('stale', 'the click came too late; click again');
  const settings = receivers.get(receiver);
  if (!settings || !sites.includes(site))
    return refuse(
      'foreign',
      'the click reached the pgwhy of another site. Each needs a Slack app of its own',
    );
  if (request.action === 'silence' && !settings.silenceFor.includes(request.for))
    return refuse('stale', 'a silence of that length is no longer offered');

  const id = stableId(site, incidentId, user.id, actions[0].action_ts, request.action);
  const by = user.username ? `${clip(plain(user.username), 80)} (Slack ${user.id})` : `Slack user ${user.id}`;
  if (!settings.allow.includes('anyone') && !settings.allow.includes(user.id)) {
    const reason = `${request.action} by ${by}, who is not in receivers.${receiver}.buttons.allow`;
    const what = { database, incidentId, actor: 'buttons', action: 'button.click', reason };
    await bus.publish([actionEvent(site, { ...what, outcome: 'skipped' }, id, now)]);
    return refuse('forbidden', `you (${user.id}) are not in buttons.allow in pgwhy's configuration`);
  }
  const head = { site, id, time: timestamp(now) };
  await bus.publish([createEvent('button.clicked', head, { database, incidentId, by, request })]);
  return { outcome: 'accepted' };
}

/** Only the person who clicked sees it. The time-out leaves room within the 3 s that Slack waits. */
export async function sendReply({ reply }: Verdict, logger: Logger): Promise<void> {
  if (!reply) return;
  await proxiedFetch(reply.url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ response_type: 'ephemeral', replace_original: false, text: reply.text }),
    redirect: 'manual',
    signal: AbortSignal.timeout(SECOND),
  }).catch((error: unknown) => logger.warn(`cannot answer a click in Slack: ${messageOf(error)}`));
}

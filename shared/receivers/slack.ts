import { isDeepStrictEqual } from 'node:util';
import { LogLevel, WebAPIPlatformError, WebAPIRateLimitedError, WebClient } from '@slack/web-api';
import type { ReceiverConfig } from '../config/schema.ts';
import { resolveSecret, resolveUrl } from '../config/secrets.ts';
import { proxiedFetch } from '../net/fetch.ts';
import { clip, messageOf, plain } from '../text/plain.ts';
import { redact } from '../text/redact.ts';
import { instant, MINUTE, SECOND } from '../text/time.ts';
import { Refused, type Handle, type Message, type Receiver } from './receiver.ts';
import { card, reply, type SlackMessage } from './slack-message.ts';

const TIMEOUT = 10 * SECOND;
/** For what only a person can mend, such as a revoked token or an archived channel. */
const PERSON_NEEDED = MINUTE;
const INERT = { parse: 'none', mrkdwn: false, unfurl_links: false, unfurl_media: false } as const;
const EVENT_TYPE = 'pgwhy_incident';

export function slack({ webhookUrl, token = '', channel = '', apiUrl }: ReceiverConfig): Receiver {
  return webhookUrl ? incomingWebhook(webhookUrl) : bot(token, channel, apiUrl);
}

/** It can neither edit, reply nor look back, so each message stands alone and is sent at least once. */
function incomingWebhook(reference: string): Receiver {
  async function post(message: Message): Promise<void> {
    const response = await proxiedFetch(await resolveUrl(reference), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ ...card(message), ...INERT }),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT),
    }).catch((error: unknown) => {
      throw new Error(`cannot reach Slack: ${messageOf((error as Error).cause ?? error)}`);
    });
    const body = await response.text().catch(() => '');
    if (response.ok) return;
    // Slack answers with a code. Anything longer is a proxy's page, which may echo the secret URL.
    const problem = `Slack answered ${response.status}${/^\w{1,60}$/.test(body) ? ` ${body}` : ''}`;
    if (response.status >= 500) throw new Error(problem);
    const asked = (Number(response.headers.get('retry-after')) || 1) * SECOND;
    throw new Refused(problem, response.status === 429 ? asked : PERSON_NEEDED);
  }

  return {
    check: () => resolveUrl(reference).then(() => undefined),
    open: async (message) => post(message).then(() => ({})),
    followUp: (_, message) => post(message),
  };
}

function bot(tokenReference: string, channel: string, apiUrl: string | undefined): Receiver {
  async function call<Result>(use: (client: WebClient) => Promise<Result>): Promise<Result> {
    const client = new WebClient(await resolveSecret(tokenReference), {
      slackApiUrl: apiUrl,
      fetch: proxiedFetch,
      timeout: TIMEOUT,
      // Its own retries would post twice.
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      logLevel: LogLevel.ERROR,
    });
    try {
      return await use(client);
    } catch (error) {
      throw translate(error);
    }
  }

  async function post(content: SlackMessage, marker: string, thread?: Handle): Promise<Handle> {
    const metadata = { event_type: EVENT_TYPE, event_payload: { marker } };
    const where = thread?.ts ? { channel: thread.channel ?? channel, thread_ts: thread.ts } : { channel };
    const posted = await call((client) =>
      client.chat.postMessage({ ...where, ...content, ...INERT, metadata }),
    );
    return { channel: posted.channel ?? channel, ts: posted.ts ?? '' };
  }

  return {
    check: () => resolveSecret(tokenReference).then(() => undefined),
    async probe() {
      const { team } = await call((client) => client.auth.test());
      const history = await call((client) => client.conversations.history({ channel, limit: 1 })).catch(
        ignore(/missing_scope/),
      );
      return `the token works in ${plain(team ?? 'Slack')}, and ${history ? 'can read the channel' : 'has no history scope, so a message may be repeated'}`;
    },

    open: (message) => post(card(message), message.marker),

    async refresh({ channel: where = channel, ts }, message) {
      if (!ts) return;
      await call((client) =>
        client.chat.update({ channel: where, ts, ...card(message), parse: 'none' }),
      ).catch(ignore(/message_not_found|cant_update_message|edit_window_closed/));
    },

    async followUp(handle, message) {
      const posted = await post(reply(message), message.marker, handle).catch(
        ignore(/thread_not_found|message_not_found|cannot_reply_to_message/),
      );
      // Someone deleted the card. The news must still be heard.
      if (!posted) await post(card(message), message.marker);
    },

    async find(marker, since, thread) {
      const where = thread?.channel ?? channel;
      // The margin covers a difference between Slack's clock and ours.
      const oldest = String(Math.floor((instant(since) - 5 * MINUTE) / SECOND));
      let cursor: string | undefined;
      do {
        const query = { channel: where, oldest, cursor, limit: 200, include_all_metadata: true };
        const page = await call((client) =>
          thread?.ts
            ? client.conversations.replies({ ...query, ts: thread.ts })
            : client.conversations.history(query),
        )
          // Without the right to look, a second message is better than none.
          .catch(ignore(/missing_scope|not_in_channel|channel_not_found|thread_not_found|message_not_found/));
        const found = page?.messages?.find(({ metadata }) =>
          isDeepStrictEqual(metadata?.event_payload, { marker }),
        );
        if (found?.ts) return { channel: where, ts: found.ts };
        cursor = page?.response_metadata?.next_cursor;
      } while (cursor);
      return undefined;
    },
  };
}

function translate(error: unknown): Error {
  if (error instanceof WebAPIRateLimitedError)
    return new Refused('Slack answered 429', error.retryAfter * SECOND);
  if (!(error instanceof WebAPIPlatformError))
    return new Error(`cannot reach Slack: ${redact(messageOf(error), 200)}`);
  const problem = `Slack answered ${clip(plain(error.data.error), 100)}`;
  // These can follow a message that was in fact posted.
  const isUnclear = /internal_error|fatal_error|service_unavailable|request_timeout/.test(problem);
  return isUnclear ? new Error(problem) : new Refused(problem, PERSON_NEEDED);
}

function ignore(codes: RegExp): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Refused && codes.test(error.message)) return undefined;
    throw error;
  };
}

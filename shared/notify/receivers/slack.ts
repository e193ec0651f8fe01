import { isDeepStrictEqual } from 'node:util';
import { LogLevel, WebAPIPlatformError, WebClient } from '@slack/web-api';
import type { Settings } from '../../platform/config/receivers.ts';
import { proxiedFetch } from '../../platform/net/fetch.ts';
import { messageOf, plain } from '../../core/text/plain.ts';
import { MINUTE, SECOND } from '../../core/text/time.ts';
import { accepted, pacer, request, TIMEOUT, tokenFrom, urlFrom, withoutSecrets } from './http.ts';
import {
  CHANNEL_TROUBLE,
  RateLimited,
  Refused,
  standalone,
  type Card,
  type Handle,
  type Message,
  type Receiver,
  type ReceiverOptions,
} from './receiver.ts';
import { simplest, slackCard, slackReply, type SlackMessage } from './slack-message.ts';

const INERT = { parse: 'none', mrkdwn: false, unfurl_links: false, unfurl_media: false } as const;
const EVENT_TYPE = 'pgwhy_incident';
/** One a second for a channel, with short bursts allowed. */
const POSTS = { interval: SECOND, burst: 4 };
/** Fifty a minute, for edits and for history. */
const OTHER_CALLS = { interval: 1.2 * SECOND, burst: 10 };
const BAD_BLOCKS = /invalid_blocks|msg_blocks_too_long|msg_too_long|invalid_payload/;
const GONE = /thread_not_found|message_not_found|cannot_reply_to_message/;

export function slack(config: Settings<'slack'>, options: ReceiverOptions): Receiver {
  return config.webhookUrl ? incomingWebhook(config.webhookUrl, config, options) : bot(config, options);
}

function mentionsFor({ mentions }: Settings<'slack'>, { ending, severity }: Card, isUrgent = true): string[] {
  return ending || !isUrgent || severity === 'info' ? [] : (mentions?.[severity] ?? []);
}

async function orSimplest<Result>(
  content: SlackMessage,
  send: (content: SlackMessage) => Promise<Result>,
): Promise<Result> {
  return (await send(content).catch(ignore(BAD_BLOCKS))) ?? send(simplest(content));
}

/** It can neither edit, reply nor look back, so each message stands alone and is sent at least once. */
function incomingWebhook(
  reference: string,
  config: Settings<'slack'>,
  { senders }: ReceiverOptions,
): Receiver {
  const pace = pacer('Slack', senders, POSTS);
  // Slack answers with a code. Anything longer is a proxy's page, which may echo the secret URL.
  const explain = (body: unknown): string | undefined =>
    typeof body === 'string' ? /^[a-z_]{1,60}$/.exec(body)?.[0] : undefined;
  async function post(message: Message): Promise<Handle> {
    const url = await urlFrom(reference);
    const mentions = mentionsFor(config, message.card, message.isUrgent);
    await orSimplest(slackCard(standalone(message), mentions), async (content) => {
      await pace();
      return accepted(
        await request({ service: 'Slack', url, body: { ...content, ...INERT }, explain }),
        SECOND,
      );
    });
    return {};
  }
  return {
    kind: 'chat',
    check: () => urlFrom(reference).then(() => undefined),
    open: post,
    followUp: (_, message) => post(message),
  };
}

/** Posts are limited for each channel, and other calls for the whole app. */
function bot(
  config: Settings<'slack'>,
  { senders }: ReceiverOptions,
  channel = config.channel ?? '',
  paceOthers = pacer('Slack', senders, OTHER_CALLS),
): Receiver {
  const { token: reference = '', channel: home = '', apiUrl } = config;
  const pacePosts = pacer('Slack', senders, POSTS);
  const others = new Map<string, Receiver>();

  async function call<Result>(
    use: (client: WebClient) => Promise<Result>,
    pace = paceOthers,
  ): Promise<Result> {
    const token = await tokenFrom(reference);
    let failed: Response | undefined;
    const client = new WebClient(token, {
      slackApiUrl: apiUrl,
      async fetch(url, init) {
        const response = await proxiedFetch(url, init);
        if (!response.ok) failed = response;
        return response;
      },
      timeout: TIMEOUT,
      // Its own retries would post twice.
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      logLevel: LogLevel.ERROR,
    });
    await pace();
    try {
      return await use(client);
    } catch (error) {
      if (failed) {
        const { status, headers } = failed;
        accepted({ status, headers, ok: false, body: '', problem: `Slack answered ${status}` });
      }
      throw translate(error, token);
    }
  }

  /** Two conversations about one incident can end up in the same channel. */
  const payloadFor = (marker: string): { marker: string } => ({
    marker: channel === home ? marker : `${marker}-${channel}`,
  });

  async function post(message: SlackMessage, marker: string, where: object = {}): Promise<Handle> {
    const metadata = { event_type: EVENT_TYPE, event_payload: payloadFor(marker) };
    const posted = await orSimplest(message, (content) =>
      call(
        (client) => client.chat.postMessage({ channel, ...where, ...content, ...INERT, metadata }),
        pacePosts,
      ),
    );
    return { channel: posted.channel ?? channel, ts: posted.ts ?? '' };
  }

  /** What a route's channel will not take goes to the receiver's own, so that someone hears of it. */
  function begin(message: SlackMessage, marker: string): Promise<Handle> {
    return post(message, marker).catch(async (error: unknown) => {
      if (channel === home || !hasCode(error, CHANNEL_TROUBLE)) throw error;
      const caveat = `${messageOf(error)} for ${channel}, so it went to ${home}`;
      return { ...(await post(message, marker, { channel: home })), caveat };
    });
  }

  /** The messages with this marker, in the channel or in one thread. */
  async function search(marker: string, since: number, where: string, thread?: string): Promise<string[]> {
    // The margin covers a difference between Slack's clock and ours.
    const oldest = String(Math.floor((since - 5 * MINUTE) / SECOND));
    const found: string[] = [];
    let cursor: string | undefined;
    do {
      const query = { channel: where, oldest, cursor, limit: 200, include_all_metadata: true };
      const page = await call((client) =>
        thread ? client.conversations.replies({ ...query, ts: thread }) : client.conversations.history(query),
      )
        // Without permission to read the history, assume that it is not there: a duplicate is better than a lost
        // message.
        .catch(ignore(/missing_scope|not_in_channel|channel_not_found|thread_not_found|message_not_found/));
      for (const { metadata, ts } of page?.messages ?? [])
        if (ts && isDeepStrictEqual(metadata?.event_payload, payloadFor(marker))) found.push(ts);
      cursor = page?.response_metadata?.next_cursor;
    } while (cursor);
    return found;
  }

  /** The conversation's channel may not be the configured one any more. */
  function isOutOfReach(error: unknown, where: string): boolean {
    return hasCode(error, GONE) || (where !== home && hasCode(error, CHANNEL_TROUBLE));
  }

  return {
    kind: 'chat',
    check: () => tokenFrom(reference).then(() => undefined),
    async probe() {
      const { team } = await call((client) => client.auth.test());
      const history = await call((client) => client.conversations.history({ channel, limit: 1 })).catch(
        ignore(/missing_scope/),
      );
      return `the token works in ${plain(team ?? 'Slack')}, and ${history ? 'can read the channel' : 'has no history scope, so a message may be repeated'}`;
    },

    inChannel(other) {
      const receiver = others.get(other) ?? bot(config, { senders }, other, paceOthers);
      others.set(other, receiver);
      return receiver;
    },

    open: ({ card, marker }) => begin(slackCard(card, mentionsFor(config, card)), marker),

    async refresh(handle, card) {
      const { channel: where = channel, ts } = handle;
      if (!ts) return handle;
      try {
        await orSimplest(slackCard(card, mentionsFor(config, card)), (content) =>
          call((client) => client.chat.update({ channel: where, ts, ...content, parse: 'none' })),
        );
      } catch (error) {
        if (isOutOfReach(error, where)) return {};
        if (!hasCode(error, /cant_update_message|edit_window_closed/)) throw error;
      }
      return handle;
    },

    async followUp(handle, message) {
      const { card, marker, isUrgent } = message;
      const mentions = mentionsFor(config, card, isUrgent);
      const thread = {
        channel: handle.channel ?? channel,
        thread_ts: handle.ts,
        ...(isUrgent && { reply_broadcast: true }),
      };
      try {
        if (handle.ts) return await post(slackReply(message, mentions), marker, thread).then(() => handle);
      } catch (error) {
        if (!isOutOfReach(error, thread.channel)) throw error;
      }
      // The thread's first message was deleted, so post a new one.
      return begin(slackCard(standalone(message), mentions), marker);
    },

    async find(marker, since, thread) {
      if (thread?.ts && (await search(marker, since, thread.channel ?? channel, thread.ts)).length > 0)
        return thread;
      for (const where of new Set([channel, home])) {
        const ts = (await search(marker, since, where)).at(-1);
        if (ts) return { channel: where, ts };
      }
      return undefined;
    },

    async removeDuplicates({ channel: where = channel, ts: kept }, marker, since) {
      const found = await search(marker, since, where);
      // Someone may have deleted ours as the duplicate.
      const extra = found.includes(kept ?? '') ? found.filter((ts) => ts !== kept) : [];
      for (const ts of extra)
        await call((client) => client.chat.delete({ channel: where, ts })).catch(ignore(GONE));
      return extra.length;
    },
  };
}

function translate(error: unknown, token: string): Error {
  if (!(error instanceof WebAPIPlatformError))
    return new Error(`cannot reach Slack: ${withoutSecrets(messageOf(error), [token])}`);
  const problem = `Slack answered ${withoutSecrets(error.data.error, [token])}`;
  // These can follow a message that was in fact posted.
  if (/internal_error|fatal_error|service_unavailable|request_timeout/.test(problem))
    return new Error(problem);
  if (/rate_?limited/.test(problem)) return new RateLimited(problem, 30 * SECOND);
  const isLocal = BAD_BLOCKS.test(problem) || /thread_locked|cant_delete_message|metadata/.test(problem);
  return new Refused(problem, isLocal ? 'conversation' : 'receiver');
}

function hasCode(error: unknown, codes: RegExp): boolean {
  return error instanceof Refused && codes.test(error.message);
}

function ignore(codes: RegExp): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, codes)) return undefined;
    throw error;
  };
}

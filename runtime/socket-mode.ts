// One Slack app's connection. pgwhy dials out, so it needs no address that Slack can reach.
import { format } from 'node:util';
import { LogLevel, SocketModeClient } from '@slack/socket-mode';
import pTimeout from 'p-timeout';
import { ProxyAgent } from 'undici';
import { MAX_CLICK_BYTES, sendReply, takeClick, type Outcome } from '../functions/buttons/click.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';
import { TIMEOUT, tokenFrom, withoutSecrets } from '../shared/notify/receivers/http.ts';
import type { Buttons } from '../shared/platform/config/receivers.ts';
import { proxyFor } from '../shared/platform/net/proxy.ts';
import type { ServiceContext } from './service.ts';

const RETRY = { first: SECOND, max: MINUTE };

interface Envelope {
  body: unknown;
  ack: () => Promise<void>;
}

export function listenToSlack(
  { site, config, host, logger }: ServiceContext,
  { appToken, receivers }: { appToken: string; receivers: Map<string, Buttons> },
  onOutcome: (outcome: Outcome) => void,
): { isConnected: () => boolean; close: () => void } {
  const [name = ''] = receivers.keys();
  const settings = config.receivers[name];
  const slackApiUrl = (settings?.type === 'slack' ? settings.apiUrl : undefined) ?? 'https://slack.com/api/';
  const proxy = proxyFor(slackApiUrl);
  const dispatcher = proxy ? new ProxyAgent(proxy) : undefined;
  const status = { isConnected: false, isClosed: false, failures: 0 };
  let client: SocketModeClient | undefined;
  let retry: NodeJS.Timeout | undefined;

  async function take({ body, ack }: Envelope): Promise<void> {
    const verdict =
      Buffer.byteLength(JSON.stringify(body ?? null)) > MAX_CLICK_BYTES
        ? ({ outcome: 'oversized' } as const)
        : await takeClick(body, { bus: host.bus, sites: [site], receivers, now: Date.now() });
    onOutcome(verdict.outcome);
    if (verdict.outcome !== 'accepted') logger.warn(`a click in Slack was refused as ${verdict.outcome}`);
    await ack();
    await sendReply(verdict, logger);
  }

  /** Resolves when the connection has ended. The token is read each time, so that it can be rotated. */
  async function connect(): Promise<void> {
    const token = await tokenFrom(appToken);
    if (status.isClosed) return;
    const ignore = (): void => undefined;
    const current = new SocketModeClient({
      appToken: token,
      dispatcher,
      // Its own reconnection ends the process with an unhandled rejection once Slack is out of reach.
      autoReconnectEnabled: false,
      clientOptions: {
        slackApiUrl,
        timeout: TIMEOUT,
        retryConfig: { retries: 0 },
        rejectRateLimitedCalls: true,
      },
      logger: {
        debug: ignore,
        info: ignore,
        warn: (...parts: unknown[]) => logger.warn(`Slack: ${withoutSecrets(format(...parts), [token])}`),
        error: ignore,
        setLevel: ignore,
        setName: ignore,
        getLevel: () => LogLevel.WARN,
      },
    });
    client = current;
    current.on('interactive', (envelope: Envelope) => {
      // Without an answer, Slack shows the person that the click failed.
      take(envelope).catch((error: unknown) => logger.warn(`a click in Slack failed: ${messageOf(error)}`));
    });
    const ended = new Promise((resolve) => current.once('disconnected', resolve));
    await pTimeout(current.start(), { milliseconds: 2 * TIMEOUT, message: 'Slack does not answer' }).catch(
      (error: unknown) => {
        void current.disconnect();
        throw error;
      },
    );
    Object.assign(status, { isConnected: true, failures: 0 });
    await ended;
  }

  function keepConnected(): void {
    void connect()
      .catch((error: unknown) => {
        const why =
          error instanceof Error ? withoutSecrets(messageOf(error), []) : 'the connection was closed';
        if (!status.isClosed) logger.warn(`receiver ${name} takes no clicks: ${why}; trying again`);
      })
      .then(() => {
        // Slack ends every connection after some hours, which is no reason to wait.
        const wait = status.isConnected ? SECOND / 4 : backoff(++status.failures, RETRY);
        status.isConnected = false;
        if (!status.isClosed) retry = setTimeout(keepConnected, wait);
      });
  }

  keepConnected();
  return {
    isConnected: () => status.isConnected,
    close() {
      status.isClosed = true;
      clearTimeout(retry);
      void client?.disconnect();
    },
  };
}

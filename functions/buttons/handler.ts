// Takes Slack's requests at a public URL. Nothing is parsed before its signature holds, and no answer has a body.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { LambdaFunctionURLEvent } from 'aws-lambda';
import type { Logger } from '../../shared/core/model/logger.ts';
import { SECOND } from '../../shared/core/text/time.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import { slackApps } from '../../shared/platform/config/modes.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { resolveSecret } from '../../shared/platform/secrets/resolve.ts';
import { fromJson, MAX_CLICK_AGE, MAX_CLICK_BYTES, sendReply, takeClick, type Outcome } from './click.ts';

type Request = Pick<LambdaFunctionURLEvent, 'headers' | 'body' | 'isBase64Encoded'>;

/** Slack shows any status but 200 as a fault of the app, so a real click that is refused gets a reply instead. */
const STATUSES: Partial<Record<Outcome, number>> = {
  forged: 401,
  stale: 401,
  oversized: 413,
  malformed: 400,
};

export function buttonsHandler(
  config: Config,
  { bus, logger, onOutcome }: { bus: Publisher; logger: Logger; onOutcome: (outcome: Outcome) => void },
): (request: Request) => Promise<{ statusCode: number }> {
  const apps = [...slackApps(config, 'signingSecret')];
  const sites = Object.keys(config.sites);

  async function judge({ headers, body = '', isBase64Encoded }: Request): Promise<Outcome> {
    const raw = Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8');
    if (raw.length > MAX_CLICK_BYTES) return 'oversized';
    const { 'x-slack-request-timestamp': sentAt = '', 'x-slack-signature': signature = '' } = headers;
    if (!/^\d+$/.test(sentAt) || !/^v0=[\da-f]{64}$/.test(signature)) return 'forged';
    const now = Date.now();
    if (Math.abs(now - Number(sentAt) * SECOND) > MAX_CLICK_AGE) return 'stale';

    const secrets = await Promise.all(apps.map(([reference]) => resolveSecret(reference)));
    const signed = secrets.map((secret) =>
      timingSafeEqual(
        createHmac('sha256', secret).update(`v0:${sentAt}:`).update(raw).digest(),
        Buffer.from(signature.slice(3), 'hex'),
      ),
    );
    const receivers = new Map(apps.flatMap(([, own], index) => (signed[index] ? [...own] : [])));
    if (receivers.size === 0) return 'forged';

    const payload = fromJson(new URLSearchParams(raw.toString()).get('payload'));
    const verdict = await takeClick(payload, { bus, sites, receivers, now });
    await sendReply(verdict, logger);
    return verdict.outcome;
  }

  return async (request) => {
    const outcome = await judge(request);
    onOutcome(outcome);
    return { statusCode: STATUSES[outcome] ?? 200 };
  };
}

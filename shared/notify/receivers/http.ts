// Calls to a receiver's service: paced, timed, and with errors that say what to do next and hold no secret.
import { setTimeout as sleep } from 'node:timers/promises';
import { resolveSecret, resolveUrl } from '../../platform/secrets/resolve.ts';
import { SECRET_REFERENCE } from '../../platform/config/values.ts';
import { UserError } from '../../core/model/errors.ts';
import { proxiedFetch } from '../../platform/net/fetch.ts';
import { messageOf } from '../../core/text/plain.ts';
import { redact } from '../../core/text/redact.ts';
import { HOUR, SECOND } from '../../core/text/time.ts';
import { NotSent, RateLimited, Refused } from './receiver.ts';

export const TIMEOUT = 15 * SECOND;
/** A longer wait for the rate limit sends the event back to its queue. */
export const MAX_WAIT = 10 * SECOND;

export interface Rate {
  interval: number;
  /** How many calls may come at once after a quiet spell. */
  burst?: number;
}

/** Returns the function to await before each call. */
export function pacer(service: string, senders: number, ...rates: Rate[]): () => Promise<void> {
  const buckets = rates.map(({ interval, burst = 1 }) => ({
    step: interval * senders,
    slack: interval * Math.max(0, burst - senders),
    fullAt: 0,
  }));
  return async () => {
    const now = performance.now();
    const wait = Math.max(0, ...buckets.map(({ fullAt, slack }) => fullAt - slack - now));
    if (wait > MAX_WAIT) throw new RateLimited(`keeping to ${service}'s rate limit`, Math.ceil(wait));
    for (const bucket of buckets) bucket.fullAt = Math.max(bucket.fullAt, now + wait) + bucket.step;
    if (wait > 0) await sleep(wait);
  };
}

/** A missing secret is a refusal, which a person must fix. An outage of the secret store is retried. */
async function needed(value: Promise<string>): Promise<string> {
  return value.catch((error: unknown) => {
    const isTransient =
      !(error instanceof UserError) || ('isTransient' in error && error.isTransient === true);
    throw new (isTransient ? NotSent : Refused)(messageOf(error));
  });
}

export async function tokenFrom(reference: string): Promise<string> {
  const token = await needed(resolveSecret(reference));
  // `fetch` would quote a header that it cannot send.
  if (/[^ -~]/.test(token))
    throw new Refused(`${reference} holds a line break or a character that no token has`);
  return token;
}

export async function urlFrom(given: string): Promise<string> {
  return SECRET_REFERENCE.test(given) ? needed(resolveUrl(given)) : given;
}

export function authorization(token: string, user?: string): string {
  return user ? `Basic ${Buffer.from(`${user}:${token}`).toString('base64')}` : `Bearer ${token}`;
}

export function joinUrl(base: string, path: string): string {
  return base.replace(/\/+$/, '') + path;
}

export function withoutSecrets(text: string, secrets: string[]): string {
  return redact(
    secrets.filter(Boolean).reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text),
    300,
  );
}

export interface Request {
  service: string;
  url: string;
  method?: string;
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
  /** Kept out of errors, should the service or a proxy echo them. */
  secrets?: string[];
  /** Picks the service's own words from a failure. The rest of a body is never quoted. */
  explain?: (body: unknown) => string | undefined;
}

export interface Answer {
  status: number;
  ok: boolean;
  headers: Headers;
  /** Parsed, if it is JSON. */
  body: unknown;
  /** The answer in words, for an error. */
  problem: string;
}

/** Fails only if there is no answer. */
export async function request(given: Request): Promise<Answer> {
  const { service, url, method = 'POST', headers, body, explain } = given;
  const secrets = [url, headers?.authorization?.split(' ')[1] ?? '', ...(given.secrets ?? [])];
  try {
    const response = await proxiedFetch(url, {
      method,
      headers: {
        'user-agent': 'pgwhy',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
      // Following one would hand the credentials to another address.
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT),
    });
    const { status, ok } = response;
    const parsed = parse(await response.text());
    const words = ok ? undefined : explain?.(parsed);
    const problem = `${service} answered ${status}${words ? ` ${withoutSecrets(words, secrets)}` : ''}`;
    return { status, ok, headers: response.headers, body: parsed, problem };
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    const wasNotSent = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/.test((cause as { code?: string }).code ?? '');
    throw new (wasNotSent ? NotSent : Error)(
      `cannot reach ${service}: ${withoutSecrets(messageOf(cause), secrets)}`,
    );
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Milliseconds, from seconds or a date. */
export function retryAfterOf(headers: Headers): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const wait = /^\d+(\.\d+)?$/.test(value) ? Number(value) * SECOND : Date.parse(value) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.min(Math.max(wait, SECOND), 6 * HOUR);
}

/** A server error with Retry-After. The request may still have taken effect. */
export class Overloaded extends Error {
  constructor(
    message: string,
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

/** Throws what an answer other than a success means. */
export function accepted(answer: Answer, pause = 30 * SECOND): Answer {
  const { ok, status, headers, problem } = answer;
  if (ok) return answer;
  const asked = retryAfterOf(headers);
  if (status === 429) throw new RateLimited(problem, asked ?? pause);
  if (status >= 500 || status === 408 || status === 409)
    throw asked ? new Overloaded(problem, asked) : new Error(problem);
  throw new Refused(problem, [400, 413, 422].includes(status) ? 'conversation' : 'receiver');
}

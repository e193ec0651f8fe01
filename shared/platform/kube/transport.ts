// HTTP to the API server over kept-alive connections, which client-node does not offer.
import http, { type Agent, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import pTimeout from 'p-timeout';
import { messageOf } from '../../core/text/plain.ts';
import { MINUTE, SECOND } from '../../core/text/time.ts';
import { Unreachable } from './errors.ts';
import type { Connection } from './connection.ts';

export interface Exchange {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body?: string;
  signal: AbortSignal;
}

/** Cheapest first. Left to itself, Node 20 can agree on P-384, which more than doubles the CPU of a handshake. */
export const CURVES = 'X25519:P-256:P-384:P-521';

const PLUGIN_TIMEOUT = 20 * SECOND;

const credentialKey = ({ headers, cert }: RequestOptions): string => JSON.stringify([headers, String(cert)]);

export class Transport {
  #credentials?: { options: Promise<RequestOptions>; expiresAt: number };
  #pool?: { agent: Agent; identity: string; secureContext?: SecureContext };
  #clockOffset = 0;

  constructor(private readonly connection: Connection) {}

  /** The API server's time, as well as the Date headers of its answers tell it. */
  now(): number {
    return Date.now() + this.#clockOffset;
  }

  /** A 401 gets one more try with new credentials. That is safe for a write too, which was never looked at. */
  async send(exchange: Exchange, options: RequestOptions): Promise<IncomingMessage> {
    const response = await this.#attempt(exchange, options);
    if (response.statusCode !== 401) return response;
    const renewed = await this.#renew(options).catch((error: unknown) => {
      response.resume();
      throw error;
    });
    if (credentialKey(renewed) === credentialKey(options)) return response;
    response.resume();
    return this.#attempt(exchange, renewed);
  }

  /** Requests that are rejected together share one renewal, since each run of a plugin may be a login. */
  async #renew(rejected: RequestOptions): Promise<RequestOptions> {
    const current = this.credentials();
    if (credentialKey(await current) === credentialKey(rejected) && this.#credentials?.options === current) {
      this.#credentials = undefined;
      this.connection.forget?.();
    }
    return this.credentials();
  }

  async #attempt(exchange: Exchange, options: RequestOptions): Promise<IncomingMessage> {
    const sentAt = Date.now();
    const response = await this.#request(exchange, options);
    this.#setClock(Date.parse(response.headers.date ?? ''), sentAt);
    return response;
  }

  /** When one connection has gone silent, its idle neighbours probably have too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  #request(exchange: Exchange, options: RequestOptions): Promise<IncomingMessage> {
    const { method, path, headers, body, signal } = exchange;
    const url = this.connection.server + path;
    return new Promise((resolve, reject) => {
      let answered = false;
      const request = (url.startsWith('https:') ? https : http).request(
        url,
        { ...options, method, signal, headers: { ...(options.headers as OutgoingHttpHeaders), ...headers } },
        (response) => {
          answered = true;
          resolve(response);
        },
      );
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is reused.
        if (!answered && request.reusedSocket && error.code === 'ECONNRESET' && method === 'GET') {
          resolve(this.#request(exchange, options));
        } else reject(error);
      });
      // With a string, Node would encode the headers as UTF-8 along with it.
      request.end(body && Buffer.from(body));
    });
  }

  credentials(): Promise<RequestOptions> {
    if (!this.#credentials || this.#credentials.expiresAt < Date.now()) {
      // They do not expire while a plugin is still at work, or a slow login would be started again.
      const fresh = { options: this.#authenticate(), expiresAt: Infinity };
      fresh.options.then(
        () => (fresh.expiresAt = Date.now() + MINUTE / 2),
        () => (fresh.expiresAt = 0),
      );
      this.#credentials = fresh;
    }
    return this.#credentials.options;
  }

  async #authenticate(): Promise<RequestOptions> {
    try {
      // At a terminal, a credential plugin may be waiting for someone to log in.
      const milliseconds = process.stderr.isTTY ? Infinity : PLUGIN_TIMEOUT;
      const options = await pTimeout(this.connection.authenticate(), {
        milliseconds,
        message: 'its plugin does not answer',
      });
      return this.#pooled(options);
    } catch (error) {
      throw new Unreachable(
        `cannot use the credentials of context ${this.connection.context}: ${messageOf(error)}`,
      );
    }
  }

  /** Given the CA itself, Node would parse it for each connection, and make a key of it for each request. */
  #pooled(options: RequestOptions): RequestOptions {
    const identity = `${String(options.ca)}${String(options.cert)}`;
    if (this.#pool?.identity !== identity) {
      this.dropIdleConnections();
      const agent = options.agent as https.Agent;
      const isTls = this.connection.server.startsWith('https:');
      const secureContext = isTls
        ? createSecureContext({ ...options, ...agent.options, ecdhCurve: CURVES })
        : undefined;
      delete agent.options.ca;
      this.#pool = { identity, agent, secureContext };
    }
    const { agent, secureContext } = this.#pool;
    return { ...options, ca: undefined, agent, ...{ secureContext } };
  }

  /** The header has whole seconds, so the estimate moves only as far as it must to agree with it. */
  #setClock(serverSecond: number, sentAt: number): void {
    if (Number.isNaN(serverSecond)) return;
    const [least, most] = [serverSecond - Date.now(), serverSecond + SECOND - sentAt];
    this.#clockOffset = Math.min(Math.max(this.#clockOffset, least), most);
  }
}

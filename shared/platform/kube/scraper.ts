// GETs a fixed path on a database's pod, by its IP or through pods/proxy. It shares no connection and no limit with
// the client that reads objects and logs.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { BlockList, isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Fetch } from '../../core/scrapes/survey.ts';
import type { Endpoint, ScrapedPod } from '../../core/scrapes/target.ts';
import type { Thresholds } from '../../core/scrapes/thresholds.ts';
import { tryJson } from '../../core/text/json.ts';
import { messageOf } from '../../core/text/plain.ts';
import { formatBytes, MiB } from '../../core/text/size.ts';
import { formatDuration, SECOND } from '../../core/text/time.ts';
import type { PostgresMetrics } from '../config/postgres-metrics.ts';
import type { Connection } from './connection.ts';
import { ApiError } from './errors.ts';
import { FairQueue } from './fair-queue.ts';
import { CURVES, Transport } from './transport.ts';

const MAX_BYTES = 4 * MiB;
const TIMEOUT = 5 * SECOND;
/** A pod that has not answered by then gives its place to the next. */
const SLOW = SECOND / 5;

/** No pod has these, and a cloud's metadata service does. */
const NO_POD = new BlockList();
NO_POD.addSubnet('0.0.0.0', 8);
NO_POD.addSubnet('169.254.0.0', 16);
NO_POD.addSubnet('fe80::', 10, 'ipv6');
NO_POD.addAddress('::', 'ipv6');
NO_POD.addAddress('fd00:ec2::254', 'ipv6');

/** By events: a stream's async iterator would take a sixth of a scrape's CPU. */
function bodyOf(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  return new Promise((resolve, reject) => {
    response.on('error', reject).on('end', () => resolve(Buffer.concat(chunks).toString()));
    response.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length <= MAX_BYTES) chunks.push(chunk);
      else response.destroy(new Error(`the reply is larger than ${formatBytes(MAX_BYTES)}`));
    });
  });
}

export class Scraper {
  /** Told of each request. */
  onOutcome?: (outcome: 'done' | 'failed') => void;
  readonly #queue = new FairQueue({ concurrency: 64 });
  /** Its own, since a pod's Date header must not set pgwhy's clock, nor its silence drop the client's connections. */
  readonly #transport: Transport;
  /** By namespace. One refusal answers for all its databases for an interval. */
  readonly #refusals = new Map<string, { error: ApiError; until: number }>();
  readonly #open = new Set<AbortController>();
  #secureContext?: SecureContext;

  private constructor(
    connection: Connection,
    readonly via: 'direct' | 'proxy',
    readonly settings: PostgresMetrics,
  ) {
    this.#transport = new Transport(connection);
  }

  /** Undefined if scraping is off. */
  static for(connection: Connection, settings: PostgresMetrics): Scraper | undefined {
    const { source } = settings;
    if (source === 'off') return undefined;
    return new Scraper(
      connection,
      source !== 'auto' ? source : connection.isInCluster ? 'direct' : 'proxy',
      settings,
    );
  }

  readonly fetch: Fetch = async (pod, kind, namespace) => {
    const endpoint = pod.endpoints[kind];
    if (!endpoint || !pod.ip) return undefined;
    try {
      const body = await this.#queue.add({ priority: 0, namespace }, (release) => {
        const timer = setTimeout(release, SLOW);
        return this.#get(pod, endpoint, namespace).finally(() => clearTimeout(timer));
      });
      this.onOutcome?.('done');
      return body;
    } catch (error) {
      this.onOutcome?.('failed');
      throw error;
    }
  };

  get thresholds(): Thresholds {
    return this.settings.thresholds;
  }

  close(): void {
    this.#queue.clear();
    for (const controller of this.#open) controller.abort();
    this.#transport.close();
  }

  async #get(pod: ScrapedPod, endpoint: Endpoint, namespace: string): Promise<string> {
    const refusal = this.#refusals.get(namespace);
    if (refusal && refusal.until > Date.now()) throw refusal.error;
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort('timeout'), TIMEOUT);
    this.#open.add(controller);
    try {
      const response = await (this.via === 'direct'
        ? this.#dial(pod, endpoint, controller.signal)
        : this.#proxy(pod, endpoint, namespace, controller.signal));
      const body = await bodyOf(response);
      if (response.statusCode === 200) return body;
      throw this.#refusalOf(response.statusCode ?? 500, body, namespace);
    } catch (error) {
      if (controller.signal.reason === 'timeout')
        throw new Error(
          `no answer within ${formatDuration(TIMEOUT)}; a network policy may close port ${endpoint.port}`,
          { cause: error },
        );
      throw error instanceof ApiError ? error : new Error(messageOf(error));
    } finally {
      clearTimeout(timer);
      this.#open.delete(controller);
    }
  }

  /** The certificate's authority is in a Secret, which pgwhy does not read. The API server's proxy checks none either. */
  #dial(
    { ip = '' }: ScrapedPod,
    { port, path, isTls }: Endpoint,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    if (!isIP(ip) || NO_POD.check(ip, isIP(ip) === 6 ? 'ipv6' : 'ipv4'))
      throw new Error(`${ip} is not the address of a pod`);
    const tls = isTls && {
      rejectUnauthorized: false,
      secureContext: (this.#secureContext ??= createSecureContext({ ecdhCurve: CURVES })),
    };
    // A connection that was kept for each database would cost more memory than a new one costs time.
    const options = {
      host: ip,
      port,
      path,
      signal,
      agent: false,
      headers: { 'user-agent': 'pgwhy' },
      ...tls,
    };
    return new Promise((resolve, reject) => (isTls ? https : http).get(options, resolve).on('error', reject));
  }

  async #proxy(
    { name }: ScrapedPod,
    { port, path, isTls }: Endpoint,
    namespace: string,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    const url = `/api/v1/namespaces/${namespace}/pods/${isTls ? 'https:' : ''}${name}:${port}/proxy${path}`;
    const exchange = { method: 'GET', path: url, headers: { 'user-agent': 'pgwhy' }, signal };
    return this.#transport.send(exchange, await this.#transport.credentials());
  }

  #refusalOf(status: number, body: string, namespace: string): Error {
    if (status >= 300 && status < 400)
      return new Error(`it answers with a redirect (${status}), which is not followed`);
    const { kind, message } = (tryJson(body) ?? {}) as { kind?: unknown; message?: unknown };
    if (this.via === 'direct' || kind !== 'Status')
      return new Error(`it answers ${status}: ${body.slice(0, 1000)}`);
    const error = new ApiError(status, { verb: 'get', resource: 'pods/proxy', namespace }, String(message));
    if (status === 403) this.#refusals.set(namespace, { error, until: Date.now() + this.settings.interval });
    return error;
  }
}

import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../core/model/errors.ts';
import type { RawObject } from '../../core/model/objects.ts';
import { messageOf } from '../../core/text/plain.ts';
import { SECOND } from '../../core/text/time.ts';
import { accessOf, METHODS, refusalOf, requestFor, type Call, type Target } from './call.ts';
import type { Connection } from './connection.ts';
import { ApiError, hasStatus, Unreachable } from './errors.ts';
import { Throttle, type Origin, type Urgency } from './throttle.ts';
import { Transport } from './transport.ts';

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: RawObject;
}

export interface Timeouts {
  request: number;
  /** How long the server is asked to keep a watch open. Silence for longer means a dead connection. */
  watch: number;
}

/** Small pages keep the peak of untrimmed objects low, but the API server walks the rest of its list for each. */
export const PAGE_SIZE = 200;
const THROTTLED_ATTEMPTS = 4;

interface Page {
  items?: RawObject[] | null;
  metadata?: { continue?: string; resourceVersion?: string };
}

type Subject = Omit<Origin, 'urgency'>;

export interface ClientOptions {
  requestsPerSecond?: number;
  timeouts?: Timeouts;
}

export class KubeClient {
  readonly #transport: Transport;
  readonly #throttle: Throttle;
  readonly #closed: AbortController;
  private readonly timeouts: Timeouts;

  constructor(
    readonly connection: Connection,
    { requestsPerSecond, timeouts = { request: 15 * SECOND, watch: 60 * SECOND } }: ClientOptions = {},
    private readonly urgency: Urgency = 'normal',
    parent?: KubeClient,
    private readonly subject: Subject = {},
  ) {
    this.timeouts = timeouts;
    this.#transport = parent ? parent.#transport : new Transport(connection);
    this.#throttle = parent ? parent.#throttle : new Throttle(requestsPerSecond);
    this.#closed = parent ? parent.#closed : new AbortController();
  }

  /** A client that shares this one's connections and limits, at another priority. */
  at(urgency: Urgency): KubeClient {
    return new KubeClient(this.connection, { timeouts: this.timeouts }, urgency, this);
  }

  /** A client whose requests are queued under this node or namespace, for targets that do not name one. */
  about(subject: Subject): KubeClient {
    return new KubeClient(this.connection, { timeouts: this.timeouts }, this.urgency, this, subject);
  }

  now(): number {
    return this.#transport.now();
  }

  close(): void {
    this.#closed.abort();
    this.#throttle.close();
    this.#transport.close();
  }

  async get(target: Target): Promise<RawObject> {
    return this.#json({ verb: 'get', target });
  }

  async getLog(target: Target, timeout: number): Promise<string> {
    const read = (): Promise<string> =>
      this.#exchange({ verb: 'get', target }, timeout, (body) => text(body));
    return this.#untilAdmitted(() => this.#throttle.log(this.#originOf(target), read));
  }

  /** Needs the right to watch, not to get: a watch from no version begins with the object as it is. */
  async getByWatch(target: Target & { name: string }): Promise<RawObject> {
    const call: Call = { verb: 'watch', target: { ...target, query: { timeoutSeconds: 1 } } };
    return this.#throttle.request(this.#originOf(target), false, () =>
      this.#exchange(call, this.timeouts.request, async (response) => {
        for await (const { object } of eventsIn(response, call)) return object;
        throw new ApiError(404, accessOf(call), 'it does not exist');
      }),
    );
  }

  async create<Result = RawObject>(target: Target, body: unknown): Promise<Result> {
    return this.#json({ verb: 'create', target, body });
  }

  async jsonPatch(target: Target, operations: unknown[]): Promise<void> {
    await this.#call({ verb: 'patch', target, body: operations });
  }

  /** Hands over each object as its page arrives, and returns the version to watch from. */
  async list(target: Target, each: (object: RawObject) => void, signal?: AbortSignal): Promise<string> {
    let next: string | undefined;
    for (;;) {
      const paging = next ? { continue: next, resourceVersion: undefined } : {};
      const page = await this.#page(
        { ...target, query: { ...target.query, limit: PAGE_SIZE, ...paging } },
        signal,
      );
      for (const item of page.items ?? []) each(item);
      next = page.metadata?.continue;
      if (!next) return page.metadata?.resourceVersion ?? '';
    }
  }

  /** The cheapest list that there is. Returns the version to watch from. */
  async tryList(target: Target): Promise<string> {
    return (await this.#page({ ...target, query: { limit: 1 } })).metadata?.resourceVersion ?? '';
  }

  async #page(target: Target, signal?: AbortSignal): Promise<Page> {
    // To fill a page, the API server may have to go through every object of the kind.
    const isSearch = !target.namespace && (target.query?.labelSelector ?? target.query?.fieldSelector);
    const page = await this.#json<Page>(
      { verb: 'list', target, signal },
      this.timeouts.request * (isSearch ? 4 : 1),
    );
    // Anything else that answers 200, such as a proxy's login page, must not pass for an empty list.
    if (page.items === undefined)
      throw new Unreachable(`${this.connection.server} does not answer like a Kubernetes API server`);
    return page;
  }

  /** Resolves when the server ends the watch in an orderly way. */
  async watch(
    target: Target,
    resourceVersion: string,
    on: { open: () => void; event: (event: WatchEvent) => void },
    signal: AbortSignal,
  ): Promise<void> {
    // Spread out, so that the watches do not all reconnect together.
    const timeoutSeconds = Math.ceil((this.timeouts.watch * (1 + Math.random() / 4)) / SECOND);
    const query = {
      ...target.query,
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      timeoutSeconds,
    };
    const call: Call = { verb: 'watch', target: { ...target, query }, signal };

    await this.#exchange(call, this.timeouts.request, async (response, extendDeadline) => {
      extendDeadline(timeoutSeconds * SECOND + this.timeouts.request);
      on.open();
      for await (const event of eventsIn(response, call)) on.event(event);
    });
  }

  async #json<Result>(call: Call, timeout?: number): Promise<Result> {
    const body = await this.#call(call, timeout);
    try {
      return JSON.parse(body) as Result;
    } catch {
      throw new Unreachable(`${this.connection.server} does not answer like a Kubernetes API server`);
    }
  }

  async #call(call: Call, timeout = this.timeouts.request): Promise<string> {
    const isWrite = METHODS[call.verb] !== 'GET';
    return this.#untilAdmitted(() =>
      this.#throttle.request(this.#originOf(call.target), isWrite, () =>
        this.#exchange(call, timeout, (response) => text(response)),
      ),
    );
  }

  #originOf({ namespace }: Target): Origin {
    return { urgency: this.urgency, namespace, ...this.subject };
  }

  async #untilAdmitted(send: () => Promise<string>): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await send();
      } catch (error) {
        if (!hasStatus(error, 429) || attempt === THROTTLED_ATTEMPTS) throw error;
        await sleep(error.retryAfter ?? SECOND, undefined, { signal: this.#closed.signal });
      }
    }
  }

  async #exchange<Result>(
    call: Call,
    timeout: number,
    read: (response: IncomingMessage, extendDeadline: (milliseconds: number) => void) => Promise<Result>,
  ): Promise<Result> {
    const credentials = await this.#transport.credentials();
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const expire = (): void => {
      controller.abort('timeout');
      this.#transport.dropIdleConnections();
    };
    let timer = setTimeout(expire, timeout);
    call.signal?.addEventListener('abort', abort);
    try {
      this.#closed.signal.throwIfAborted();
      call.signal?.throwIfAborted();
      const response = await this.#transport.send(
        { ...withWatchInPath(call), signal: controller.signal },
        credentials,
      );
      if ((response.statusCode ?? 500) >= 300) throw await refusalOf(response, call);
      return await read(response, (milliseconds) => {
        clearTimeout(timer);
        timer = setTimeout(expire, milliseconds);
      });
    } catch (error) {
      if (error instanceof UserError) throw error;
      const problem = controller.signal.reason === 'timeout' ? 'no answer in time' : messageOf(error);
      throw new Unreachable(`cannot reach the API server at ${this.connection.server}: ${problem}`);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', abort);
    }
  }
}

/** The API server ignores `?watch` after an object's name. */
function withWatchInPath(call: Call): ReturnType<typeof requestFor> {
  const request = requestFor(call);
  const { name, resource } = call.target;
  if (call.verb !== 'watch' || !name) return request;
  return { ...request, path: request.path.replace(`/${resource.version}/`, '$&watch/') };
}

async function* eventsIn(response: IncomingMessage, call: Call): AsyncGenerator<WatchEvent> {
  let partial = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const event = JSON.parse(line) as
        WatchEvent | { type: 'ERROR'; object: { code?: number; message?: string } };
      if (event.type === 'ERROR')
        throw new ApiError(event.object.code ?? 500, accessOf(call), event.object.message ?? '');
      yield event;
    }
  }
}

// Connects the watches, the index and one tracker per database.
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import PQueue from 'p-queue';
import { pathOf, type DatabaseRef } from '../shared/contracts/diagnosis.ts';
import type { Removal } from '../shared/contracts/incident.ts';
import type { Logger } from '../shared/contracts/logger.ts';
import type { Resource } from '../shared/contracts/snapshot.ts';
import type { KubeClient } from '../shared/kube/client.ts';
import type { Scope } from '../shared/kube/sources.ts';
import { refOf } from '../shared/snapshot/assemble.ts';
import { messageOf } from '../shared/text/plain.ts';
import { HOUR, SECOND } from '../shared/text/time.ts';
import { Catalog, type Key } from './catalog.ts';
import { Feeds } from './feeds.ts';
import { Tracker, type Observation, type TrackerSettings } from './tracker.ts';

/** Where the forwarder's news goes. Calls are made in the order that the news happened. */
export interface Outlet {
  observed(observation: Observation): Promise<void>;
  removed(database: DatabaseRef, as: Removal): Promise<void>;
  inventory(uids: string[]): Promise<void>;
}

export interface ForwarderOptions {
  client: KubeClient;
  scopes: Scope[];
  settings: TrackerSettings;
  outlet: Outlet;
  logger: Logger;
  /** Whether `pgwhy.io/ignore` takes a database out of sight. */
  honoursIgnore: boolean;
}

interface Watched {
  tracker: Tracker;
  /** `again` means that something changed during the look in progress. */
  state: 'idle' | 'queued' | 'looking' | 'again' | 'deferred';
  timer?: NodeJS.Timeout;
  left?: Removal;
}

const RETRY_DELAY = 2 * SECOND;

export class Forwarder {
  readonly #catalog: Catalog;
  readonly #feeds: Feeds[];
  readonly #views = new Map<Feeds, string>();
  readonly #watched = new Map<Key, Watched>();
  readonly #looks = new PQueue({ concurrency: 32 });
  readonly #stop = new AbortController();
  #inventoryTimer?: NodeJS.Timeout;
  #owesInventory = false;

  constructor(private readonly options: ForwarderOptions) {
    const { client, scopes, logger } = options;
    setMaxListeners(0, this.#stop.signal);
    this.#catalog = new Catalog('cnpg', {
      changed: (key) => this.#schedule(key),
      shrank: (key) => this.#watched.get(key)?.tracker.noteMovement(),
      removed: (resource) => this.#forget(resource),
      rejected: (error) => logger.warn(error.message),
    });
    this.#feeds = scopes.map((scope) => {
      const feeds: Feeds = new Feeds({
        client,
        catalog: this.#catalog,
        scope,
        logger,
        onChange: () => this.#resume(feeds),
        onListed: () => this.#takeInventory(),
      });
      return feeds;
    });
  }

  /** Resolves after `stop`, once the looks in progress have ended. */
  async run(): Promise<void> {
    await Promise.all(this.#feeds.map((feeds) => feeds.run(this.#stop.signal)));
    await this.#looks.onIdle();
  }

  stop(): void {
    this.#stop.abort();
    this.#looks.clear();
    clearTimeout(this.#inventoryTimer);
    for (const { timer } of this.#watched.values()) clearTimeout(timer);
  }

  isSynced(): boolean {
    return this.#feeds.every((feeds) => feeds.isSynced());
  }

  /** Why it is not synced, if that is known. */
  problem(): string | undefined {
    return this.#feeds.map((feeds) => feeds.problem()).find(Boolean);
  }

  #schedule(key: Key): void {
    if (this.#stop.signal.aborted || !this.#catalog.has(key)) return;
    const { client, settings } = this.options;
    const watched = this.#watched.get(key) ?? { tracker: new Tracker(client, settings), state: 'idle' };
    this.#watched.set(key, watched);
    if (watched.state === 'looking') watched.state = 'again';
    if (watched.state === 'again' || watched.state === 'queued') return;
    watched.state = 'queued';
    void this.#looks.add(() => this.#attend(key, watched));
  }

  async #attend(key: Key, watched: Watched): Promise<void> {
    // Lets the rest of a burst arrive, and keeps a long queue from starving the sockets.
    await nextTurn();
    clearTimeout(watched.timer);
    watched.state = 'looking';
    let delay: number | undefined;
    try {
      delay = await this.#look(key, watched);
    } catch (error) {
      if (!this.#stop.signal.aborted) this.options.logger.warn(`${key}: ${messageOf(error)}; trying again`);
      delay = RETRY_DELAY;
    }
    if (this.#watched.get(key) !== watched || this.#stop.signal.aborted) return;
    const changedMeanwhile = (watched.state as Watched['state']) === 'again';
    watched.state = delay === undefined ? 'deferred' : 'idle';
    if (changedMeanwhile) this.#schedule(key);
    else if (delay !== undefined)
      watched.timer = setTimeout(() => this.#schedule(key), Math.min(Math.max(delay, 1), HOUR));
  }

  /** Returns the time until the next look, or undefined if this one must wait for the watches. */
  async #look(key: Key, watched: Watched): Promise<number | undefined> {
    const { client, outlet, settings } = this.options;
    const isCurrent = (): boolean => this.#watched.get(key) === watched;
    const found = this.#catalog.picture(key);
    if (!found || !isCurrent()) return Infinity;
    const { picture } = found;

    const left = this.#reasonToLeave(picture.resource);
    if (left) {
      if (watched.left !== left) await outlet.removed(refOf(picture), left);
      Object.assign(watched, { left, tracker: new Tracker(client, settings) });
      return Infinity;
    }
    watched.left = undefined;

    const { namespace } = picture.resource.metadata;
    const unread = this.#feeds.find(({ scope }) => (scope.namespace ?? namespace) === namespace)?.view();
    if (!unread) return undefined;
    await watched.tracker.look(picture, { ...unread, ...found.unread }, async (observation) => {
      // Sent after the news of its deletion, a snapshot would revive the database.
      if (isCurrent()) await outlet.observed(observation);
    });
    return watched.tracker.nextLookAt - client.now();
  }

  #reasonToLeave({ metadata }: Resource): Removal | undefined {
    if (metadata.deletionTimestamp) return 'deleted';
    return this.options.honoursIgnore && metadata.annotations?.['pgwhy.io/ignore'] === 'true'
      ? 'unwatched'
      : undefined;
  }

  #forget(resource: Resource): void {
    const key = pathOf(resource.metadata);
    clearTimeout(this.#watched.get(key)?.timer);
    this.#watched.delete(key);
    this.#deliver(
      this.options.outlet.removed(refOf({ operator: this.#catalog.operator, resource }), 'deleted'),
    );
  }

  /** Takes up the looks that waited for these watches, and all of them if what can be read has changed. */
  #resume(feeds: Feeds): void {
    if (this.#owesInventory) this.#takeInventory();
    const view = feeds.view();
    if (!view) return;
    const parts = Object.keys(view).join();
    const hasChanged = this.#views.get(feeds) !== parts;
    this.#views.set(feeds, parts);
    for (const [key] of this.#catalog.databases(feeds.scope.namespace)) {
      if (hasChanged || this.#watched.get(key)?.state !== 'idle') this.#schedule(key);
    }
  }

  #takeInventory(): void {
    this.#owesInventory = !this.#feeds.every((feeds) => feeds.knowsDatabases());
    if (this.#owesInventory) return;
    this.#inventoryIn(HOUR);
    this.#deliver(this.options.outlet.inventory(this.#catalog.databases().map(([, uid]) => uid)));
  }

  /** An inventory makes up for any removal or inventory that was lost. */
  #deliver(sending: Promise<void>): void {
    void this.#looks.add(() => sending.catch(() => undefined));
    sending.catch((error: unknown) => {
      this.options.logger.warn(`${messageOf(error)}; trying again`);
      this.#inventoryIn(RETRY_DELAY);
    });
  }

  #inventoryIn(delay: number): void {
    clearTimeout(this.#inventoryTimer);
    if (!this.#stop.signal.aborted) this.#inventoryTimer = setTimeout(() => this.#takeInventory(), delay);
  }
}

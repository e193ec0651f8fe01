// Connects the watches, the index and one tracker per database.
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isBeingDeleted } from '../shared/core/model/deletion.ts';
import type { DatabaseRef, Health } from '../shared/core/model/diagnosis.ts';
import { pathOf } from '../shared/core/model/names.ts';
import type { Removal } from '../shared/core/model/incident.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import type { DatabaseObjects } from '../shared/core/model/snapshot.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import type { KnownResource } from '../shared/platform/kube/conditions.ts';
import { FairQueue } from '../shared/platform/kube/fair-queue.ts';
import { sourcesFor, type Scope } from '../shared/platform/kube/sources.ts';
import { URGENCY, type Urgency } from '../shared/platform/kube/throttle.ts';
import { operatorNamed } from '../shared/core/operators/operators.ts';
import { refOf } from '../shared/core/snapshot/assemble.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { HOUR, SECOND } from '../shared/core/text/time.ts';
import { Catalog } from './catalog.ts';
import { Watches } from './watches.ts';
import { keyOf, partsOf, type Key } from './placement.ts';
import { ScrapeLoop, type ScrapeNews, type ScrapeSchedule } from './scrapes.ts';
import { Tracker, type Observation, type TrackerSettings } from './tracker.ts';

/** Receives what the forwarder observes, in the order that it happened. */
export interface SnapshotPublisher {
  observed(observation: Observation): Promise<void>;
  removed(database: DatabaseRef, as: Removal): Promise<void>;
  inventory(uids: string[]): Promise<void>;
}

export interface ForwarderOptions {
  client: KubeClient;
  scopes: Scope[];
  settings: TrackerSettings;
  publisher: SnapshotPublisher;
  logger: Logger;
  /** Whether databases annotated with `pgwhy.io/ignore` are skipped. */
  honoursIgnore: boolean;
  /** Absent if the instances are not scraped. */
  scrapes?: ScrapeSchedule;
}

interface Watched {
  tracker: Tracker;
  /** `again`: something changed during the running reconcile. `deferred`: it waits for the watches to recover. */
  state: 'idle' | 'queued' | 'running' | 'again' | 'deferred';
  /** Its priority in the queue. */
  urgency: Urgency;
  timer?: NodeJS.Timeout;
  removal?: Removal;
  /** The parts that were unread at the last reconcile. */
  unreadParts?: string;
  /** The last warning about unreadable fields, so that it is logged once. */
  unreadFields?: string;
}

const RETRY_DELAY = 2 * SECOND;

export class Forwarder {
  readonly #catalog: Catalog;
  readonly #watches: Watches;
  readonly #watched = new Map<Key, Watched>();
  readonly #queue = new FairQueue({ concurrency: 32, perNamespace: 16 });
  /** The calls to the publisher that are in progress. */
  readonly #sending = new Set<Promise<void>>();
  readonly #stop = new AbortController();
  #inventoryTimer?: NodeJS.Timeout;
  #isInventoryDue = false;

  constructor(private readonly options: ForwarderOptions) {
    const { client, scopes, settings, logger } = options;
    setMaxListeners(0, this.#stop.signal);
    this.#catalog = new Catalog(settings.operators, {
      changed: (key) => this.#schedule(key),
      usageChanged: (key) => {
        if (this.#watched.get(key)?.tracker.dependsOnUsage) this.#schedule(key);
      },
      conditionsChanged: (key, resource) => {
        const watched = this.#watched.get(key);
        if (watched?.state !== 'idle' || !watched.tracker.expects(resource)) this.#schedule(key);
      },
      shrank: (key) => this.#watched.get(key)?.tracker.noteLoss(),
      removed: (key, database) => this.#forget(key, database),
      rejected: (error) => logger.warn(error.message),
    });
    this.#watches = new Watches({
      client,
      catalog: this.#catalog,
      sources: sourcesFor(settings.operators, scopes),
      logger,
      hasUserRights: scopes.some(({ name }) => name),
      onChange: () => this.#resume(),
      onListed: () => this.#takeInventory(),
    });
  }

  /**
   * Resolves after `stop`, once pending calls to the publisher are done. A reconcile that is still reading sends
   * nothing.
   */
  async run(): Promise<void> {
    await this.#watches.run(this.#stop.signal);
    await Promise.allSettled(this.#sending);
  }

  stop(): void {
    this.#stop.abort();
    this.#queue.clear();
    clearTimeout(this.#inventoryTimer);
    for (const { timer, tracker } of this.#watched.values()) {
      clearTimeout(timer);
      tracker.stop();
    }
  }

  /** As the watch last showed it. */
  resourceOf({ operator, namespace, name }: DatabaseRef): KnownResource | undefined {
    return this.#catalog.resource(keyOf(operator, namespace, name));
  }

  /** What was last sent of each database that is watched. */
  healths(): Health[] {
    return [...this.#watched.values()].flatMap(({ tracker }) => tracker.health ?? []);
  }

  isSynced(): boolean {
    return this.#watches.isSynced();
  }

  /** Why it is not synced, if that is known. */
  problem(): string | undefined {
    return this.#watches.problem();
  }

  #schedule(key: Key, isChange = true): void {
    if (this.#stop.signal.aborted || !this.#catalog.has(key)) return;
    const watched = this.#watched.get(key) ?? {
      tracker: this.#newTracker(key),
      state: 'idle',
      urgency: 'later',
    };
    this.#watched.set(key, watched);
    if (watched.state === 'running') watched.state = 'again';
    if (watched.state === 'again' || (watched.state === 'queued' && watched.urgency === 'down')) return;
    const { operator, namespace } = partsOf(key);
    if (watched.state === 'deferred' && !this.#watches.view(operator, namespace)) return;
    const isDown = isChange ? this.#catalog.seemsDown(key) : undefined;
    const urgency = isDown === undefined ? 'later' : isDown ? 'down' : 'normal';
    if (watched.state === 'queued' && URGENCY[urgency] <= URGENCY[watched.urgency]) return;
    Object.assign(watched, { state: 'queued', urgency });
    // A queued database that goes down is queued again at a higher priority. The earlier entry then does nothing.
    const isDue = (): boolean => watched.state === 'queued' && watched.urgency === urgency;
    void this.#queue.add({ priority: URGENCY[urgency], namespace }, async (release) => {
      if (isDue()) await this.#process(key, watched, release);
    });
  }

  #newTracker(key: Key): Tracker {
    const { client, settings, scrapes } = this.options;
    const { scraping } = operatorNamed(partsOf(key).operator);
    const onScrape = (news: ScrapeNews): void => {
      if (tracker.noteScrape(news)) this.#schedule(key);
    };
    const tracker = new Tracker(
      client,
      settings,
      scrapes && scraping && new ScrapeLoop(scrapes, scraping, onScrape),
    );
    return tracker;
  }

  async #process(key: Key, watched: Watched, release: () => void): Promise<void> {
    watched.state = 'running';
    // Lets the rest of a burst arrive, and keeps a long queue from starving the sockets.
    await nextTurn();
    clearTimeout(watched.timer);
    watched.state = 'running';
    let delay: number | undefined;
    try {
      delay = await this.#reconcile(key, watched, release);
    } catch (error) {
      if (!this.#stop.signal.aborted)
        this.options.logger.warn(`${key.slice(key.indexOf('/') + 1)}: ${messageOf(error)}; trying again`);
      delay = RETRY_DELAY;
    }
    if (this.#watched.get(key) !== watched || this.#stop.signal.aborted) return;
    const changedMeanwhile = (watched.state as Watched['state']) === 'again';
    watched.state = delay === undefined ? 'deferred' : 'idle';
    if (changedMeanwhile) this.#schedule(key);
    else if (delay !== undefined)
      watched.timer = setTimeout(() => this.#schedule(key, false), Math.min(Math.max(delay, 1), HOUR));
  }

  /** Returns the delay until the next reconcile, or undefined if this one must wait for the watches. */
  async #reconcile(key: Key, watched: Watched, release: () => void): Promise<number | undefined> {
    const { client, publisher } = this.options;
    const isCurrent = (): boolean => this.#watched.get(key) === watched && !this.#stop.signal.aborted;
    const found = this.#catalog.objectsOf(key);
    if (!found || !isCurrent()) return Infinity;
    const { objects } = found;
    this.#warnOfUnreadFields(objects, watched);

    const unread = this.#watches.view(objects.operator, objects.resource.metadata.namespace);
    watched.unreadParts = unread && Object.keys(unread).join();
    // Once deleted, always deleted, even if the watches do not show it yet.
    let removal = watched.removal === 'deleted' ? watched.removal : this.#removalReason(objects);
    if (!removal) {
      if (!unread) return undefined;
      watched.removal = undefined;
      const send = async (observation: Observation): Promise<void> => {
        // A snapshot sent after the removal would bring the database back.
        if (isCurrent()) await this.#track(publisher.observed(observation));
      };
      // `release` frees the queue slot while logs are read, since a kubelet may never answer.
      removal = await watched.tracker.reconcile(
        objects,
        { ...unread, ...found.unread },
        watched.urgency,
        send,
        release,
      );
      if (!removal) return watched.tracker.nextReconcileAt - client.now();
    }
    if (watched.removal !== removal && isCurrent())
      await this.#track(publisher.removed(refOf(objects), removal));
    watched.tracker.stop();
    Object.assign(watched, { removal, tracker: this.#newTracker(key) });
    return Infinity;
  }

  #warnOfUnreadFields({ resource }: DatabaseObjects, watched: Watched): void {
    const fields = resource.unreadFields?.map(({ path, reason }) => `${path} (${reason})`).join(', ');
    if (fields && fields !== watched.unreadFields)
      this.options.logger.warn(`${pathOf(resource.metadata)}: cannot read ${fields}; diagnosing the rest`);
    watched.unreadFields = fields;
  }

  #removalReason(objects: DatabaseObjects): Removal | undefined {
    const { resource, namespaces } = objects;
    if (isBeingDeleted(objects)) return 'deleted';
    const isIgnored = [resource, ...namespaces].some(
      ({ metadata }) => metadata.annotations?.['pgwhy.io/ignore'] === 'true',
    );
    return this.options.honoursIgnore && isIgnored ? 'unwatched' : undefined;
  }

  #forget(key: Key, database: DatabaseRef): void {
    clearTimeout(this.#watched.get(key)?.timer);
    this.#watched.get(key)?.tracker.stop();
    this.#watched.delete(key);
    this.#deliver(this.options.publisher.removed(database, 'deleted'));
  }

  /** Requeues the databases that were deferred, and those whose unread parts have changed. */
  #resume(): void {
    if (this.#isInventoryDue) this.#takeInventory();
    const views = new Map<string, string | undefined>();
    this.#watched.forEach((watched, key) => {
      if (watched.state === 'queued') return;
      const place = key.slice(0, key.lastIndexOf('/'));
      if (!views.has(place)) {
        const { operator, namespace } = partsOf(key);
        const view = this.#watches.view(operator, namespace);
        views.set(place, view && Object.keys(view).join());
      }
      const unreadParts = views.get(place);
      if (unreadParts !== undefined && (watched.state === 'deferred' || watched.unreadParts !== unreadParts))
        this.#schedule(key);
    });
  }

  #takeInventory(): void {
    this.#isInventoryDue = !this.#watches.knowsDatabases();
    if (this.#isInventoryDue) return;
    this.#inventoryIn(HOUR);
    this.#deliver(this.options.publisher.inventory(this.#catalog.databases().map(([, uid]) => uid)));
  }

  /** If sending fails, a new inventory is sent, which covers any lost removal or inventory. */
  #deliver(sending: Promise<void>): void {
    this.#track(sending).catch((error: unknown) => {
      this.options.logger.warn(`${messageOf(error)}; trying again`);
      this.#inventoryIn(RETRY_DELAY);
    });
  }

  #track(sending: Promise<void>): Promise<void> {
    this.#sending.add(sending);
    return sending.finally(() => this.#sending.delete(sending));
  }

  #inventoryIn(delay: number): void {
    clearTimeout(this.#inventoryTimer);
    if (!this.#stop.signal.aborted) this.#inventoryTimer = setTimeout(() => this.#takeInventory(), delay);
  }
}

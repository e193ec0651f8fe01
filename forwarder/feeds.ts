// The watches of one scope, and how far what they have delivered can be trusted.
import type { Logger } from '../shared/contracts/logger.ts';
import type { Unread } from '../shared/contracts/snapshot.ts';
import { accessOf, type KubeClient } from '../shared/kube/client.ts';
import { hasStatus } from '../shared/kube/errors.ts';
import { isEssential, sourcesFor, type Scope, type Source } from '../shared/kube/sources.ts';
import { messageOf } from '../shared/text/plain.ts';
import { SECOND } from '../shared/text/time.ts';
import type { Catalog } from './catalog.ts';
import { listAndWatch } from './watch.ts';

/** How long a watch may be down before its part counts as unread. Watches come back one by one after an outage. */
const PATIENCE = 30 * SECOND;

interface Feed extends Source {
  state: 'listing' | 'watching' | 'failed' | 'not-installed';
  trouble?: { reason: string; since: number };
  hasListed: boolean;
  listingSince: number;
}

interface Following {
  /** The first attempt has succeeded or failed. */
  settled: Promise<void>;
  done: Promise<void>;
}

export interface FeedsOptions {
  client: KubeClient;
  catalog: Catalog;
  scope: Scope;
  logger: Logger;
  /** `view()` or `isSynced()` may have changed. */
  onChange: () => void;
  /** The databases of this scope have been listed afresh. */
  onListed: () => void;
}

export class Feeds {
  readonly #feeds: Feed[];
  #databasesBackAt = 0;

  constructor(private readonly options: FeedsOptions) {
    const sources = sourcesFor(options.catalog.operator, options.scope);
    this.#feeds = sources.map((source) => ({
      ...source,
      state: 'listing',
      hasListed: false,
      listingSince: Infinity,
    }));
  }

  get scope(): Scope {
    return this.options.scope;
  }

  async run(signal: AbortSignal): Promise<void> {
    const follow = (feeds: Feed[]): Following[] => feeds.map((feed) => this.#follow(feed, signal));
    const objects = follow(this.#feeds.filter(({ slot }) => slot !== 'events'));
    // An Event is kept only if its object is known.
    await Promise.all(objects.map(({ settled }) => settled));
    const events = follow(this.#feeds.filter(({ slot }) => slot === 'events'));
    await Promise.all([...objects, ...events].map(({ done }) => done));
  }

  /** The parts that cannot be trusted, or undefined while nothing should be concluded at all. */
  view(): Unread | undefined {
    const unread: Unread = {};
    for (const { slot, state, trouble, hasListed, listingSince } of this.#feeds) {
      // The index keeps its Events through their routine relists.
      if (state === 'watching' || (slot === 'events' && hasListed && !trouble)) continue;
      // A long list of what is essential is only a large fleet.
      const since = trouble?.since ?? (isEssential(slot) ? Infinity : listingSince);
      if (
        slot === 'resource' ||
        (since > 0 && Date.now() - Math.max(since, this.#databasesBackAt) < PATIENCE)
      )
        return undefined;
      unread[slot] = trouble?.reason ?? 'the list takes too long';
    }
    return unread;
  }

  problem(): string | undefined {
    return this.#feeds.find(({ trouble }) => trouble)?.trouble?.reason;
  }

  /** Whether the set of databases is known, and current. */
  knowsDatabases(): boolean {
    return this.#feeds.some(
      ({ slot, state, hasListed }) =>
        slot === 'resource' && hasListed && (state === 'watching' || state === 'not-installed'),
    );
  }

  /** Going without quotas or Events, or waiting for the CRD, is as synced as it can get. */
  isSynced(): boolean {
    const isLive = ({ slot, state }: Feed): boolean => state === 'watching' || !isEssential(slot);
    return (
      this.#feeds.some(({ state }) => state === 'not-installed') ||
      (this.view() !== undefined && this.#feeds.every(isLive))
    );
  }

  #follow(feed: Feed, signal: AbortSignal): Following {
    const { client, catalog, scope, logger, onChange, onListed } = this.options;
    let settle: () => void;
    const settled = new Promise<void>((resolve) => (settle = resolve));
    let isFresh = false;

    const done = listAndWatch(
      client,
      feed.target,
      {
        put: (object) => catalog.put(feed.slot, object),
        remove: (uid) => catalog.remove(uid),
        listing() {
          if (feed.state !== 'not-installed') feed.state = 'listing';
          feed.listingSince = Date.now();
          setTimeout(onChange, PATIENCE + SECOND).unref();
        },
        listed(uids) {
          if (feed.slot !== 'events') catalog.retain(feed.slot, scope.namespace, uids);
          feed.hasListed = isFresh = true;
        },
        watching: () => {
          if (feed.state === 'watching') return;
          if (feed.trouble)
            logger.info(`watching ${accessOf({ verb: 'watch', target: feed.target }).resource} again`);
          if (feed.trouble && feed.slot === 'resource') this.#databasesBackAt = Date.now();
          Object.assign(feed, { state: 'watching', trouble: undefined });
          if (feed.slot === 'resource' && isFresh) onListed();
          isFresh = false;
          settle();
          onChange();
        },
        failed: (error) => {
          this.#noteFailure(feed, error);
          settle();
          onChange();
        },
      },
      signal,
    );
    return { settled: Promise.race([settled, done]), done };
  }

  #noteFailure(feed: Feed, error: unknown): void {
    const { catalog, scope, logger, onListed } = this.options;
    const isMissing = feed.slot === 'resource' && hasStatus(error, 404);
    const { resource } = accessOf({ verb: 'list', target: feed.target });
    const reason = isMissing ? `${resource} is not installed; waiting for it` : messageOf(error);
    if (reason !== feed.trouble?.reason)
      logger.warn(reason.includes(resource) ? reason : `${resource}: ${reason}`);

    // A permission that was never there is not worth waiting for.
    const isSettled =
      hasStatus(error, 403) && (feed.trouble?.since === 0 || (!feed.hasListed && !feed.trouble));
    const isNew = !feed.trouble || isMissing !== (feed.state === 'not-installed');
    feed.trouble = { reason, since: isSettled ? 0 : isNew ? Date.now() : (feed.trouble?.since ?? 0) };
    feed.state = isMissing ? 'not-installed' : 'failed';
    if (!isMissing) return;

    // An API server that is starting can answer 404 for a moment, which must not close every incident.
    if (isNew) feed.hasListed = false;
    else if (!feed.hasListed && Date.now() - feed.trouble.since >= PATIENCE) {
      catalog.retain(feed.slot, scope.namespace, new Set());
      feed.hasListed = true;
      onListed();
    }
  }
}

// The watches, and how far what they have delivered can be trusted.
import type { Logger } from '../shared/core/model/logger.ts';
import type { Unread } from '../shared/core/model/snapshot.ts';
import { accessOf } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { isClusterWide, isEssential, serves, type Source } from '../shared/platform/kube/sources.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';
import type { Catalog } from './catalog.ts';
import { listAndWatch } from './watch.ts';

/** How long a watch may be down before its part counts as unread. Watches come back one by one after an outage. */
const PATIENCE = 30 * SECOND;

interface Feed extends Source {
  state: 'listing' | 'watching' | 'failed' | 'not-installed';
  trouble?: { reason: string; since: number };
  hasListed: boolean;
  wasInstalled?: boolean;
  listingSince: number;
}

interface Following {
  /** The first attempt has succeeded or failed. */
  settled: Promise<void>;
  /** It has succeeded, if it ever does. */
  live: Promise<void>;
  done: Promise<void>;
}

export interface FeedsOptions {
  client: KubeClient;
  catalog: Catalog;
  sources: Source[];
  logger: Logger;
  /** It runs with a person's rights, which seldom reach beyond a namespace. */
  isGuest: boolean;
  /** `view()` or `isSynced()` may have changed. */
  onChange: () => void;
  /** Some of the databases have been listed afresh. */
  onListed: () => void;
}

/** Why a kind is not installed or was never allowed. Hearing it again is no change, and a change costs a pass over the fleet. */
function lastingAbsence({ state, trouble }: Feed): string | undefined {
  return state === 'not-installed' || trouble?.since === 0 ? trouble?.reason : undefined;
}

export class Feeds {
  readonly #feeds: Feed[];
  #databasesBackAt = 0;

  constructor(private readonly options: FeedsOptions) {
    this.#feeds = options.sources.map((source) => ({
      ...source,
      state: 'listing',
      hasListed: false,
      listingSince: Infinity,
    }));
  }

  async run(signal: AbortSignal): Promise<void> {
    const follow = (feed: Feed): Following => this.#follow(feed, signal);
    const resources = this.#resources().map((feed) => ({ feed, ...follow(feed) }));
    // What belongs to an operator is not asked for until that operator turns out to be installed.
    const followInTurn = (feed: Feed): Pick<Following, 'settled' | 'done'> => {
      const gates = resources.filter((gate) => gate.feed.operator === feed.operator);
      if (gates.length === 0) return follow(feed);
      const started = Promise.race(gates.map(({ live }) => live)).then(() => follow(feed));
      const settled = Promise.all(gates.map((gate) => gate.settled)).then(async () => {
        if (gates.some((gate) => gate.feed.hasListed && gate.feed.state === 'watching'))
          await (
            await started
          ).settled;
      });
      return { settled, done: started.then(({ done }) => done) };
    };
    const objects = this.#feeds
      .filter(({ slot }) => slot !== 'resource' && slot !== 'events')
      .map(followInTurn);
    // An Event is kept only if its object is known.
    await Promise.all([...resources, ...objects].map(({ settled }) => settled));
    const events = this.#feeds.filter(({ slot }) => slot === 'events').map(followInTurn);
    await Promise.all([...resources, ...objects, ...events].map(({ done }) => done));
  }

  /** The parts that cannot be trusted, or undefined while nothing should be concluded at all. */
  view(operator: string, namespace: string | undefined): Unread | undefined {
    const unread: Unread = {};
    for (const feed of this.#feeds) {
      if (!serves(feed, operator, namespace)) continue;
      const { slot, state, trouble, hasListed, listingSince } = feed;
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
    return this.#feeds.find(
      ({ slot, state, trouble }) => trouble && isEssential(slot) && state !== 'not-installed',
    )?.trouble?.reason;
  }

  /** Whether the set of databases is known, and current. */
  knowsDatabases(): boolean {
    return this.#resources().every(
      ({ state, hasListed }) => hasListed && (state === 'watching' || state === 'not-installed'),
    );
  }

  /** Going without what is not essential, or waiting for a CRD, is as synced as it can get. */
  isSynced(): boolean {
    return this.#resources().every(
      ({ state, operator, namespace }) =>
        !operator ||
        state === 'not-installed' ||
        (this.view(operator, namespace) !== undefined &&
          this.#feeds.every(
            (feed) =>
              feed.state === 'watching' || !isEssential(feed.slot) || !serves(feed, operator, namespace),
          )),
    );
  }

  #resources(): Feed[] {
    return this.#feeds.filter(({ slot }) => slot === 'resource');
  }

  #follow(feed: Feed, signal: AbortSignal): Following {
    const { client, catalog, logger, onChange, onListed } = this.options;
    let settle: () => void;
    let goLive: () => void;
    const settled = new Promise<void>((resolve) => (settle = resolve));
    const live = new Promise<void>((resolve) => (goLive = resolve));
    let isFresh = false;
    const changeAfterPatience = (): void => void setTimeout(onChange, PATIENCE + SECOND).unref();

    const done = listAndWatch(
      client,
      feed.target,
      {
        put: (object) => catalog.put(feed.slot, object, feed),
        remove: (uid) => catalog.remove(uid),
        listing() {
          if (feed.state !== 'not-installed') feed.state = 'listing';
          feed.listingSince = Date.now();
          if (!lastingAbsence(feed)) changeAfterPatience();
        },
        listed(uids) {
          if (feed.slot !== 'events') catalog.retain(feed, uids);
          feed.hasListed = feed.wasInstalled = isFresh = true;
        },
        watching: () => {
          if (feed.state === 'watching') return;
          if (feed.trouble)
            logger.info(`watching ${accessOf({ verb: 'watch', target: feed.target }).resource} again`);
          if (feed.trouble && feed.slot === 'resource') {
            this.#databasesBackAt = Date.now();
            changeAfterPatience();
          }
          Object.assign(feed, { state: 'watching', trouble: undefined });
          if (feed.slot === 'resource' && isFresh) onListed();
          isFresh = false;
          goLive();
          settle();
          onChange();
        },
        failed: (error) => {
          const before = lastingAbsence(feed);
          this.#noteFailure(feed, error);
          settle();
          if (!before || before !== lastingAbsence(feed)) onChange();
        },
      },
      signal,
    );
    return { settled: Promise.race([settled, done]), live: Promise.race([live, done]), done };
  }

  #noteFailure(feed: Feed, error: unknown): void {
    const isMissing = feed.slot === 'resource' && hasStatus(error, 404);
    const { resource } = accessOf({ verb: 'list', target: feed.target });
    const reason = isMissing ? `${resource} is not installed; waiting for it` : messageOf(error);
    // A permission or a kind that was never there is not worth waiting for.
    const isSettled =
      hasStatus(error, 403, ...(isMissing ? [] : [404])) &&
      (feed.trouble?.since === 0 || (!feed.hasListed && !feed.trouble));
    const isNews = reason !== feed.trouble?.reason;
    const isNew = !feed.trouble || isMissing !== (feed.state === 'not-installed');
    feed.trouble = { reason, since: isSettled ? 0 : isNew ? Date.now() : (feed.trouble?.since ?? 0) };
    feed.state = isMissing ? 'not-installed' : 'failed';
    if (
      isNews &&
      !(isSettled && (hasStatus(error, 404) || (isClusterWide(feed.slot) && this.options.isGuest)))
    )
      this.#report(feed, reason.includes(resource) ? reason : `${resource}: ${reason}`);
    if (isMissing) this.#noteMissing(feed, isNew);
  }

  /** Most sites have one operator, so that another is missing is worth a word only if all are. */
  #report(feed: Feed, reason: string): void {
    const { logger } = this.options;
    const resources = this.#resources();
    if (feed.state !== 'not-installed' || feed.wasInstalled) logger.warn(reason);
    else if (resources.every(({ state }) => state === 'not-installed'))
      for (const each of new Set(resources.map(({ trouble }) => trouble?.reason ?? ''))) logger.warn(each);
  }

  /** An API server that is starting can answer 404 for a moment, which must not close every incident. */
  #noteMissing(feed: Feed, isNew: boolean): void {
    if (isNew) feed.hasListed = false;
    const isSure =
      Date.now() - (feed.trouble?.since ?? 0) >= PATIENCE ||
      (!feed.wasInstalled && this.#resources().some(({ state }) => state === 'watching'));
    if (feed.hasListed || !isSure) return;
    this.options.catalog.retain(feed, new Set());
    feed.hasListed = true;
    this.options.onListed();
  }
}

// The watches, and how far what they have delivered can be trusted.
import type { Logger } from '../shared/core/model/logger.ts';
import type { Unread } from '../shared/core/model/snapshot.ts';
import { accessOf } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { isClusterWide, isEssential, serves, type Source } from '../shared/platform/kube/sources.ts';
import { isOptional } from '../shared/core/snapshot/parts.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';
import type { Catalog } from './catalog.ts';
import { listAndWatch } from './watch.ts';

/** How long a watch may be down before its part counts as unread. Watches come back one by one after an outage. */
const GRACE_PERIOD = 30 * SECOND;

interface Watch extends Source {
  state: 'listing' | 'watching' | 'failed' | 'not-installed';
  trouble?: { reason: string; since: number; isUndefined?: boolean };
  hasListed: boolean;
  wasInstalled?: boolean;
  listingSince: number;
}

interface WatchProgress {
  /** The first attempt has succeeded or failed. */
  settled: Promise<void>;
  /** Resolves when the watch first opens, or when it is stopped. */
  live: Promise<void>;
  done: Promise<void>;
}

export interface WatchesOptions {
  client: KubeClient;
  catalog: Catalog;
  sources: Source[];
  logger: Logger;
  /** It runs with a user's credentials, so a 403 on a cluster-wide kind is expected and not logged. */
  hasUserRights: boolean;
  /** `view()` or `isSynced()` may have changed. */
  onChange: () => void;
  /** Some of the databases have been listed afresh. */
  onListed: () => void;
}

/**
 * The reason, if the kind is not installed or was never allowed. A repeat of it must not trigger a pass over every
 * database.
 */
function lastingAbsence({ state, trouble }: Watch): string | undefined {
  return state === 'not-installed' || trouble?.since === 0 ? trouble?.reason : undefined;
}

export class Watches {
  readonly #watches: Watch[];
  #databasesBackAt = 0;

  constructor(private readonly options: WatchesOptions) {
    this.#watches = options.sources.map((source) => ({
      ...source,
      state: 'listing',
      hasListed: false,
      listingSince: Infinity,
    }));
  }

  async run(signal: AbortSignal): Promise<void> {
    const follow = (watch: Watch): WatchProgress => this.#follow(watch, signal);
    const resources = this.#resources().map((watch) => ({ watch, ...follow(watch) }));
    // What belongs to an operator is not asked for until that operator turns out to be installed.
    const followInTurn = (watch: Watch): Pick<WatchProgress, 'settled' | 'done'> => {
      const gates = resources.filter((gate) => gate.watch.operator === watch.operator);
      if (gates.length === 0) return follow(watch);
      const started = Promise.race(gates.map(({ live }) => live)).then(() => follow(watch));
      const settled = Promise.all(gates.map((gate) => gate.settled)).then(async () => {
        if (gates.some((gate) => gate.watch.hasListed && gate.watch.state === 'watching'))
          await (
            await started
          ).settled;
      });
      return { settled, done: started.then(({ done }) => done) };
    };
    const objects = this.#watches
      .filter(({ slot }) => slot !== 'resource' && slot !== 'events')
      .map(followInTurn);
    // An Event is kept only if its object is known.
    await Promise.all([...resources, ...objects].map(({ settled }) => settled));
    const events = this.#watches.filter(({ slot }) => slot === 'events').map(followInTurn);
    await Promise.all([...resources, ...objects, ...events].map(({ done }) => done));
  }

  /** The parts that count as unread, or undefined if no diagnosis should be made until the watches recover. */
  view(operator: string, namespace: string | undefined): Unread | undefined {
    const unread: Unread = {};
    for (const watch of this.#watches) {
      if (!serves(watch, operator, namespace)) continue;
      const { slot, state, trouble, hasListed, listingSince } = watch;
      // The index keeps its Events through their routine relists.
      if (state === 'watching' || (slot === 'events' && hasListed && !trouble)) continue;
      // An older operator does not define this kind, so there are none.
      if (trouble?.isUndefined) continue;
      // An essential kind may take long to list in a large fleet, so that has no time limit.
      const since = trouble?.since ?? (isEssential(slot) ? Infinity : listingSince);
      if (
        slot === 'resource' ||
        (since > 0 && Date.now() - Math.max(since, this.#databasesBackAt) < GRACE_PERIOD)
      )
        return undefined;
      unread[slot] = trouble?.reason ?? 'the list takes too long';
    }
    return unread;
  }

  problem(): string | undefined {
    return this.#watches.find(
      ({ slot, state, trouble }) => trouble && isEssential(slot) && state !== 'not-installed',
    )?.trouble?.reason;
  }

  /** Whether the set of databases is known, and current. */
  knowsDatabases(): boolean {
    return this.#resources().every(
      ({ state, hasListed }) => hasListed && (state === 'watching' || state === 'not-installed'),
    );
  }

  /** A missing optional kind, or a CRD that is not installed, still counts as synced. */
  isSynced(): boolean {
    return this.#resources().every(
      ({ state, operator, namespace }) =>
        !operator ||
        state === 'not-installed' ||
        (this.view(operator, namespace) !== undefined &&
          this.#watches.every(
            (watch) =>
              watch.state === 'watching' || !isEssential(watch.slot) || !serves(watch, operator, namespace),
          )),
    );
  }

  #resources(): Watch[] {
    return this.#watches.filter(({ slot }) => slot === 'resource');
  }

  #follow(watch: Watch, signal: AbortSignal): WatchProgress {
    const { client, catalog, logger, onChange, onListed } = this.options;
    let settle: () => void;
    let goLive: () => void;
    const settled = new Promise<void>((resolve) => (settle = resolve));
    const live = new Promise<void>((resolve) => (goLive = resolve));
    let isFresh = false;
    const changeAfterGrace = (): void => void setTimeout(onChange, GRACE_PERIOD + SECOND).unref();

    const done = listAndWatch(
      client,
      watch.target,
      {
        put: (object) => catalog.put(watch.slot, object, watch),
        remove: (uid) => catalog.remove(uid),
        listing() {
          if (watch.state !== 'not-installed') watch.state = 'listing';
          watch.listingSince = Date.now();
          if (!lastingAbsence(watch)) changeAfterGrace();
        },
        listed(uids) {
          if (watch.slot !== 'events') catalog.retain(watch, uids);
          watch.hasListed = watch.wasInstalled = isFresh = true;
        },
        watching: () => {
          if (watch.state === 'watching') return;
          if (watch.trouble)
            logger.info(`watching ${accessOf({ verb: 'watch', target: watch.target }).resource} again`);
          if (watch.trouble && watch.slot === 'resource') {
            this.#databasesBackAt = Date.now();
            changeAfterGrace();
          }
          Object.assign(watch, { state: 'watching', trouble: undefined });
          if (watch.slot === 'resource' && isFresh) onListed();
          isFresh = false;
          goLive();
          settle();
          onChange();
        },
        failed: (error) => {
          const before = lastingAbsence(watch);
          this.#noteFailure(watch, error);
          settle();
          if (!before || before !== lastingAbsence(watch)) onChange();
        },
      },
      signal,
      isOptional(watch.slot),
    );
    return { settled: Promise.race([settled, done]), live: Promise.race([live, done]), done };
  }

  #noteFailure(watch: Watch, error: unknown): void {
    const isMissing = watch.slot === 'resource' && hasStatus(error, 404);
    const { resource } = accessOf({ verb: 'list', target: watch.target });
    const reason = isMissing ? `${resource} is not installed; waiting for it` : messageOf(error);
    // A permission or a kind that was never there is not worth waiting for.
    const isSettled =
      hasStatus(error, 403, ...(isMissing ? [] : [404])) &&
      (watch.trouble?.since === 0 || (!watch.hasListed && !watch.trouble));
    const isChange = reason !== watch.trouble?.reason;
    const isNew = !watch.trouble || isMissing !== (watch.state === 'not-installed');
    watch.trouble = { reason, since: isSettled ? 0 : isNew ? Date.now() : (watch.trouble?.since ?? 0) };
    watch.trouble.isUndefined = isOptional(watch.slot) && isSettled && hasStatus(error, 404);
    watch.state = isMissing ? 'not-installed' : 'failed';
    if (
      isChange &&
      !(isSettled && (hasStatus(error, 404) || (isClusterWide(watch.slot) && this.options.hasUserRights)))
    )
      this.#report(watch, reason.includes(resource) ? reason : `${resource}: ${reason}`);
    if (isMissing) this.#noteMissing(watch, isNew);
  }

  /** Most sites have one operator, so a missing CRD is logged only if all are missing or it was there before. */
  #report(watch: Watch, reason: string): void {
    const { logger } = this.options;
    const resources = this.#resources();
    if (watch.state !== 'not-installed' || watch.wasInstalled) logger.warn(reason);
    else if (resources.every(({ state }) => state === 'not-installed'))
      for (const each of new Set(resources.map(({ trouble }) => trouble?.reason ?? ''))) logger.warn(each);
  }

  /** An API server that is starting can answer 404 for a moment, which must not close every incident. */
  #noteMissing(watch: Watch, isNew: boolean): void {
    if (isNew) watch.hasListed = false;
    const isSure =
      Date.now() - (watch.trouble?.since ?? 0) >= GRACE_PERIOD ||
      (!watch.wasInstalled && this.#resources().some(({ state }) => state === 'watching'));
    if (watch.hasListed || !isSure) return;
    this.options.catalog.retain(watch, new Set());
    watch.hasListed = true;
    this.options.onListed();
  }
}

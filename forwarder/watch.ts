// One list-and-watch loop. It ends only when told to.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RawObject } from '../shared/core/model/objects.ts';
import { orNotInstalled } from '../shared/platform/kube/access.ts';
import type { Target } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { ApiError, hasStatus } from '../shared/platform/kube/errors.ts';
import { backoff } from '../shared/core/text/backoff.ts';
import { MINUTE, SECOND } from '../shared/core/text/time.ts';

export interface WatchListener {
  put(object: RawObject): void;
  remove(uid: string): void;
  listing(): void;
  /** A complete list, of which these are the UIDs. */
  listed(uids: Set<string>): void;
  watching(): void;
  failed(error: unknown): void;
}

const FIRST_BACKOFF = SECOND / 4;
const MAX_BACKOFF = 5 * SECOND;
/** The longer cap for a kind that keeps answering 403 or 404, which is usually permanent. */
const MAX_WAIT = 30 * SECOND;
const PERSISTENT_FAILURES = 20;
/** An optional kind may well stay missing or forbidden for good. */
const MAX_WAIT_IF_OPTIONAL = 5 * MINUTE;

export async function listAndWatch(
  client: KubeClient,
  target: Target,
  listener: WatchListener,
  signal: AbortSignal,
  isOptional = false,
): Promise<void> {
  let version: string | undefined;
  let failures = 0;

  async function list(): Promise<string> {
    listener.listing();
    const uids = new Set<string>();
    const each = (object: RawObject): void => {
      uids.add(object.metadata?.uid ?? '');
      listener.put(object);
    };
    const listedAt = await client.list(target, each, signal);
    listener.listed(uids);
    return listedAt;
  }

  async function watch(from: string): Promise<void> {
    await client.watch(
      target,
      from,
      {
        open: () => listener.watching(),
        event({ type, object }) {
          if (type === 'DELETED') listener.remove(object.metadata?.uid ?? '');
          else if (type !== 'BOOKMARK') listener.put(object);
          version = object.metadata?.resourceVersion ?? version;
        },
      },
      signal,
    );
  }

  const isStopped = (): boolean => signal.aborted;
  while (!isStopped()) {
    let openedAt = Infinity;
    let asked: number | undefined;
    let longest = MAX_BACKOFF;
    try {
      version ??= await list();
      openedAt = Date.now();
      await watch(version);
      if (Date.now() - openedAt > SECOND) {
        failures = 0;
        continue;
      }
    } catch (thrown) {
      const error = await orNotInstalled(client, target, thrown);
      if (isStopped()) return;
      // 410 Gone is routine, above all for Events, whose watches get no bookmarks.
      if (!hasStatus(error, 410)) listener.failed(error);
      else listener.listing();
      asked = error instanceof ApiError ? error.retryAfter : undefined;
      if (hasStatus(error, 403, 404) && failures > PERSISTENT_FAILURES) longest = MAX_WAIT;
      if (hasStatus(error, 403, 404) && isOptional) longest = MAX_WAIT_IF_OPTIONAL;
      if (Date.now() - openedAt > MAX_BACKOFF) failures = 0;
      // Resume after one dropped connection. After more, list again: the resourceVersion may no longer be valid.
      if (!hasStatus(error, 429) && (error instanceof ApiError || failures > 0)) version = undefined;
    }
    const delay = backoff(++failures, { first: FIRST_BACKOFF, max: longest, jitter: true });
    await sleep(asked ?? delay, undefined, { signal }).catch(() => undefined);
  }
}

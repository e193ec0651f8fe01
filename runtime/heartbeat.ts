// Signs of life, so that something notices when pgwhy stops doing its job.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Forwarder } from '../forwarder/forwarder.ts';
import type { SiteEventPublisher } from '../forwarder/publisher.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import { resolveUrl } from '../shared/platform/secrets/resolve.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import { proxiedFetch } from '../shared/platform/net/fetch.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';

/** Tells the watchdog how the forwarder is: at each interval, and as soon as it is back in sync. */
export async function sendHeartbeats(
  forwarder: Forwarder,
  publisher: SiteEventPublisher,
  interval: number,
  stop: AbortSignal,
): Promise<void> {
  // The first heartbeat waits for the first sync or one interval, so that starting up is not reported as a problem.
  let [dueAt, wasSynced] = [Date.now() + interval, false];
  while (!stop.aborted) {
    const synced = forwarder.isSynced();
    if (Date.now() >= dueAt || (synced && !wasSynced)) {
      await publisher.heartbeat({ synced, problem: synced ? undefined : forwarder.problem() });
      [dueAt, wasSynced] = [Date.now() + interval, synced];
    }
    await sleep(SECOND, undefined, { signal: stop }).catch(() => undefined);
  }
}

/** Pings `heartbeat.url` while all is well, and returns the function that stops it. */
export function startPinging(
  { heartbeat: { url, interval } }: Config,
  isWorking: () => boolean,
  logger: Logger,
): () => void {
  if (!url) return () => undefined;
  let dueAt = 0;
  const timer = setInterval(() => {
    if (Date.now() < dueAt || !isWorking()) return;
    dueAt = Date.now() + interval;
    ping(url).catch((error: unknown) =>
      logger.warn(`heartbeat.url: ${messageOf((error as Error).cause ?? error)}`),
    );
  }, SECOND);
  return () => clearInterval(timer);
}

async function ping(reference: string): Promise<void> {
  const response = await proxiedFetch(await resolveUrl(reference), {
    signal: AbortSignal.timeout(10 * SECOND),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
}

// Records when `run` watches, so that a report can tell time that was up from time that nobody saw.
import { MINUTE, SECOND } from '../shared/core/text/time.ts';
import { importDatabases, importIncidents, keepSignOfLife } from '../shared/platform/store/summaries.ts';
import type { Service } from './service.ts';

/** A longer wait for a timer means that the process was suspended. */
const LONGEST_TICK = 10 * SECOND;

/** A crash loses what was not written yet, so a young run writes more often: at most a tenth of it is lost. */
function pauseAfter(age: number): number {
  return Math.min(age / 10, MINUTE);
}

export const recordCoverage: Service = async ({ site, host: { store }, isSynced, onBroken }) => {
  await importDatabases(store, site)
    .then(() => importIncidents(store, site))
    .catch(onBroken);

  let run: { startedAt: number; seenAt: number; writtenAt: number } | undefined;
  const write = (startedAt: number, time: number): Promise<void> =>
    keepSignOfLife(store.audit, site, { run: startedAt, time, tolerance: 2 * MINUTE }).catch(onBroken);

  async function endRun(): Promise<void> {
    const ended = run;
    run = undefined;
    if (ended) await write(ended.startedAt, ended.seenAt);
  }

  async function tick(): Promise<void> {
    const now = Date.now();
    if (!isSynced() || (run && Math.abs(now - run.seenAt) > LONGEST_TICK)) return endRun();
    run ??= { startedAt: now, seenAt: now, writtenAt: 0 };
    run.seenAt = now;
    if (now - run.writtenAt < pauseAfter(now - run.startedAt)) return;
    run.writtenAt = now;
    await write(run.startedAt, now);
  }

  const timer = setInterval(() => void tick(), SECOND);
  return () => {
    clearInterval(timer);
    return endRun();
  };
};

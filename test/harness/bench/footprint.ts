// What pgwhy uses to watch a fleet.
import { cpuSeconds, mebibytes } from '../support/usage.ts';
import { sleep } from '../support/wait.ts';

const QUIET_SECONDS = 120;

export async function startUp(rig, afterwards?) {
  const run = await rig.pgwhy();
  const peak = mebibytes(run.pid, 'VmHWM');
  await afterwards?.(run);
  await run.stop();
  return { ...run, peak };
}

export async function quiet(rig, report, { pid }) {
  // The follow-up snapshots of a first start come after a minute, and V8 then shrinks its heap.
  await sleep(150_000);
  const [before, used] = [await rig.requests(), cpuSeconds(pid)];
  await sleep(QUIET_SECONDS * 1000);
  report.under(
    'A quiet fleet of 5,000, share of a core',
    '%',
    (100 * (cpuSeconds(pid) - used)) / QUIET_SECONDS,
    1,
  );
  const after = await rig.requests();
  report.under(
    'A quiet fleet of 5,000, writes and log reads',
    '',
    after.writes - before.writes + after.logs - before.logs,
    0,
  );
}

export async function scale(rig, report, small) {
  let peak;
  const large = await startUp(rig, async (run) => {
    await quiet(rig, report, run);
    peak = mebibytes(run.pid, 'VmHWM');
  });
  const informers = await rig.baseline('informers', rig.lab.kubeconfig);
  report.ratio('Peak memory, 5,000 databases', 'MiB', peak, mebibytes(informers.pid, 'VmHWM'), 1 / 3);
  await informers.stop();
  report.under('Peak memory, 5,000 databases, against the aim', 'MiB', peak, 275);
  report.ratio('Start until synced, 5,000 against 500', 's', large.syncedAfter, small.syncedAfter, 10);
  report.ratio(
    'Start until all conditions are written, 5,000 against 500',
    's',
    large.doneAfter,
    small.doneAfter,
    10,
  );
  report.ratio('Memory at the start, 5,000 against 500', 'MiB', large.peak, small.peak, 10);
}

export async function unrelated(rig, report) {
  const without = await startUp(rig);
  await rig.fleet.addUnrelated(20_000);
  report.ratio(
    'Peak memory with 20,000 unrelated pods and their Events',
    'MiB',
    (await startUp(rig)).peak,
    without.peak,
    1.1,
  );
}

// What pgwhy uses to watch a fleet.
import { cpuSeconds, mebibytes } from '../support/usage.ts';
import { sleep } from '../support/wait.ts';

export async function startUp(rig, afterwards?) {
  const run = await rig.pgwhy();
  const peak = mebibytes(run.pid, 'VmHWM');
  await afterwards?.(run);
  await run.stop();
  return { ...run, peak };
}

/** Percent of a core that each process uses over so many seconds. */
export async function shareOfCore(seconds, ...pids) {
  const before = pids.map(cpuSeconds);
  await sleep(seconds * 1000);
  return pids.map((pid, index) => (100 * (cpuSeconds(pid) - before[index])) / seconds);
}

export async function startUpCpu(rig, report) {
  await rig.fleet.restore();
  report.under('CPU for a first start with 1,000 databases', 's', (await startUp(rig)).cpu, 5);
}

export async function quiet(rig, report, { pid }) {
  // The watch still reports the last conditions that were written.
  await sleep(3000);
  const before = await rig.requests();
  const [[first], [second], [third]] = [
    await shareOfCore(60, pid),
    await shareOfCore(60, pid),
    await shareOfCore(60, pid),
  ];
  report.under('A quiet fleet of 5,000, share of a core', '%', (second + third) / 2, 0.3);
  report.ratio('The first quiet minute against the second', '%', first, second, 2);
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

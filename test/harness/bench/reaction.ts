// How soon a failure shows in the conditions.
import * as make from '../support/objects.ts';
import { quantile } from '../support/usage.ts';
import { sleep } from '../support/wait.ts';
import { eventAbout, REFUSAL } from './fleet.ts';

const SAMPLES = 200;
const STORM = 1000;

/** Milliseconds from sending each Event to seeing its condition. */
async function refuseInTurn(rig, prefix, start) {
  const databases = await rig.fleet.addStarting(SAMPLES, prefix);
  const subject = await start();
  const watcher = await rig.watchFor('AdmissionDenied');
  const [times, events] = [[], []];
  for (const [cluster, , job] of databases) {
    events.push(eventAbout(job, 'FailedCreate', REFUSAL));
    const sentAt = performance.now();
    await rig.lab.api.create(events.at(-1));
    times.push((await watcher.seen(cluster.metadata.name)) - sentAt);
    await sleep(100);
  }
  watcher.stop();
  await subject.stop();
  await rig.fleet.erase([...databases.flat(), ...events]);
  return { median: quantile(times, 0.5), p99: quantile(times, 0.99) };
}

export async function latency(rig, report) {
  const bare = await refuseInTurn(rig, 'bare', () => rig.baseline('bare'));
  const own = await refuseInTurn(rig, 'own', () => rig.pgwhy(rig.fleet.size + SAMPLES));
  report.ratio('Refusal to condition, median', 'ms', own.median, bare.median, 3);
  report.under('Refusal to condition, p99', 'ms', own.p99, 1000, bare.p99);
}

/** Seconds from the first primary's crash until every Cluster has the cause, which only its log shows. */
async function crashAll(rig, start) {
  const { fleet, lab } = rig;
  const primaries = [...fleet.stored].slice(0, STORM).map(([name, { primary }]) => [name, primary]);
  await fleet.restore();
  for (const [, pod] of primaries) lab.kubelet.setLog(pod, 'postgres', make.LOST_CONTROL_FILE);
  const subject = await start();
  const watcher = await rig.watchFor('DataDirectoryDamaged');
  const startedAt = performance.now();
  // One by one: objects of one transaction share a revision, and a watch that resumes from it would skip the rest.
  for (const [, pod] of primaries) await fleet.write([{ ...pod, status: make.crashLooping() }]);
  const times = await Promise.all(primaries.map(([name]) => watcher.seen(name)));
  watcher.stop();
  await subject.stop();
  await fleet.restore();
  return (Math.max(...times) - startedAt) / 1000;
}

export async function storm(rig, report) {
  const bare = await crashAll(rig, () => rig.baseline('bare'));
  const reading = await crashAll(rig, () =>
    rig.baseline('bare', JSON.stringify({ ...rig.access, readsLogs: true })),
  );
  const own = await crashAll(rig, () => rig.pgwhy());
  report.ratio('1,000 fail at once, until all conditions are written', 's', own, bare, 1.5);
  report.ratio('The same, against a baseline that reads the logs', 's', own, reading);
}

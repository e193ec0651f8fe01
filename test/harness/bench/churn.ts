// The CPU time that one database's or one namespace's churn costs.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PGWHY } from '../support/cli.ts';
import * as make from '../support/objects.ts';
import { cpuSeconds, quantile } from '../support/usage.ts';
import { sleep, until } from '../support/wait.ts';
import { eventAbout } from './fleet.ts';

const EVICTION = 'The node was low on resource: ephemeral-storage.';
const NEIGHBOURS = 200;
const UPDATES = 200;

/** The process's CPU seconds so far, once it has nothing left to do. */
function cpuAtRest(pid) {
  const atRest = async () => {
    const before = cpuSeconds(pid);
    await sleep(2000);
    return cpuSeconds(pid) - before < 0.025 && before;
  };
  return until('pgwhy to come to rest', atRest, 900_000, 0);
}

async function costOf({ pid }, action) {
  const before = await cpuAtRest(pid);
  await action();
  return (await cpuAtRest(pid)) - before;
}

/** Pods with the labels of an instance, each followed by its Event. */
function evictions(template, count) {
  const at = make.iso(Date.now() - 3_600_000);
  return Array.from({ length: count }, (_, index) => {
    const name = template.metadata.name.replace(/\d+$/, index + 4);
    const status = { ...make.ended('postgres', 137, at), reason: 'Evicted', message: EVICTION };
    const pod = { ...template, metadata: { ...template.metadata, name, uid: randomUUID() }, status };
    return [pod, eventAbout(pod, 'Evicted', EVICTION)];
  }).flat();
}

/** The CPU seconds of the children that this process has waited for. */
function childrenCpuSeconds() {
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ').slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

function costOfDiagnosing(file) {
  const before = childrenCpuSeconds();
  const { status, stderr } = spawnSync(PGWHY, ['diagnose', '-f', file], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  if (status !== 1) throw new Error(`diagnose exited with ${status}: ${stderr}`);
  return childrenCpuSeconds() - before;
}

async function costsOfEvictions(rig, count) {
  const { fleet, lab } = rig;
  const [database] = await fleet.addServing(1, `evicted${count}`);
  const objects = evictions(
    database.findLast(({ kind }) => kind === 'Pod'),
    count,
  );

  const running = await rig.pgwhy(1);
  const arriving = await costOf(running, async () => {
    for (const object of objects) await fleet.write([object]);
  });
  await running.stop();

  const started = await rig.pgwhy(1);
  const starting = await cpuAtRest(started.pid);
  await started.stop();
  await fleet.erase([...database, ...objects]);

  const file = join(lab.dir, 'evicted.json');
  writeFileSync(file, JSON.stringify({ kind: 'List', items: [...database, ...objects] }));
  return {
    arriving,
    starting,
    saved: quantile(
      [1, 2, 3].map(() => costOfDiagnosing(file)),
      0.5,
    ),
  };
}

export async function evicted(rig, report) {
  const few = await costsOfEvictions(rig, 300);
  const many = await costsOfEvictions(rig, 3000);
  for (const [key, when] of [
    ['arriving', 'arriving one by one'],
    ['starting', 'there at the start'],
    ['saved', 'in diagnose -f'],
  ])
    report.ratio(`CPU for 3,000 evicted pods against 300, ${when}`, 's', many[key], few[key], 12);
}

export async function quota(rig, report) {
  const { fleet } = rig;
  const databases = await fleet.addServing(NEIGHBOURS, 'neighbour');
  const hard = { 'requests.cpu': '1000' };
  const metadata = { namespace: databases[0][0].metadata.namespace, name: 'team-quota', uid: randomUUID() };
  const quotaAt = (step) => ({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata,
    spec: { hard },
    status: { hard, used: { 'requests.cpu': `${600_001 + step}m` } },
  });
  const podAt = (step) => {
    const pod = structuredClone(databases[step % NEIGHBOURS].findLast(({ kind }) => kind === 'Pod'));
    pod.status.containerStatuses[0].state.running.startedAt = make.iso(Date.now() - 3_600_000);
    return pod;
  };
  await fleet.write([quotaAt(-1)]);

  const running = await rig.pgwhy(NEIGHBOURS);
  // The follow-up snapshots of a first start come after a minute.
  await sleep(70_000);
  const perUpdate = async (objectAt) => {
    const seconds = await costOf(running, async () => {
      for (let step = 0; step < UPDATES; step++) await fleet.write([objectAt(step)]).then(() => sleep(100));
    });
    return (1000 * seconds) / UPDATES;
  };
  const pod = await perUpdate(podAt);
  report.ratio("CPU for a change in a quota's usage, 200 databases", 'ms', await perUpdate(quotaAt), pod, 5);
  await running.stop();
  await fleet.erase([...databases.flat(), quotaAt(0)]);
}

// `npm run bench [-- PART…]`: measures pgwhy beside its baselines, and prints the table of docs/performance.md.
import { spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { CONTROL_PLANE, DEPLOYMENT_TOOLS, findTools } from '../lab/binaries.js';
import { Lab } from '../lab/lab.ts';
import { manifests } from './check.ts';
import { evicted, quota } from './churn.ts';
import { scale, startUp, startUpCpu, unrelated } from './footprint.ts';
import { laptop } from './laptop.ts';
import { command, lambdas } from './loading.ts';
import { latency, storm } from './reaction.ts';
import { records } from './records.ts';
import { Rig } from './rig.ts';
import { scrapes } from './scrapes.ts';

const ON_A_FLEET = ['start', 'laptop', 'latency', 'storm', 'scale', 'scrapes', 'unrelated'];
const PARTS = ['command', 'records', 'check', 'lambdas', 'evicted', 'quota', ...ON_A_FLEET];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
if (chosen.some((part) => !PARTS.includes(part))) throw new Error(`the parts are ${PARTS.join(', ')}`);
const wants = (...parts) => parts.some((part) => chosen.includes(part));

// The API server's proxy refuses a loopback address, so pods get theirs in a network namespace with no route out.
if (!process.env.PGWHY_BENCH_INSIDE) {
  await findTools(CONTROL_PLANE);
  if (wants('lambdas')) await findTools(DEPLOYMENT_TOOLS);
  const script = 'ip link set lo up && ip route add local 10.244.0.0/16 dev lo && exec "$@"';
  const self = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { status, error } = spawnSync(
    'unshare',
    ['--net', '--map-root-user', 'sh', '-c', script, 'sh', ...self],
    {
      stdio: 'inherit',
      env: { ...process.env, PGWHY_BENCH_INSIDE: '1' },
    },
  );
  if (error) throw error;
  process.exit(status ?? 1);
}

const shown = (value, unit) => (value === undefined ? '' : `${Number(value.toPrecision(3))} ${unit}`.trim());
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const verdict = (isMet) => (isMet ? 'met' : '**missed**');
const report = {
  ratio: (title, unit, own, baseline, most?) =>
    row(
      title,
      shown(own, unit),
      shown(baseline, unit),
      `${(own / baseline).toFixed(2)}×`,
      ...(most ? [`≤ ${Number(most.toFixed(2))}×`, verdict(own / baseline <= most)] : ['', '']),
    ),
  under: (title, unit, own, most?, baseline?) =>
    row(
      title,
      shown(own, unit),
      shown(baseline, unit),
      '',
      ...(most === undefined ? ['', ''] : [`≤ ${shown(most, unit)}`, verdict(own <= most)]),
    ),
};

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}\n`);
row('Measure', 'pgwhy', 'Baseline', 'Ratio', 'Target', '');
row(...Array(6).fill('-'));
if (wants('command')) await command(report);
if (wants('records')) await records(report);
if (wants('check')) await manifests(report);
if (wants('lambdas')) await lambdas(report, await findTools(DEPLOYMENT_TOOLS));

const rig = new Rig();
const abort = () => rig.stop().then(() => process.exit(1));
process.once('SIGINT', abort);
setTimeout(abort, 45 * 60_000).unref();
try {
  if (wants('evicted', 'quota', ...ON_A_FLEET)) await rig.start(new Lab(await findTools(CONTROL_PLANE)));
  if (wants('evicted')) await evicted(rig, report);
  if (wants('quota')) await quota(rig, report);
  if (wants(...ON_A_FLEET)) {
    await rig.fleet.growTo(500);
    const small = wants('scale') && (await startUp(rig));
    await rig.fleet.growTo(1000);
    if (wants('start')) await startUpCpu(rig, report);
    if (wants('laptop')) await laptop(rig, report);
    if (wants('latency')) await latency(rig, report);
    if (wants('storm')) await storm(rig, report);
    if (wants('scale', 'scrapes', 'unrelated')) await rig.fleet.restore().then(() => rig.fleet.growTo(5000));
    if (wants('scale')) await scale(rig, report, small);
    if (wants('scrapes')) await scrapes(rig, report);
    if (wants('unrelated')) await unrelated(rig, report);
    console.log(`\nA pod is ${rig.fleet.podBytes} bytes.`);
  }
} finally {
  await rig.stop();
}

// Makes, enters and ends the namespaces that hold a rig. They have no route out.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { fileURLToPath } from 'node:url';
import { CONTROL_PLANE, findTools } from '../lab/binaries.js';
import { until } from '../support/wait.ts';
import { findOperator } from './operators/registry.ts';
import { childOf } from './processes.ts';
import { inState, settings, STATE, UsageError } from './state.ts';

/** The command that runs one of the rig's own files. */
export const script = (name) => [
  process.execPath,
  `--import=${import.meta.resolve('tsx')}`,
  fileURLToPath(new URL(name, import.meta.url)),
];

export const isInside = () => process.env.RIG_INSIDE === STATE;

const environment = () => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name))),
  PATH: settings().path,
  KUBECONFIG: inState('kubeconfig'),
  KUBECACHEDIR: inState('kubectl-cache'),
  RIG_STATE: STATE,
  RIG_INSIDE: STATE,
});

/** When this process ends, so does everything in the rig. Its folder tells it from one that reused the number. */
function firstProcess() {
  try {
    const pid = childOf(readFileSync(inState('pid'), 'utf8'));
    return readlinkSync(`/proc/${pid}/cwd`) === realpathSync(STATE) ? pid : undefined;
  } catch {
    return undefined;
  }
}

export async function up() {
  const { folder } = findOperator(process.env.RIG_OPERATOR);
  if (process.getuid() !== 0) throw new UsageError('the rig makes namespaces and mounts, so it needs root');
  if (firstProcess()) throw new UsageError(`a rig is already up in ${STATE}; set RIG_STATE for another`);
  const path = await findTools(CONTROL_PLANE);
  await down();
  mkdirSync(STATE, { recursive: true, mode: 0o700 });
  if (readdirSync(STATE).length > 0)
    throw new UsageError(`${STATE} is not empty; set RIG_STATE to a new folder`);
  writeFileSync(inState('rig.json'), JSON.stringify({ folder, path, token: randomUUID() }));

  const log = openSync(inState('rig.log'), 'w');
  // The shell stays as the first process because it reaps orphans, which Node does not.
  const command = ['sh', '-c', '"$@"; exit', 'sh', ...script('boot.ts')];
  const child = spawn('unshare', ['--net', '--pid', '--mount-proc', '--kill-child', ...command], {
    cwd: STATE,
    env: environment(),
    stdio: ['ignore', log, log],
    detached: true,
  });
  writeFileSync(inState('pid'), String(child.pid));
  child.unref();
  await until('the rig', () => existsSync(inState('ready')) || child.exitCode !== null, 900_000, 500);
  if (child.exitCode !== null) throw new UsageError(`the rig did not start; see the logs in ${STATE}`);
}

export async function down() {
  const pid = firstProcess();
  if (pid) {
    process.kill(pid, 'SIGKILL');
    await until('the rig to end', () => !existsSync(`/proc/${pid}/cwd`));
  }
  if (existsSync(inState('rig.json'))) rmSync(STATE, { recursive: true });
}

/** Runs a command inside, and returns its exit code. */
export async function enter(command) {
  const pid = firstProcess();
  if (!pid) throw new UsageError(`no rig is up in ${STATE}; start one with: npm run rig -- up`);
  const flags = [`--target=${pid}`, '--net', '--mount', '--pid', `--wdns=${process.cwd()}`];
  const child = spawn('nsenter', [...flags, ...command], { env: environment(), stdio: 'inherit' });
  const [code] = await once(child, 'exit');
  return code ?? 1;
}

// Finds the control plane's programs, and installs them on first use.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'];
const PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd'];
const PREFIX = fileURLToPath(new URL('../../.lab', import.meta.url));

const isOn = (path, program) => path.split(delimiter).some((folder) => existsSync(join(folder, program)));

/** Returns a PATH that has them all. */
export async function findLab(signal) {
  const path = `${join(PREFIX, 'bin')}${delimiter}${process.env.PATH}`;
  const isComplete = () => PROGRAMS.every((program) => isOn(path, program));
  if (isComplete()) return path;
  if (!isOn(path, 'micromamba')) {
    throw new Error(`the lab is not installed: it needs micromamba, or ${PROGRAMS.join(', ')} on PATH`);
  }

  console.log('Installing etcd and Kubernetes into .lab (first use only)…');
  rmSync(PREFIX, { recursive: true, force: true });
  const args = ['create', '-y', '-q', '-p', PREFIX, '--override-channels', '-c', 'conda-forge', ...PACKAGES];
  const installer = spawn('micromamba', args, { stdio: ['ignore', 'ignore', 'pipe'], signal });
  let errors = '';
  installer.stderr.on('data', (chunk) => (errors += chunk));
  const [code] = await once(installer, 'close').catch(() => [1]);
  if (code === 0 && isComplete()) return path;
  rmSync(PREFIX, { recursive: true, force: true });
  throw new Error(
    `micromamba could not install the lab (${errors.trim().split('\n').at(-1) || `exit ${code}`})`,
  );
}

// Finds the programs that tests need, and installs them on first use.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CONTROL_PLANE = {
  name: 'kubernetes',
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'],
  packages: ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd'],
};

/** Kept apart, so that the demo need not wait for them and their Node shadows no other. */
export const DEPLOYMENT_TOOLS = {
  name: 'deployment',
  programs: ['helm', 'moto_server', 'cfn-lint', 'node'],
  packages: ['kubernetes-helm=4', 'moto=5', 'flask', 'flask-cors', 'jsonpath-ng', 'cfn-lint', 'nodejs=24'],
  isUsable: (path) => /^v24\./.test(spawnSync('node', ['--version'], { env: { PATH: path } }).stdout),
};

const isOn = (path, program) => path.split(delimiter).some((folder) => existsSync(join(folder, program)));

/** Returns a PATH that has all of the set's programs. */
export async function findTools({ name, programs, packages, isUsable = () => true }, signal) {
  const prefix = fileURLToPath(new URL(`../../.lab/${name}`, import.meta.url));
  const path = `${join(prefix, 'bin')}${delimiter}${process.env.PATH}`;
  const isComplete = () => programs.every((program) => isOn(path, program)) && isUsable(path);
  if (isComplete()) return path;
  if (!isOn(path, 'micromamba')) {
    throw new Error(`the lab is not installed: it needs micromamba, or ${programs.join(', ')} on PATH`);
  }

  console.log(`Installing ${programs.join(', ')} into .lab (first use only)…`);
  rmSync(prefix, { recursive: true, force: true });
  const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
  const installer = spawn('micromamba', args, { stdio: ['ignore', 'ignore', 'pipe'], signal });
  let errors = '';
  installer.stderr.on('data', (chunk) => (errors += chunk));
  const [code] = await once(installer, 'close').catch(() => [1]);
  if (code === 0 && isComplete()) return path;
  rmSync(prefix, { recursive: true, force: true });
  throw new Error(
    `micromamba could not install the lab (${errors.trim().split('\n').at(-1) || `exit ${code}`})`,
  );
}

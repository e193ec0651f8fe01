// Finds the programs that tests need, and installs them on first use.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unpack } from './debian.js';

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

export const prefixOf = ({ name }) => fileURLToPath(new URL(`../../../.lab/${name}`, import.meta.url));

/** Returns a PATH that has all of the set's programs. They come from conda-forge's `packages`, or from one of `debian`. */
export async function findTools(tools, signal) {
  const { programs, packages, debian, adapt, isUsable = () => true } = tools;
  const prefix = prefixOf(tools);
  const path = `${join(prefix, 'bin')}${delimiter}${process.env.PATH}`;
  const isComplete = () => programs.every((program) => isOn(path, program)) && isUsable(path);
  if (isComplete()) return path;
  const installer = debian ? 'apt-get' : 'micromamba';
  if (!isOn(path, installer)) {
    throw new Error(`the lab is not installed: it needs ${installer}, or ${programs.join(', ')} on PATH`);
  }

  console.log(`Installing ${programs.join(', ')} into .lab (first use only)…`);
  rmSync(prefix, { recursive: true, force: true });
  try {
    await (debian ? unpack(prefix, debian, adapt, signal) : create(prefix, packages, signal));
    if (!isComplete()) throw new Error('a program is missing or of the wrong version');
    return path;
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    const reason = error.message.trim().split('\n').at(-1);
    throw new Error(`${installer} could not install ${programs.join(', ')} (${reason})`, { cause: error });
  }
}

async function create(prefix, packages, signal) {
  const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
  const installer = spawn('micromamba', args, { stdio: ['ignore', 'ignore', 'pipe'], signal });
  let errors = '';
  installer.stderr.on('data', (chunk) => (errors += chunk));
  const [code] = await once(installer, 'close');
  if (code !== 0) throw new Error(errors.trim() || `exit ${code}`);
}

// Runs the built command as a user would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePorts, until } from './wait.ts';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const PGWHY = join(ROOT, 'dist', 'pgwhy.cjs');

/** The environment is bare, so that no test can reach the developer's own cluster or Slack. */
export function launch(args, { env = {}, input = '', bin = PGWHY, cwd = undefined } = {}) {
  const child = spawn(bin, args, { cwd, env: { PATH: process.env.PATH, HOME: '/nonexistent', ...env } });
  const launched = { child, stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (launched.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (launched.stderr += text));
  child.stdin.on('error', () => undefined).end(input);
  const ended = once(child, 'close').then(([code]) => ({
    code,
    stdout: launched.stdout,
    stderr: launched.stderr,
  }));
  return Object.assign(launched, { ended });
}

export const pgwhy = (args, options?) => launch(args, options).ended;

/** One installation of `pgwhy run`, which keeps its state from one start to the next, or of `pgwhy forward`. */
export class Service {
  constructor(lab, { config = {}, kubeconfig = lab.kubeconfig, args = [], env, bin, forward = false } = {}) {
    const dir = mkdtempSync(join(lab.dir, 'pgwhy-'));
    writeFileSync(
      join(dir, 'config.json'),
      JSON.stringify({ incidents: { settle: '1s', resolveAfter: '1s' }, ...config }),
    );
    this.stateDir = join(dir, 'state');
    this.flags = [
      '--config',
      join(dir, 'config.json'),
      '--kubeconfig',
      kubeconfig,
      ...(forward ? [] : ['--state-dir', this.stateDir]),
    ];
    this.verb = forward ? 'forward' : 'run';
    Object.assign(this, { args, options: { env, bin } });
  }

  async start(patience?) {
    [this.port] = await freePorts(1);
    this.process = launch(
      [this.verb, ...this.flags, '--listen', `127.0.0.1:${this.port}`, ...this.args],
      this.options,
    );
    const hasExited = () => this.process.child.exitCode !== null;
    await until('pgwhy to be ready', async () => hasExited() || (await this.get('/readyz')).ok, patience);
    if (hasExited()) throw new Error(`pgwhy exited: ${this.process.stderr}`);
    return this;
  }

  get(path) {
    return fetch(`http://127.0.0.1:${this.port}${path}`);
  }

  stop(signal = 'SIGTERM') {
    this.process?.child.kill(signal);
    return this.process?.ended;
  }

  command(name, ...args) {
    return pgwhy([name, ...this.flags, ...args], this.options);
  }

  async history(...args) {
    return JSON.parse((await this.command('history', '-o', 'json', ...args)).stdout).records;
  }
}

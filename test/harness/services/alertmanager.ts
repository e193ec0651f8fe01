// A real Alertmanager, behind its published schema.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { prefixOf } from '../lab/binaries.js';
import { lookFor, unless } from '../support/skips.ts';
import { freePorts, until } from '../support/wait.ts';
import { relay, startFront } from './front.ts';
import { spec, validator } from './specs.ts';

const ALERTMANAGER = {
  name: 'alertmanager',
  programs: ['alertmanager'],
  debian: 'prometheus-alertmanager',
  // Debian's build reads its templates from /usr/share. A path of the same length moves that to the working directory.
  adapt(prefix) {
    const program = readFileSync(join(prefix, 'bin/prometheus-alertmanager'), 'latin1');
    const moved = program.replaceAll('/usr/share/prometheus/', '././/share/prometheus/');
    writeFileSync(join(prefix, 'bin/alertmanager'), moved, { encoding: 'latin1', mode: 0o755 });
  },
};
const { path, missing } = await lookFor(ALERTMANAGER);

/** For suites that call `startAlertmanager`. */
export const describeAlertmanager = unless(missing, describe);

const checkAlerts = validator({
  definitions: spec('alertmanager/openapi.yaml').definitions,
  $ref: '#/definitions/postableAlerts',
});

export async function startAlertmanager() {
  const cwd = mkdtempSync(join(tmpdir(), 'pgwhy-alertmanager-'));
  writeFileSync(join(cwd, 'config.yaml'), 'route: { receiver: none }\nreceivers: [{ name: none }]\n');
  symlinkSync(join(prefixOf(ALERTMANAGER), 'share'), join(cwd, 'share'));
  const [port] = await freePorts(1);
  const base = `http://127.0.0.1:${port}`;
  const args = [
    '--config.file=config.yaml',
    '--storage.path=data',
    '--cluster.listen-address=',
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  let child;
  async function boot() {
    child = spawn('alertmanager', args, { cwd, env: { PATH: path }, stdio: 'ignore' });
    await until('Alertmanager', async () => (await fetch(`${base}/-/ready`)).ok);
  }
  const kill = () => child.kill('SIGKILL') && once(child, 'close');
  await boot();

  const front = await startFront((request) => {
    if (request.body) checkAlerts(request.body);
    return relay(base, request);
  });
  const { stop } = front;
  return Object.assign(front, {
    firing: async () => (await fetch(`${base}/api/v2/alerts`)).json(),
    restart: () => kill().then(boot),
    async stop() {
      stop();
      await kill();
      rmSync(cwd, { recursive: true });
    },
  });
}

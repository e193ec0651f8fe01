// A real Alertmanager, behind its published schema.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePorts, until } from '../support/wait.ts';
import { relay, startFront } from './front.ts';
import { spec, validator } from './specs.ts';

export const ALERTMANAGER = ['alertmanager', 'prometheus-alertmanager'].find(
  (name) => spawnSync(name, ['--version']).status === 0,
);

const checkAlerts = validator({
  definitions: spec('alertmanager/openapi.yaml').definitions,
  $ref: '#/definitions/postableAlerts',
});

export async function startAlertmanager() {
  const cwd = mkdtempSync(join(tmpdir(), 'pgwhy-alertmanager-'));
  writeFileSync(join(cwd, 'config.yaml'), 'route: { receiver: none }\nreceivers: [{ name: none }]\n');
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
    child = spawn(ALERTMANAGER, args, { cwd, stdio: 'ignore' });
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

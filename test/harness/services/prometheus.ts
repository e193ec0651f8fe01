// A real Prometheus, which scrapes one target every second.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lookFor } from '../support/skips.ts';
import { freePorts, until } from '../support/wait.ts';

const PROMETHEUS = { name: 'prometheus', programs: ['prometheus'], debian: 'prometheus', adapt() {} };
export const { path: PROMETHEUS_PATH, missing: PROMETHEUS_MISSING } = await lookFor(PROMETHEUS);

/** `labels` are the target's own, and `honorLabels` is as in a ServiceMonitor. */
export async function startPrometheus(target, { labels, honorLabels }) {
  const cwd = mkdtempSync(join(tmpdir(), 'pgwhy-prometheus-'));
  const job = {
    job_name: 'pgwhy',
    honor_labels: honorLabels,
    static_configs: [{ targets: [target], labels }],
  };
  writeFileSync(
    join(cwd, 'config.yaml'),
    JSON.stringify({ global: { scrape_interval: '1s' }, scrape_configs: [job] }),
  );
  const [port] = await freePorts(1);
  const args = [
    '--config.file=config.yaml',
    '--storage.tsdb.path=data',
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  const child = spawn('prometheus', args, { cwd, env: { PATH: PROMETHEUS_PATH }, stdio: 'ignore' });
  const ended = once(child, 'close');
  await until('Prometheus', async () => (await fetch(`http://127.0.0.1:${port}/-/ready`)).ok);
  return {
    async ask(path, query) {
      const response = await fetch(`http://127.0.0.1:${port}/api/v1/${path}?${new URLSearchParams(query)}`);
      const { data, error } = await response.json();
      if (error) throw new Error(error);
      return data;
    },
    async stop() {
      child.kill();
      await ended;
      rmSync(cwd, { recursive: true });
    },
  };
}

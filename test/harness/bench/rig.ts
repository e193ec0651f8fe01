// The lab with a fleet on it, and the ways to run pgwhy or a baseline against it.
import { fileURLToPath } from 'node:url';
import pTimeout from 'p-timeout';
import { launch, Service } from '../support/cli.ts';
import { cpuSeconds } from '../support/usage.ts';
import { until } from '../support/wait.ts';
import { connect } from './baselines/watch.js';
import { Fleet } from './fleet.ts';

const PATIENCE = 600_000;

export class Rig {
  running = new Set();

  async start(lab) {
    this.lab = lab;
    await lab.start({ controllers: false });
    this.access = { server: lab.server, token: lab.token, ca: lab.tls().cert.toString() };
    this.fleet = await Fleet.create(lab);
  }

  /** A first start. It returns once every database has been diagnosed and all that followed is done. */
  async pgwhy(databases = this.fleet.size, source = 'off') {
    const service = new Service(this.lab, { config: { incidents: {}, postgresMetrics: { source } } });
    const startedAt = performance.now();
    this.running.add(service);
    await service.start(PATIENCE);
    const syncedAfter = (performance.now() - startedAt) / 1000;
    await this.handled(service, databases);
    const stop = async () => (this.running.delete(service), service.stop());
    return {
      service,
      pid: service.process.child.pid,
      syncedAfter,
      cpu: cpuSeconds(service.process.child.pid),
      doneAfter: (performance.now() - startedAt) / 1000,
      stop,
    };
  }

  handled(service, count) {
    const hasAll = async () => {
      const metrics = await (await service.get('/metrics')).text();
      const value = (name) => Number(new RegExp(`^${name} (\\d+)`, 'm').exec(metrics)?.[1]);
      return (
        value('pgwhy_events_total{function="classify",outcome="done"}') >= count &&
        value('pgwhy_pending_events') === 0
      );
    };
    return until('pgwhy to catch up', hasAll, PATIENCE, 250);
  }

  async baseline(name, argument = JSON.stringify(this.access)) {
    const script = fileURLToPath(new URL(`baselines/${name}.js`, import.meta.url));
    const process = launch(['--max-old-space-size=8192', script, argument], { bin: 'node' });
    const handle = {
      pid: process.child.pid,
      stop: () => (this.running.delete(handle), process.child.kill(), process.ended),
    };
    this.running.add(handle);
    await until(
      `the ${name} baseline`,
      () => process.stdout.includes('ready') || process.child.exitCode !== null,
      PATIENCE,
    );
    if (process.child.exitCode !== null) throw new Error(process.stderr);
    return handle;
  }

  /** `seen(name)` resolves with the time at which a watcher first saw a condition with this reason on that Cluster. */
  async watchFor(reason) {
    const sightings = new Map();
    const slot = (name) => {
      if (!sightings.has(name)) {
        const made = {};
        made.time = new Promise((resolve) => (made.resolve = resolve));
        sightings.set(name, made);
      }
      return sightings.get(name);
    };
    const stop = await connect(this.access).watch(
      '/apis/postgresql.cnpg.io/v1/clusters?',
      ({ metadata, status }) => {
        if (status.conditions.some((condition) => condition.reason === reason))
          slot(metadata.name).resolve(performance.now());
      },
    );
    return { seen: (name) => pTimeout(slot(name).time, { milliseconds: 180_000 }), stop };
  }

  /** Writes and log reads so far, by the API server's own count. */
  async requests() {
    const lines = (await this.lab.api.call('GET', '/metrics'))
      .split('\n')
      .filter((line) => line.startsWith('apiserver_request_total'));
    const sum = (pattern) =>
      lines
        .filter((line) => pattern.test(line))
        .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
    return {
      writes: sum(/resource="(clusters|events|pods)".*verb="(PATCH|POST|PUT)"/),
      logs: sum(/subresource="log"/),
    };
  }

  async stop() {
    await Promise.all([...this.running].map((each) => each.stop('SIGKILL')));
    await this.lab?.stop();
  }
}

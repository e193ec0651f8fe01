// /healthz, /readyz and /metrics.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { health } from '../../shared/contracts/diagnosis.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { openIncident } from '../../shared/incidents/machine.ts';
import type { Store } from '../../shared/store/store.ts';
import { messageOf } from '../../shared/text/plain.ts';
import type { Address } from '../options.ts';

export interface Subject {
  isSynced: () => boolean;
  isReady: () => boolean;
}

export class Monitoring {
  readonly #registry = new Registry();
  readonly #events = new Counter({
    name: 'pgwhy_events_total',
    help: 'Events handled, by function and outcome.',
    labelNames: ['function', 'outcome'],
    registers: [this.#registry],
  });
  #subject?: Subject;
  #server?: Server;

  constructor() {
    this.gauge('pgwhy_synced', '1 while the watches are up to date.', () =>
      Number(this.#subject?.isSynced() ?? false),
    );
  }

  watch(subject: Subject): void {
    this.#subject = subject;
  }

  count(consumer: string, outcome: string): void {
    // A counter that is first seen at 1 shows no increase, and the first dead letter is the one to alert on.
    this.#events.inc({ function: consumer, outcome: 'dead' }, 0);
    this.#events.inc({ function: consumer, outcome });
  }

  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.#registry],
      collect: () => gauge.set(read()),
    });
  }

  /** Adds the metrics that only the keeper of the state can give. */
  describe({ databases }: Store, site: string): void {
    const registers = [this.#registry];
    const byHealth: Gauge = new Gauge({
      name: 'pgwhy_databases',
      help: 'Watched databases, by health.',
      labelNames: ['health'],
      registers,
      async collect() {
        for (const state of health.options) byHealth.set({ health: state }, 0);
        for await (const { diagnosis } of databases.all(site))
          if (diagnosis) byHealth.inc({ health: diagnosis.health });
      },
    });
    const byCause: Gauge = new Gauge({
      name: 'pgwhy_open_incidents',
      help: 'Open incidents, by root cause.',
      labelNames: ['cause'],
      registers,
      async collect() {
        byCause.reset();
        for await (const { incidents } of databases.needingAttention(site)) {
          const incident = openIncident(incidents);
          if (incident) byCause.inc({ cause: incident.finding.cause });
        }
      },
    });
  }

  async listen({ host, port }: Address): Promise<void> {
    collectDefaultMetrics({ register: this.#registry });
    this.#server = createServer((request, response) => {
      void this.#answer(request.url?.split('?')[0])
        .catch((error: unknown): [number, string] => [500, `${messageOf(error)}\n`])
        .then(([status, body]) =>
          response.writeHead(status, { 'content-type': this.#registry.contentType }).end(body),
        );
    });
    await once(this.#server.listen(port, host), 'listening').catch((error: unknown) => {
      throw new UserError(`cannot listen on ${host ?? ''}:${port}: ${messageOf(error)}`);
    });
  }

  close(): void {
    this.#server?.close().closeAllConnections();
  }

  async #answer(path: string | undefined): Promise<[number, string]> {
    switch (path) {
      case '/healthz':
        return [200, 'ok\n'];
      case '/readyz':
        return this.#subject?.isReady() ? [200, 'ok\n'] : [503, 'not synced\n'];
      case '/metrics':
        return [200, await this.#registry.metrics()];
      default:
        return [404, 'not found\n'];
    }
  }
}

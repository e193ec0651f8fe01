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

/** What is being monitored, once it has started. */
export interface Subject {
  site: string;
  store: Store;
  isSynced(): boolean;
}

export class Monitoring {
  subject?: Subject;
  readonly #registry = new Registry();
  readonly #synced = this.#gauge('pgwhy_synced', '1 while the watches are up to date.');
  readonly #databases = this.#gauge('pgwhy_databases', 'Watched databases, by health.', 'health');
  readonly #incidents = this.#gauge('pgwhy_open_incidents', 'Open incidents, by root cause.', 'cause');
  readonly #events = new Counter({
    name: 'pgwhy_events_total',
    help: 'Events handled, by function and outcome.',
    labelNames: ['function', 'outcome'],
    registers: [this.#registry],
  });
  #server?: Server;

  count(consumer: string, outcome: string): void {
    this.#events.inc({ function: consumer, outcome });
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
        return this.subject?.isSynced() ? [200, 'ok\n'] : [503, 'not synced\n'];
      case '/metrics':
        await this.#measure();
        return [200, await this.#registry.metrics()];
      default:
        return [404, 'not found\n'];
    }
  }

  async #measure(): Promise<void> {
    this.#synced.set(Number(this.subject?.isSynced() ?? false));
    for (const state of health.options) this.#databases.set({ health: state }, 0);
    this.#incidents.reset();
    for await (const { diagnosis, incidents } of this.subject?.store.databases.all(this.subject.site) ?? []) {
      if (diagnosis) this.#databases.inc({ health: diagnosis.health });
      const incident = openIncident(incidents);
      if (incident) this.#incidents.inc({ cause: incident.finding.cause });
    }
  }

  #gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.#registry] });
  }
}

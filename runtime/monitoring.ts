// /healthz, /readyz and /metrics.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { Counter, Gauge, Registry } from 'prom-client';
import { health, type Health } from '../shared/core/model/diagnosis.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { isStillBroken } from '../shared/notify/status.ts';
import { openIncident } from '../shared/core/incidents/machine.ts';
import type { Store } from '../shared/platform/store/store.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { collectProcessMetrics } from './process-metrics.ts';

export interface Address {
  host: string | undefined;
  port: number;
}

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
  readonly #deliveries = new Counter({
    name: 'pgwhy_deliveries_total',
    help: 'Messages, by receiver and outcome.',
    labelNames: ['receiver', 'outcome'],
    registers: [this.#registry],
  });
  readonly #scrapes = new Counter({
    name: 'pgwhy_scrapes_total',
    help: "Requests for an instance's metrics or status, by outcome.",
    labelNames: ['outcome'],
    registers: [this.#registry],
  });
  #subject?: Subject;
  #server?: Server;

  constructor() {
    this.gauge('pgwhy_synced', '1 while the watches are up to date.', () =>
      Number(this.#subject?.isSynced() ?? false),
    );
  }

  /** For metrics that a service adds. */
  get registry(): Registry {
    return this.#registry;
  }

  watch(subject: Subject): void {
    this.#subject = subject;
  }

  count(consumer: string, outcome: string): void {
    // A counter that is first seen at 1 shows no increase, and the first dead letter is the one to alert on.
    this.#events.inc({ function: consumer, outcome: 'dead' }, 0);
    this.#events.inc({ function: consumer, outcome });
  }

  countDelivery(receiver: string, outcome: string): void {
    this.#deliveries.inc({ receiver, outcome });
  }

  countScrape(outcome: string): void {
    this.#scrapes.inc({ outcome });
  }

  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.#registry],
      collect: () => gauge.set(read()),
    });
  }

  /** Adds the metrics that need the store, which only `run` has. */
  describe(
    { databases, receivers: statuses }: Store,
    site: string,
    receivers: string[],
    healths: () => Health[],
  ): void {
    const registers = [this.#registry];
    for (const receiver of receivers)
      for (const outcome of ['sent', 'failed', 'refused']) this.#deliveries.inc({ receiver, outcome }, 0);
    const broken: Gauge = new Gauge({
      name: 'pgwhy_receiver_broken',
      help: '1 while a receiver refuses messages until a person mends it.',
      labelNames: ['receiver'],
      registers,
      async collect() {
        for (const receiver of receivers)
          broken.set(
            { receiver },
            Number(isStillBroken((await statuses.get(site, receiver))?.value, Date.now())),
          );
      },
    });
    const byHealth: Gauge = new Gauge({
      name: 'pgwhy_databases',
      help: 'Watched databases, by health.',
      labelNames: ['health'],
      registers,
      collect() {
        const all = healths();
        for (const state of health.options)
          byHealth.set({ health: state }, all.filter((each) => each === state).length);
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
    collectProcessMetrics(this.#registry);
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

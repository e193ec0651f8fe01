// The classify, audit and delivery functions on a fake clock, with a queue that retries as the real ones do.
import { backoff } from '../../../shared/core/text/backoff.ts';
import { createReceiver } from '../../../runtime/receivers.ts';
import { auditHandler } from '../../../functions/audit/handler.ts';
import { classifyHandler } from '../../../functions/classify/handler.ts';
import { notifyHandler } from '../../../functions/notify/handler.ts';
import { ticketsHandler } from '../../../functions/tickets/handler.ts';
import { siteEventPublisher } from '../../../forwarder/publisher.ts';
import { isSubscribed } from '../../../shared/platform/bus/subscriptions.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { fireDueTimers } from '../../../shared/notify/timers.ts';
import { refOf } from '../../../shared/core/snapshot/assemble.ts';
import { exclusively } from '../../../shared/platform/store/lease.ts';
import { openInMemory } from '../../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../../shared/platform/store/sqlite.ts';
import { snapshotOf } from './hosted.ts';
import { NOW } from './world.ts';

/** Starts services, and after the test checks that none of their rules was broken. */
export function useServices() {
  const started = [];
  afterEach(async () => {
    const services = started.splice(0);
    await Promise.all(services.map((service) => service.stop()));
    expect(services.flatMap(({ complaints }) => complaints)).toEqual([]);
  });
  return async (start, ...args) => {
    const service = await start(...args);
    Object.assign(process.env, service.env);
    started.push(service);
    return service;
  };
}

export class Pipeline {
  clock = NOW;
  log = [];
  /** How many writes and publications the receivers' functions have made. The one numbered `killAt` kills them. */
  steps = 0;
  store = sqliteStore(openInMemory().sqlite);
  #queue = [];
  #isDead = false;

  constructor(settings) {
    const send = (event) => this.consumers.get('classify').handler(event);
    this.publisher = siteEventPublisher({
      site: 'lab',
      epoch: 1,
      namespaces: [],
      now: () => this.clock,
      send,
    });
    this.start(settings);
  }

  bus = {
    publish: async (events) => {
      for (const event of events)
        for (const [id, { subscription }] of this.consumers)
          if (isSubscribed(subscription, event)) this.#queue.push({ id, event, at: this.clock, attempt: 0 });
    },
  };

  start(settings = this.settings) {
    const config = configSchema.parse(settings);
    Object.assign(this, { settings, config });
    const note = (line) => this.log.push(line);
    const killable =
      (act) =>
      async (...args) => {
        this.#isDead ||= this.steps++ === this.killAt;
        if (this.#isDead) throw new Error('killed');
        return act(...args);
      };
    const notifier = {
      config,
      store: Object.fromEntries(
        Object.entries(this.store).map(([name, table]) => [name, { ...table, put: killable(table.put) }]),
      ),
      bus: { publish: killable(this.bus.publish) },
      logger: { info: note, warn: note, error: note },
      dryRun: false,
      now: () => this.clock,
    };
    this.consumers = new Map([
      ['classify', { subscription: 'classify', handler: classifyHandler(this, config) }],
      ['audit', { subscription: 'audit', handler: auditHandler(this.store.audit, () => undefined) }],
    ]);
    for (const [name, each] of Object.entries(config.receivers)) {
      // With no senders to share the rate among, nothing waits on the real clock.
      const receiver = createReceiver(each, { senders: 0 });
      const [subscription, create] =
        receiver.kind === 'ticket' ? ['tickets', ticketsHandler] : ['notify', notifyHandler];
      this.consumers.set(name, {
        subscription,
        handler: create({ ...notifier, name, receiver }, exclusively()),
      });
    }
  }

  /** Steps are `state@seconds`. The state `deleted` removes the database, and `wait` only lets time pass. */
  async see(timeline, change?) {
    for (const [state, seconds] of timeline.split(' ').map((step) => step.split('@'))) {
      await this.runUntil(Number(seconds));
      if (state === 'wait') continue;
      const snapshot = snapshotOf(state === 'deleted' ? 'fine' : state, Number(seconds), change);
      await (state === 'deleted'
        ? this.publisher.removed(refOf(snapshot), state)
        : this.publisher.observed({ snapshot }));
      await this.runUntil(Number(seconds));
    }
    return this;
  }

  async runUntil(seconds) {
    const end = NOW + seconds * 1000;
    for (;;) {
      await fireDueTimers(this, 'lab', { receivers: [...this.consumers.keys()], now: this.clock });
      const due = this.#queue.filter(({ at }) => at <= this.clock);
      this.#queue = this.#queue.filter(({ at }) => at > this.clock);
      for (const work of due) await this.#handle(work);
      if (due.length > 0) continue;
      if (this.clock >= end) return;
      const times = this.#queue.map(({ at }) => at);
      for await (const { dueAt } of this.store.timers.needingAttention('lab')) times.push(dueAt);
      this.clock = Math.min(end, ...times);
    }
  }

  async #handle(work) {
    try {
      await this.consumers.get(work.id).handler(work.event);
    } catch (error) {
      this.log.push(error.message);
      const delay = backoff(++work.attempt, { first: 1000, max: 30_000 });
      this.#queue.push({ ...work, at: this.clock + (error.delay ?? delay) });
    }
    if (this.#isDead) this.start();
    this.#isDead = false;
  }

  async records(prefix = '') {
    return (await this.store.audit.query({})).filter(({ action }) => action.startsWith(prefix));
  }
}

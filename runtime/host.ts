// Runs the functions in this process, on SQLite.
import { auditHandler } from '../functions/audit/handler.ts';
import { classifyHandler, classifySnapshot } from '../functions/classify/handler.ts';
import { noteFor } from '../functions/conditions/announce.ts';
import { conditionsHandler } from '../functions/conditions/handler.ts';
import type { Writer } from '../functions/conditions/write.ts';
import { notifyHandler } from '../functions/notify/handler.ts';
import { remediateHandler } from '../functions/remediate/handler.ts';
import { ticketsHandler } from '../functions/tickets/handler.ts';
import type { AuditRecord } from '../shared/core/model/audit.ts';
import { pathOf } from '../shared/core/model/names.ts';
import type { Examination } from '../shared/core/examine.ts';
import type { BusEvent, Order } from '../shared/core/model/events.ts';
import type { Logger } from '../shared/core/model/logger.ts';
import type { DatabaseState } from '../shared/core/model/state.ts';
import { openIncident } from '../shared/core/incidents/machine.ts';
import { afterExpiry } from '../shared/core/incidents/on-call.ts';
import { instant, timestamp } from '../shared/core/text/time.ts';
import type { Notifier } from '../shared/notify/notifier.ts';
import type { Receiver } from '../shared/notify/receivers/receiver.ts';
import { fireDueTimers } from '../shared/notify/timers.ts';
import { commit } from '../shared/platform/bus/commit.ts';
import type { Handler } from '../shared/platform/bus/handler.ts';
import { LocalBus, type BusObserver, type Consumer } from '../shared/platform/bus/local.ts';
import { dueRebuilds } from '../shared/platform/bus/rebuilds.ts';
import { actionEvent } from '../shared/platform/bus/records.ts';
import { isSubscribed } from '../shared/platform/bus/subscriptions.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { groupCommit } from '../shared/platform/store/group-commit.ts';
import { exclusively } from '../shared/platform/store/lease.ts';
import type { StateFile } from '../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../shared/platform/store/sqlite.ts';
import type { Store } from '../shared/platform/store/store.ts';
import { sqliteWorkLog } from '../shared/platform/store/work.ts';
import { inTurn } from './in-turn.ts';
import { muted } from './receivers.ts';

export interface HostOptions {
  site: string;
  config: Config;
  file: StateFile;
  /** Absent when nothing is to be written to Kubernetes. */
  kube?: KubeClient;
  resourceOf?: Writer['resourceOf'];
  receivers: Map<string, Receiver>;
  logger: Logger;
  dryRun: boolean;
  onRecord: (record: AuditRecord) => void;
  onOutcome?: (consumer: string, outcome: 'done' | 'retried' | 'dead') => void;
  onDelivery?: (receiver: string, outcome: string) => void;
  /** The receivers' clock. */
  now?: () => number;
  /** The state can no longer be written. */
  onBroken: (error: unknown) => void;
}

export interface Host {
  store: Store;
  bus: LocalBus;
  /** Called directly, not through the queue: after a restart the forwarder sends everything afresh. */
  classify: Handler;
  classifyExamined: (order: Order, examination: Examination) => Promise<void>;
  /** Whether a database's last snapshot left an incident open, or about to open. */
  hasIncident: (uid: string) => boolean;
  /** Ends the silences that have run out, and fires the receivers' timers that are due now, or by the given time. */
  fireTimers: (by?: number) => Promise<void>;
  followRebuilds: () => Promise<void>;
}

const ignore: Handler = () => Promise.resolve();

export function startHost(options: HostOptions): Host {
  const {
    site,
    config,
    file,
    kube,
    receivers,
    logger,
    dryRun,
    onRecord,
    onDelivery,
    now = Date.now,
  } = options;
  // The chart sets it, since only its pod can read the state.
  const historyCommand = process.env.PGWHY_HISTORY_COMMAND;
  const transactions = groupCommit(file.sqlite, options.onBroken);
  const store = sqliteStore(file.sqlite, transactions);
  const bus: LocalBus = new LocalBus(
    sqliteWorkLog(file.sqlite, transactions),
    observer(options, (events) => bus.publish(events)),
  );

  const troubled = new Set<string>();
  /** When each silence runs out. After a restart, the first snapshots fill it again. */
  const silences = new Map<string, number>();
  const onState = ({ database, incidents, onCall }: DatabaseState): void => {
    if (onCall?.silence) silences.set(database.uid, instant(onCall.silence.until));
    else silences.delete(database.uid);
    if (openIncident(incidents) ?? incidents.failingSince) troubled.add(database.uid);
    else troubled.delete(database.uid);
  };
  // With all removals in one commit, no replacement's incident can open before its predecessor's has closed.
  const classify = classifyHandler({ store, bus, onState, concurrency: Infinity }, config);
  const classifyExamined = (order: Order, result: Examination): Promise<void> =>
    classifySnapshot({ store, bus, onState }, config, { site, order, snapshot: result.snapshot, result });
  // It runs in every mode, so that an annotation from before a change of mode is withdrawn.
  const remediate = kube
    ? remediateHandler({ store, bus, kube, settings: config, logger, dryRun }, exclusively())
    : ignore;
  const writing = (part: 'conditions' | 'events'): Handler =>
    kube && config.conditions.enabled
      ? conditionsHandler(
          { store, bus, kube, logger, dryRun, resourceOf: options.resourceOf },
          exclusively(),
          part,
        )
      : ignore;
  const [writeConditions, writeEvent] = inTurn(writing('conditions'), writing('events'));
  const consumers: Consumer[] = [
    { id: 'audit', subscription: 'audit', handler: auditHandler(store.audit, onRecord) },
    {
      id: 'conditions',
      subscription: 'conditions',
      handler: writeConditions,
      keyOf: databaseKey,
      concurrency: 16,
      isUrgent: ({ detail }) => 'health' in detail && detail.health === 'Down',
    },
    {
      id: 'events',
      subscription: 'conditions',
      handler: writeEvent,
      wants: (event) => isSubscribed('conditions', event) && noteFor(event) !== undefined,
      keyOf: databaseKey,
      concurrency: 4,
    },
    { id: 'remediate', subscription: 'remediate', handler: remediate, keyOf: databaseKey, concurrency: 4 },
    ...[...receivers].map(([name, real]) => {
      const receiver = dryRun ? muted(real) : real;
      const onOutcome = (outcome: string): void => onDelivery?.(name, outcome);
      return consumerFor({
        store,
        bus,
        config,
        logger,
        name,
        receiver,
        dryRun,
        now,
        onOutcome,
        historyCommand,
      });
    }),
    {
      id: 'classify',
      subscription: 'classify',
      handler: classify,
      wants: (event) => ['incident.noted', 'button.clicked'].includes(event['detail-type']),
      keyOf: databaseKey,
    },
  ];
  bus.start(consumers);
  async function fireTimers(by?: number): Promise<void> {
    const at = now();
    for (const [uid, until] of silences) {
      if (until > at) continue;
      silences.delete(uid);
      await commit(store.databases, bus, [site, uid], (state) => afterExpiry(state, site, timestamp(at)));
    }
    await fireDueTimers({ store, bus }, site, { receivers: [...receivers.keys()], now: at, by });
  }
  async function followRebuilds(): Promise<void> {
    const due = await dueRebuilds(store, site, timestamp(now()));
    // Skip databases that already have an event queued, or events would pile up behind a retry.
    await bus.publish(due.filter((event) => !bus.isBusyWith('remediate', databaseKey(event))));
  }
  return {
    store,
    bus,
    classify,
    classifyExamined,
    hasIncident: (uid) => troubled.has(uid),
    fireTimers,
    followRebuilds,
  };
}

function consumerFor(notifier: Notifier): Consumer {
  const { name, receiver } = notifier;
  const [subscription, createHandler] =
    receiver.kind === 'ticket'
      ? (['tickets', ticketsHandler] as const)
      : (['notify', notifyHandler] as const);
  return {
    id: `${subscription}:${name}`,
    subscription,
    handler: createHandler(notifier, exclusively()),
    wants: ({ detail }) => !('receiver' in detail) || (detail.receiver ?? name) === name,
    keyOf: databaseKey,
  };
}

/** Keyed by name, not UID, so that a deleted database's incident closes before one of its replacement opens. */
function databaseKey({ detail }: BusEvent): string {
  if ('subject' in detail)
    return detail.subject.database ? pathOf(detail.subject.database) : detail.subject.id;
  const database =
    'incident' in detail ? detail.incident.database : 'database' in detail ? detail.database : undefined;
  return database ? pathOf(database) : '';
}

function observer(
  { site, logger, onOutcome, onBroken }: HostOptions,
  publish: (events: BusEvent[]) => Promise<void>,
): BusObserver {
  return {
    handled: (consumer) => onOutcome?.(consumer, 'done'),
    failed(consumer, reason) {
      onOutcome?.(consumer, 'retried');
      logger.warn(`${consumer}: ${reason}; trying again`);
    },
    deadLettered({ consumer, event }, why) {
      onOutcome?.(consumer, 'dead');
      const reason = `gave up on ${event['detail-type']}: ${why}`;
      logger.error(`${consumer}: ${reason}`);
      // Do not record the failure to write a record: that would loop.
      if (event['detail-type'] === 'action.recorded') return;
      publish([
        actionEvent(site, { actor: consumer, action: 'event.abandon', outcome: 'failed', reason }),
      ]).catch(onBroken);
    },
    broken: onBroken,
  };
}

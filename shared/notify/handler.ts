// The handler of the notify and tickets functions. Queues repeat and reorder, so an event only names what to reconcile.
import { createHandler, type Handler } from '../platform/bus/handler.ts';
import type { Subject } from '../core/model/delivery.ts';
import type { Incident } from '../core/model/incident.ts';
import type { DatabaseState } from '../core/model/state.ts';
import { SITE_KEY } from '../platform/store/store.ts';
import { tagsIn } from '../core/incidents/stored-tags.ts';
import type { Exclusively } from '../platform/store/lease.ts';
import { HOUR } from '../core/text/time.ts';
import { inChannel, otherChannels } from './channels.ts';
import { Conversation } from './conversation.ts';
import {
  destinationOf,
  loadDelivery,
  type Notifier,
  type DeliveryTask,
  type StoredDelivery,
} from './notifier.ts';
import { digestNotification } from './digest.ts';
import { deliverIncident } from './incident.ts';
import { afterFailure } from './status.ts';
import { dueEvent, readTimer, reschedule, scheduleBy } from './timers.ts';

export function deliveryHandler(
  actor: DeliveryTask['actor'],
  notifier: Notifier,
  exclusively: Exclusively,
): Handler {
  return createHandler(actor, async ({ detail }, site) => {
    if ('subject' in detail && (detail.receiver ?? notifier.name) !== notifier.name) return;
    const announced = 'incident' in detail ? detail.incident : undefined;
    const subject = 'subject' in detail ? detail.subject : subjectOf(detail.incident);
    const task = inChannel({ ...notifier, site, subject, actor }, subject.channel);
    const target = subject.isDigest
      ? `${destinationOf(task)}/${subject.id}`
      : `${notifier.name}/${subject.database?.uid ?? SITE_KEY}`;
    await exclusively(site, `${actor}/${target}`, () =>
      subject.isDigest ? reconcileDigest(task) : reconcileDatabase(task, announced),
    );
  });
}

function subjectOf({ id, database }: Incident): Subject {
  return { id, database };
}

/** Runs `work`, handles its failure, and sets the timer for the next reconcile. */
async function runAndReschedule(
  task: DeliveryTask,
  work: (delivery: StoredDelivery) => Promise<number>,
): Promise<void> {
  const timer = await readTimer(task);
  const delivery = await loadDelivery(task);
  const dueAt = await work(delivery).catch((error: unknown) =>
    afterFailure(task, delivery, error).catch(async (transient: unknown) => {
      // The queue gives up eventually, and the hourly sweep repeats only open incidents, so a close needs its own
      // timer.
      if (delivery.value.told?.isOpen && timer?.value.dueAt === undefined)
        await scheduleBy(task, task.now() + HOUR);
      throw transient;
    }),
  );
  await reschedule(task, timer, dueAt);
}

/** Has the other receivers add a new ticket's address to their messages. */
async function announceTicket(
  { bus, site, now }: DeliveryTask,
  delivery: StoredDelivery,
  subjects: Subject[],
): Promise<void> {
  if (!delivery.value.handle?.url || delivery.value.linked) return;
  await bus.publish(subjects.map((subject) => dueEvent(site, subject, undefined, now())));
  await delivery.save({ linked: true });
}

function reconcileDigest(task: DeliveryTask): Promise<void> {
  return runAndReschedule(task, async (delivery) => {
    const digest = await digestNotification(task);
    if (!digest) return Infinity;
    const dueAt = await new Conversation(task, delivery, digest.notification).reconcile();
    await announceTicket(task, delivery, digest.earliest);
    return dueAt;
  });
}

type State = Pick<DatabaseState, 'incidents' | 'tags' | 'onCall'>;

async function reconcileDatabase(task: DeliveryTask, announced: Incident | undefined): Promise<void> {
  const { store, site, subject } = task;
  const { database } = subject;
  const state: State | undefined = (
    await (database ? store.databases.get(site, database.uid) : store.sites.get(site, SITE_KEY))
  )?.value;
  if (subject.channel) return reconcileChannel(task, state, announced);

  const { incident: current, previous } = state?.incidents ?? {};
  const incident = [current, previous, announced].find((known) => known?.id === subject.id);
  const channels = await otherChannels(task, incident && { site, incident, tags: state?.tags });
  // One channel that fails holds up no other.
  const failures: unknown[] = [];
  for (const channel of [undefined, ...channels])
    await reconcileChannel(inChannel(task, channel), state, announced).catch((error: unknown) =>
      failures.push(error),
    );
  if (failures.length > 0) throw failures[0];
}

async function reconcileChannel(
  task: DeliveryTask,
  state: State | undefined,
  announced: Incident | undefined,
): Promise<void> {
  const { subject } = task;
  const { incident: current, previous } = state?.incidents ?? {};
  const about = (incident: Incident): DeliveryTask => ({
    ...task,
    subject: { ...subject, ...subjectOf(incident) },
  });

  const reconcileIncident = (each: DeliveryTask, isSuperseded: boolean): Promise<void> =>
    runAndReschedule(each, async (delivery) => {
      const [incident] = [current, previous, announced, delivery.value.incident]
        .filter((known) => known?.id === each.subject.id)
        .sort((a, b) => (b?.revision ?? 0) - (a?.revision ?? 0));
      // A newer incident has replaced it, and the event that closes it has yet to arrive.
      if (!incident || (incident !== current && !incident.ending)) return Infinity;
      // An old incident that this receiver never got is not sent after a newer one.
      const { told, attempt, digestId, formerDigestId } = delivery.value;
      const wasNeverNotified = !(told ?? attempt ?? digestId ?? formerDigestId);
      if (isSuperseded && current && wasNeverNotified && (await loadDelivery(about(current))).exists) {
        if (delivery.exists) await delivery.save({ incident });
        return Infinity;
      }
      const dueAt = await deliverIncident(each, delivery, { incident, tags: tagsIn(state), isSuperseded });
      await announceTicket(each, delivery, [each.subject]);
      return dueAt;
    });

  const isCurrent = current?.id === subject.id;
  if (isCurrent && previous && (await loadDelivery(about(previous))).value.told?.isOpen)
    await reconcileIncident(about(previous), true);
  await reconcileIncident(task, !isCurrent);
}

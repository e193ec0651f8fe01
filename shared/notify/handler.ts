// What the notify and tickets functions both do. An event only says where to look: queues repeat and reorder.
import { createHandler, type Handler } from '../platform/bus/handler.ts';
import type { Subject } from '../core/model/delivery.ts';
import type { Incident, IncidentState } from '../core/model/incident.ts';
import { SITE_KEY, type Tags } from '../core/model/state.ts';
import type { Exclusively } from '../platform/store/lease.ts';
import { HOUR } from '../core/text/time.ts';
import { Conversation } from './converse.ts';
import { openLedger, type Courier, type Errand, type Ledger } from './courier.ts';
import { digestTopic } from './digest.ts';
import { deliverIncident } from './incident.ts';
import { afterFailure } from './status.ts';
import { dueEvent, readTimer, reset, wake } from './timers.ts';

export function deliveryHandler(actor: Errand['actor'], courier: Courier, exclusively: Exclusively): Handler {
  return createHandler(actor, async ({ detail }, site) => {
    if ('subject' in detail && (detail.receiver ?? courier.name) !== courier.name) return;
    const announced = 'incident' in detail ? detail.incident : undefined;
    const subject = 'subject' in detail ? detail.subject : subjectOf(detail.incident);
    const errand = { ...courier, site, subject, actor };
    const target = subject.isDigest ? subject.id : (subject.database?.uid ?? SITE_KEY);
    await exclusively(site, `${actor}/${courier.name}/${target}`, () =>
      subject.isDigest ? lookAtDigest(errand) : lookAtDatabase(errand, announced),
    );
  });
}

function subjectOf({ id, database }: Incident): Subject {
  return { id, database };
}

/** Does the work, deals with its failure, and sets the timer. */
async function look(errand: Errand, work: (ledger: Ledger) => Promise<number>): Promise<void> {
  const timer = await readTimer(errand);
  const ledger = await openLedger(errand);
  const dueAt = await work(ledger).catch((error: unknown) =>
    afterFailure(errand, ledger, error).catch(async (passing: unknown) => {
      // The queue gives up at last, and the hourly repeat is only of what is open.
      if (ledger.value.told?.isOpen && timer?.value.dueAt === undefined)
        await wake(errand, errand.now() + HOUR);
      throw passing;
    }),
  );
  await reset(errand, timer, dueAt);
}

/** Has the other receivers add a new ticket's address to their messages. */
async function announceTicket(
  { bus, site, now }: Errand,
  ledger: Ledger,
  subjects: Subject[],
): Promise<void> {
  if (!ledger.value.handle?.url || ledger.value.linked) return;
  await bus.publish(subjects.map((subject) => dueEvent(site, subject, undefined, now())));
  await ledger.save({ linked: true });
}

function lookAtDigest(errand: Errand): Promise<void> {
  return look(errand, async (ledger) => {
    const digest = await digestTopic(errand);
    if (!digest) return Infinity;
    const dueAt = await new Conversation(errand, ledger, digest.topic).catchUp();
    await announceTicket(errand, ledger, digest.earliest);
    return dueAt;
  });
}

async function lookAtDatabase(errand: Errand, announced: Incident | undefined): Promise<void> {
  const { store, site, subject } = errand;
  const { database } = subject;
  const state: { incidents: IncidentState; tags?: Tags } | undefined = (
    await (database ? store.databases.get(site, database.uid) : store.sites.get(site, SITE_KEY))
  )?.value;
  const { incident: current, previous } = state?.incidents ?? {};
  const about = (incident: Incident): Errand => ({ ...errand, subject: subjectOf(incident) });

  const lookAt = (each: Errand, isSuperseded: boolean): Promise<void> =>
    look(each, async (ledger) => {
      const [incident] = [current, previous, announced, ledger.value.incident]
        .filter((known) => known?.id === each.subject.id)
        .sort((a, b) => (b?.revision ?? 0) - (a?.revision ?? 0));
      // The news of its end is still to come.
      if (!incident || (incident !== current && !incident.ending)) return Infinity;
      // An old incident that this receiver never heard of is not told after a newer one.
      const { told, attempt, digestId, formerDigestId } = ledger.value;
      const isUnheard = !(told ?? attempt ?? digestId ?? formerDigestId);
      if (isSuperseded && current && isUnheard && (await openLedger(about(current))).exists) {
        if (ledger.exists) await ledger.save({ incident });
        return Infinity;
      }
      const dueAt = await deliverIncident(each, ledger, { incident, tags: state?.tags, isSuperseded });
      await announceTicket(each, ledger, [each.subject]);
      return dueAt;
    });

  const isCurrent = current?.id === subject.id;
  if (isCurrent && previous && (await openLedger(about(previous))).value.told?.isOpen)
    await lookAt(about(previous), true);
  await lookAt(errand, !isCurrent);
}

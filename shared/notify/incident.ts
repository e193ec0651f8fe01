// Decides whether one receiver is notified of one incident, when, and whether alone or in a digest.
import { recoveryConfirmedAt } from '../core/incidents/machine.ts';
import type { Told } from '../core/model/delivery.ts';
import { pathOf } from '../core/model/names.ts';
import { stableId } from '../core/model/events.ts';
import type { Incident } from '../core/model/incident.ts';
import { causesOf } from '../core/model/findings.ts';
import type { Tags } from '../core/model/state.ts';
import { plain } from '../core/text/plain.ts';
import { instant, timestamp } from '../core/text/time.ts';
import { isTicket } from '../platform/config/receivers.ts';
import { buttonsFor } from './buttons.ts';
import { incidentCard, incidentNews } from './cards.ts';
import { Conversation } from './conversation.ts';
import { isListedAsDown, updateEscalatedMember, updateMember } from './digest-members.ts';
import { headlineFor, isNews, toldCauses } from './headlines.ts';
import { auditLink, commandLinks, runbookLinks, ticketLinks } from './links.ts';
import { destinationOf, record, type DeliveryTask, type StoredDelivery } from './notifier.ts';
import type { Card } from './receivers/receiver.ts';
import type { Notification } from './reasons.ts';
import { isRouted, refusedChannel, routingFor, type Routing } from './routes.ts';
import { checkReceiverStatus } from './status.ts';
import { assignDigest } from './storms.ts';

export interface IncidentContext {
  incident: Incident;
  tags: Tags | undefined;
  /** The database has had a later incident. */
  isSuperseded: boolean;
}

/** Returns when to reconcile again. */
export async function deliverIncident(
  task: DeliveryTask,
  delivery: StoredDelivery,
  context: IncidentContext,
): Promise<number> {
  const { config, site, name, now } = task;
  const { incident, tags, isSuperseded } = context;
  const routing = routingFor(config, name, { site, incident, tags }, now(), task.subject.channel);
  await escalate(task, delivery, incident, routing);
  const { told, attempt, digestId: joined } = delivery.value;
  if (!told && !attempt && !joined) {
    const notYet = await begin(task, delivery, context, routing);
    if (notYet !== undefined) return notYet;
  }
  await delivery.save({ incident });

  const { ending, database } = incident;
  const confirmedAt = isSuperseded ? 0 : recoveryConfirmedAt(incident, config.incidents);
  const isRecoveryUnconfirmed = confirmedAt > now();
  const view = (isShownOpen: boolean): Incident =>
    isRecoveryUnconfirmed && isShownOpen ? { ...incident, ending: undefined } : incident;
  const recheckAt = Math.min(
    isRecoveryUnconfirmed ? confirmedAt : Infinity,
    ending ? Infinity : routing.changesAt,
  );

  const { digestId } = delivery.value;
  if (digestId && database) {
    await updateMember(task, digestId, database, view, routing);
    return recheckAt;
  }
  const notification = await notificationOf(task, view(told?.isOpen ?? false), routing, told);
  return Math.min(
    recheckAt,
    await new Conversation(task, delivery, { ...notification, isSuperseded }).reconcile(),
  );
}

/** Editing a digest notifies nobody, so an incident that turns critical leaves its digest of warnings and is sent anew. */
async function escalate(
  task: DeliveryTask,
  delivery: StoredDelivery,
  incident: Incident,
  { isWanted, silence }: Routing,
): Promise<void> {
  const { digestId, isCriticalDigest } = delivery.value;
  const isDown = incident.finding.severity === 'critical' && !incident.ending;
  if (
    digestId &&
    !isCriticalDigest &&
    isDown &&
    isWanted &&
    !silence &&
    !(await isListedAsDown(task, digestId))
  )
    await delivery.save({ digestId: undefined, formerDigestId: digestId });
  const { formerDigestId } = delivery.value;
  if (formerDigestId) await updateEscalatedMember(task, formerDigestId, incident);
}

/** Returns when to reconcile again if the first message must wait, and undefined if it may be sent. */
async function begin(
  task: DeliveryTask,
  delivery: StoredDelivery,
  { incident, tags }: IncidentContext,
  { isWanted, silence }: Routing,
): Promise<number | undefined> {
  const { config, site, name, receiver, now } = task;
  const isForPeople = receiver.kind === 'chat' || receiver.kind === 'ticket';
  const isStale =
    incident.ending &&
    (silence ?? delivery.value.held ?? (receiver.kind === 'ticket' || receiver.kind === 'pager'));
  if (!isWanted || isStale) {
    if (delivery.exists) await delivery.save({ incident });
    if (config.routes.length > 0 && !isRouted(config, { site, incident, tags })) {
      const what = { action: 'message.send', outcome: 'skipped', reason: 'no route matches' } as const;
      await record(task, what, stableId(incident.id, what.reason));
    }
    return Infinity;
  }

  const refused = refusedChannel(config, { site, incident, tags });
  if (refused) {
    const what = { action: 'route.channel', outcome: 'skipped', reason: refused } as const;
    await record(task, what, stableId(incident.id, refused));
  }
  if (silence) {
    const until = Number.isFinite(silence.until) ? ` until ${timestamp(silence.until)}` : '';
    await record(task, {
      action: 'message.send',
      outcome: 'skipped',
      reason: `to ${destinationOf(task)}: silenced by ${silence.by}${until}`,
    });
  }
  const settings = config.receivers[name];
  const after =
    settings && isTicket(settings) && settings.after > 0 ? instant(incident.startedAt) + settings.after : 0;
  const notBefore = Math.max(silence?.until ?? 0, after, await checkReceiverStatus(task));
  if (notBefore > now()) {
    await delivery.save({ incident, held: true });
    return notBefore;
  }
  if (isForPeople && incident.database)
    await delivery.save({ incident, ...(await assignDigest(task, incident)) });
  return undefined;
}

async function notificationOf(
  task: DeliveryTask,
  incident: Incident,
  { isWanted, silence, causes: unsilenced }: Routing,
  told: Told | undefined,
): Promise<Notification> {
  const { config, site, receiver, now } = task;
  const { id, database, health, finding, otherFindings = [], flapping = false, notes = [] } = incident;
  const acknowledgement = incident.acknowledgement?.isOutdated ? undefined : incident.acknowledgement;
  const buttons = buttonsFor(task, incident);
  const links = [
    ...(await ticketLinks(task, [id])),
    ...runbookLinks(task, finding.cause),
    ...otherFindings.slice(0, 2).flatMap(({ cause }) => runbookLinks(task, cause, `Runbook for ${cause}`)),
    ...commandLinks(incident, Boolean(buttons)),
    auditLink(task),
  ];
  const card: Card = { ...incidentCard(site, incident, links), buttons };
  // Resolve a page that no longer matches a route. Left open and acknowledged, it would wake nobody at the next outage.
  if (receiver.kind === 'pager' && receiver.followUp && !isWanted && !flapping) card.ending ??= 'unwatched';
  // A cause that was already sent stays in the list when it is silenced, or it would seem to have ended.
  const known = toldCauses(told);
  const causes = causesOf(incident).filter((cause) => unsilenced.includes(cause) || known.includes(cause));
  // A change in the order of causes is sent only to webhooks.
  const headline = headlineFor(health, receiver.kind === 'feed' ? causes : causes.toSorted());
  return {
    card,
    openCard: incidentCard(site, { ...incident, ending: undefined }, links),
    headline,
    flapping,
    notes,
    quietUntil: silence?.until ?? 0,
    isWanted,
    remindEvery: acknowledgement ? 0 : config.incidents.remindEvery,
    acknowledgedAt: acknowledgement?.at,
    changeDueAt: (latest) => (isNews(headline, latest, flapping) ? 0 : Infinity),
    news: (reason, note, latest) =>
      reason === 'noted' && note
        ? { title: database ? pathOf(database) : site, text: plain(note.text) }
        : incidentNews(card, incident, reason, now(), toldCauses(latest)),
  };
}

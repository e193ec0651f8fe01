// One incident and one receiver: whether it hears, when, and in which conversation.
import { isTicket } from '../platform/config/receivers.ts';
import type { Told } from '../core/model/delivery.ts';
import { pathOf } from '../core/model/diagnosis.ts';
import { stableId } from '../core/model/events.ts';
import { causesOf, type Incident } from '../core/model/incident.ts';
import type { Tags } from '../core/model/state.ts';
import { plain } from '../core/text/plain.ts';
import { instant, timestamp } from '../core/text/time.ts';
import { incidentCard, incidentNews } from './cards.ts';
import { Conversation } from './converse.ts';
import { record, type Errand, type Ledger } from './courier.ts';
import { attend, attendEscalated, isListedAsDown } from './digest.ts';
import { headlineFor, isNews, toldCauses } from './headlines.ts';
import { auditLink, namedRunbookLink, runbookLink, ticketLinks } from './links.ts';
import type { Topic } from './occasions.ts';
import { audienceOf, isRouted, type Audience } from './routes.ts';
import { awaitTurn } from './status.ts';
import { admit } from './storms.ts';

export interface Standing {
  incident: Incident;
  tags: Tags | undefined;
  /** The database has had a later incident. */
  isSuperseded: boolean;
}

/** Returns when to look again. */
export async function deliverIncident(errand: Errand, ledger: Ledger, standing: Standing): Promise<number> {
  const { config, site, name, now } = errand;
  const { incident, tags, isSuperseded } = standing;
  const audience = audienceOf(config, name, { site, incident, tags }, now());
  await escalate(errand, ledger, incident, audience);
  const { told, attempt, digestId: joined } = ledger.value;
  if (!told && !attempt && !joined) {
    const notYet = await begin(errand, ledger, standing, audience);
    if (notYet !== undefined) return notYet;
  }
  await ledger.save({ incident });

  // A flapping database's recovery is told only once no relapse can reopen it.
  const { ending, flapping, database } = incident;
  const { reopenWithin, settle } = config.incidents;
  const provenAt = ending && flapping && !isSuperseded ? instant(ending.at) + reopenWithin + settle : 0;
  const isOnProbation = provenAt > now();
  const view = (isShownOpen: boolean): Incident =>
    isOnProbation && isShownOpen ? { ...incident, ending: undefined } : incident;
  const lookAt = Math.min(isOnProbation ? provenAt : Infinity, ending ? Infinity : audience.changesAt);

  const { digestId } = ledger.value;
  if (digestId && database) {
    await attend(errand, digestId, database, view, audience);
    return lookAt;
  }
  const topic = await topicOf(errand, view(told?.isOpen ?? false), audience, told);
  return Math.min(lookAt, await new Conversation(errand, ledger, { ...topic, isSuperseded }).catchUp());
}

/** An edit notifies nobody, so a database that goes down leaves its digest of warnings and is told afresh. */
async function escalate(
  errand: Errand,
  ledger: Ledger,
  incident: Incident,
  { isWanted, silence }: Audience,
): Promise<void> {
  const { digestId, isCriticalDigest } = ledger.value;
  const isDown = incident.finding.severity === 'critical' && !incident.ending;
  if (
    digestId &&
    !isCriticalDigest &&
    isDown &&
    isWanted &&
    !silence &&
    !(await isListedAsDown(errand, digestId))
  )
    await ledger.save({ digestId: undefined, formerDigestId: digestId });
  const { formerDigestId } = ledger.value;
  if (formerDigestId) await attendEscalated(errand, formerDigestId, incident);
}

/** Returns when to look again, if the receiver is not to hear of it now. */
async function begin(
  errand: Errand,
  ledger: Ledger,
  { incident, tags }: Standing,
  { isWanted, silence }: Audience,
): Promise<number | undefined> {
  const { config, site, name, receiver, now } = errand;
  const isRead = receiver.kind === 'chat' || receiver.kind === 'ticket';
  const isStale =
    incident.ending &&
    (silence ?? ledger.value.held ?? (receiver.kind === 'ticket' || receiver.kind === 'pager'));
  if (!isWanted || isStale) {
    if (ledger.exists) await ledger.save({ incident });
    if (config.routes.length > 0 && !isRouted(config, { site, incident, tags })) {
      const what = { action: 'message.send', outcome: 'skipped', reason: 'no route matches' } as const;
      await record(errand, what, stableId(incident.id, what.reason));
    }
    return Infinity;
  }

  if (silence) {
    const until = Number.isFinite(silence.until) ? ` until ${timestamp(silence.until)}` : '';
    await record(errand, {
      action: 'message.send',
      outcome: 'skipped',
      reason: `to ${name}: silenced by ${silence.by}${until}`,
    });
  }
  const settings = config.receivers[name];
  const after =
    settings && isTicket(settings) && settings.after > 0 ? instant(incident.startedAt) + settings.after : 0;
  const notBefore = Math.max(silence?.until ?? 0, after, await awaitTurn(errand));
  if (notBefore > now()) {
    await ledger.save({ incident, held: true });
    return notBefore;
  }
  if (isRead && incident.database) await ledger.save({ incident, ...(await admit(errand, incident)) });
  return undefined;
}

async function topicOf(
  errand: Errand,
  incident: Incident,
  { isWanted, silence, causes: heard }: Audience,
  told: Told | undefined,
): Promise<Topic> {
  const { config, site, receiver, now } = errand;
  const { id, database, health, finding, otherFindings = [], flapping = false, notes = [] } = incident;
  const links = [
    ...(await ticketLinks(errand, [id])),
    runbookLink(errand, finding.cause),
    ...otherFindings.slice(0, 2).map(({ cause }) => namedRunbookLink(errand, cause)),
    auditLink(errand),
  ];
  const card = incidentCard(site, incident, links);
  // A page that stayed open, and was acknowledged, would wake nobody when the database goes down again.
  if (receiver.kind === 'pager' && receiver.followUp && !isWanted && !flapping) card.ending ??= 'unwatched';
  // A cause that it has heard of does not end by being silenced.
  const known = toldCauses(told);
  const causes = causesOf(incident).filter((cause) => heard.includes(cause) || known.includes(cause));
  // Which cause comes first is news only to a program.
  const headline = headlineFor(health, receiver.kind === 'feed' ? causes : causes.toSorted());
  return {
    card,
    openCard: incidentCard(site, { ...incident, ending: undefined }, links),
    headline,
    flapping,
    notes,
    quietUntil: silence?.until ?? 0,
    isWanted,
    remindEvery: config.incidents.remindEvery,
    changeDueAt: (latest) => (isNews(headline, latest, flapping) ? 0 : Infinity),
    news: (occasion, note, latest) =>
      occasion === 'noted' && note
        ? { title: database ? pathOf(database) : site, text: plain(note.text) }
        : incidentNews(card, incident, occasion, now(), toldCauses(latest)),
  };
}

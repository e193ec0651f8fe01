// One incident and one receiver: whether it hears, when, and in which conversation.
import { isTicket } from '../config/receivers.ts';
import { pathOf } from '../contracts/diagnosis.ts';
import { stableId } from '../contracts/events.ts';
import { headlineOf, type Incident } from '../contracts/incident.ts';
import type { Tags } from '../contracts/state.ts';
import { plain } from '../text/plain.ts';
import { instant, timestamp } from '../text/time.ts';
import { incidentCard, incidentNews } from './cards.ts';
import { Conversation } from './converse.ts';
import { record, type Errand, type Ledger } from './courier.ts';
import { attend } from './digest.ts';
import { auditLink, runbookLink, ticketLinks } from './links.ts';
import type { Topic } from './occasions.ts';
import { audienceOf, routesFor, type Audience } from './routes.ts';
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
  const probationEnd = isOnProbation ? provenAt : Infinity;

  const { digestId } = ledger.value;
  if (digestId && database) {
    await attend(errand, digestId, database, view, audience);
    return Math.min(probationEnd, (ending ? undefined : audience.silence?.until) ?? Infinity);
  }
  const topic = await topicOf(errand, view(told?.isOpen ?? false), audience);
  return Math.min(probationEnd, await new Conversation(errand, ledger, topic).catchUp());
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
    if (config.routes.length > 0 && routesFor(config, { site, incident, tags }).length === 0) {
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
  if (isRead && incident.database) await ledger.save({ incident, digestId: await admit(errand, incident) });
  return undefined;
}

async function topicOf(errand: Errand, incident: Incident, { isWanted, silence }: Audience): Promise<Topic> {
  const { config, site, receiver, now } = errand;
  const { id, database, finding, flapping = false, notes = [] } = incident;
  const links = [...(await ticketLinks(errand, [id])), runbookLink(errand, finding.cause), auditLink(errand)];
  const card = incidentCard(site, incident, links);
  // A page that stayed open, and was acknowledged, would wake nobody when the database goes down again.
  if (receiver.kind === 'pager' && receiver.followUp && !isWanted && !flapping) card.ending ??= 'unwatched';
  const headline = headlineOf(incident);
  return {
    card,
    openCard: incidentCard(site, { ...incident, ending: undefined }, links),
    headline,
    flapping,
    notes,
    quietUntil: silence?.until ?? 0,
    isWanted,
    remindEvery: config.incidents.remindEvery,
    changeDueAt: ({ headlines }) =>
      (flapping ? headlines : headlines.slice(-1)).includes(headline) ? Infinity : 0,
    news: (occasion, note) =>
      occasion === 'noted' && note
        ? { title: database ? pathOf(database) : site, text: plain(note.text) }
        : incidentNews(card, incident, occasion, now()),
  };
}

// Builds a digest's notification from its members, and decides when a change is worth a new message.
import type { Cause } from '../core/model/causes.ts';
import type { Member, Subject, Told } from '../core/model/delivery.ts';
import { pathOf } from '../core/model/names.ts';
import { stableId } from '../core/model/events.ts';
import { findingsOf } from '../core/model/findings.ts';
import { plain } from '../core/text/plain.ts';
import { instant, MINUTE, SECOND } from '../core/text/time.ts';
import { causesOfMember, digestCard, type Example } from './digest-card.ts';
import { auditLink, runbookLinks, ticketLinks } from './links.ts';
import { deliveryKey, destinationOf, type DeliveryTask } from './notifier.ts';
import type { Notification } from './reasons.ts';

const BETWEEN_CHANGES = 5 * MINUTE;
/** Long enough that a fleet which goes down together makes few messages. */
const BETWEEN_OUTAGES = 30 * SECOND;
const MAX_NOTES = 200;
const MAX_NAMED = 5;

/** For each cause, the finding of the first member that has it. */
async function examplesOf(task: DeliveryTask, members: Member[]): Promise<Example[]> {
  const { store, site } = task;
  const firsts = new Map<Cause, Member>();
  for (const member of members)
    for (const cause of causesOfMember(member)) if (!firsts.has(cause)) firsts.set(cause, member);
  const examples: Example[] = [];
  for (const [cause, { incidentId, database }] of firsts) {
    const incident = (await store.deliveries.get(site, deliveryKey(incidentId, destinationOf(task))))?.value
      .incident;
    const finding = incident && findingsOf(incident).find((each) => each.cause === cause);
    if (finding) examples.push({ database, finding });
  }
  return examples;
}

/**
 * Also returns the earliest members, for which another receiver may have separate conversations that need the ticket's
 * link.
 */
export async function digestNotification(
  task: DeliveryTask,
): Promise<{ notification: Notification; earliest: Subject[] } | undefined> {
  const { store, config, site, subject } = task;
  const members: Member[] = [];
  for await (const member of store.members.all(site, `${deliveryKey(subject.id, destinationOf(task))}/`))
    members.push(member);
  members.sort((a, b) => a.joinedAt - b.joinedAt);
  const last = members.at(-1);
  if (!last) return undefined;

  const open = members.filter(({ ended }) => !ended);
  const toldHere = open.filter(({ escalated }) => !escalated);
  const causes = [...new Set(toldHere.flatMap(causesOfMember))].sort().slice(0, 3);
  const links = [
    ...(await ticketLinks(
      task,
      [...members.slice(0, 1), last].map(({ incidentId }) => incidentId),
    )),
    ...causes.flatMap((cause) => runbookLinks(task, cause, `Runbook for ${cause}`)),
    auditLink(task),
  ];
  const card = digestCard(site, subject.id, members, await examplesOf(task, toldHere), links);
  const unsilenced = toldHere.filter(({ silenced }) => !silenced);
  const movedAt = members.reduce((latest, member) => Math.max(latest, member.movedAt), 0);
  const notes = members
    .flatMap(({ incidentId, database, notes: own }) =>
      own.map(({ id, text, ...rest }) => ({
        ...rest,
        id: stableId(incidentId, id),
        text: `${pathOf(database)}: ${text}`,
      })),
    )
    .sort((a, b) => instant(a.time) - instant(b.time))
    .slice(-MAX_NOTES);

  const movedSince = (told: Told | undefined): Member[] => {
    const [toldMovedAt = 0] = (told?.headlines.at(-1) ?? '').split('/').map(Number);
    return unsilenced.filter((member) => member.movedAt > toldMovedAt);
  };

  const notification: Notification = {
    card,
    openCard: card,
    headline: `${movedAt}/${members.length}`,
    flapping: false,
    notes,
    quietUntil: open.length > 0 && unsilenced.length === 0 ? Infinity : 0,
    isWanted: true,
    remindEvery: unsilenced.some(({ severity, acknowledged }) => severity === 'critical' && !acknowledged)
      ? config.incidents.remindEvery
      : 0,
    changeDueAt({ headlines, count, at }) {
      const [toldMovedAt = 0, toldSize = 0] = (headlines.at(-1) ?? '').split('/').map(Number);
      if (movedAt <= toldMovedAt && members.length <= toldSize) return Infinity;
      if (unsilenced.some(({ worsenedAt = 0 }) => worsenedAt > toldMovedAt)) return at + BETWEEN_OUTAGES;
      // While incidents are still joining, the digest is edited without a new message.
      return Math.max(last.joinedAt + config.incidents.storm.window, count > 1 ? at + BETWEEN_CHANGES : 0);
    },
    isWorse: (told) => movedSince(told).some(({ severity }) => severity === 'critical'),
    news(reason, note, told) {
      if (reason === 'noted' && note) return { title: 'In this storm', text: plain(note.text) };
      const moved = movedSince(told)
        .filter((member) => member.movedAt > member.joinedAt)
        .sort((a, b) => (b.worsenedAt ?? 0) - (a.worsenedAt ?? 0))
        .map(
          (member) => `${pathOf(member.database)} (${causesOfMember(member).join(', ')}, ${member.severity})`,
        );
      const more = moved.length > MAX_NAMED ? ` and ${moved.length - MAX_NAMED} more` : '';
      const changes = moved.length > 0 ? `Changed: ${moved.slice(0, MAX_NAMED).join(', ')}${more}. ` : '';
      return { title: card.title, text: changes + card.summary };
    },
  };
  return {
    notification,
    earliest: members.slice(0, 10).map(({ incidentId: id, database }) => ({ id, database })),
  };
}

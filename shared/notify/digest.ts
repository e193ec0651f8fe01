// A storm's digest. An event changes only its own member; the digest is rewritten a little later, once for many.
import { isDeepStrictEqual } from 'node:util';
import type { Cause } from '../core/model/causes.ts';
import type { Member, Subject, Told } from '../core/model/delivery.ts';
import { pathOf, type DatabaseRef } from '../core/model/diagnosis.ts';
import { stableId } from '../core/model/events.ts';
import { causesOf, findingsOf, type Incident } from '../core/model/incident.ts';
import type { Versioned } from '../platform/store/store.ts';
import { plain } from '../core/text/plain.ts';
import { instant, MINUTE, SECOND } from '../core/text/time.ts';
import { causesOfMember, digestCard, type Example } from './cards.ts';
import { deliveryKey, record, type DeliveryTask } from './notifier.ts';
import { auditLink, namedRunbookLink, ticketLinks } from './links.ts';
import type { Notification } from './reasons.ts';
import type { Routing } from './routes.ts';
import { scheduleBy } from './timers.ts';

const FIRST_AFTER = 2 * SECOND;
const REWRITE_AFTER = { chat: 5 * SECOND, ticket: 15 * SECOND };
const BETWEEN_CHANGES = 5 * MINUTE;
/** Long enough that a fleet which goes down together makes few messages. */
const BETWEEN_OUTAGES = 30 * SECOND;
const MAX_NOTES = 200;
const MAX_NAMED = 5;

function memberKey({ name, subject }: DeliveryTask, digestId: string): string {
  return `${deliveryKey(digestId, name)}/${subject.id}`;
}

export async function isListedAsDown(task: DeliveryTask, digestId: string): Promise<boolean> {
  const member = (await task.store.members.get(task.site, memberKey(task, digestId)))?.value;
  return member?.severity === 'critical' && !member.ended;
}

/**
 * Adds the incident to the digest, or updates its entry. `view` returns the incident as it should be shown, given
 * whether the digest lists it as open.
 */
export async function updateMember(
  task: DeliveryTask,
  digestId: string,
  database: DatabaseRef,
  view: (isShownOpen: boolean) => Incident,
  { isWanted, silence, causes: unsilenced }: Routing,
): Promise<void> {
  const { store, site, name, subject, now } = task;
  const key = memberKey(task, digestId);
  const stored = await store.members.get(site, key);
  const old = stored?.value;
  const incident = view(Boolean(old && !old.ended));
  const { finding, ending, flapping, notes = [] } = incident;
  const hasRelapsed = Boolean(old?.ended && !ending);
  if (hasRelapsed && (!isWanted || silence)) return;

  const known = old ? causesOfMember(old) : [];
  const causes =
    old && silence
      ? known
      : causesOf(incident).filter((each) => unsilenced.includes(each) || known.includes(each));
  const [cause = finding.cause, ...otherCauses] = causes;
  const { severity } = old && silence ? old : finding;
  const isNewlyDown = old && !ending && severity === 'critical' && (hasRelapsed || old.severity !== severity);
  const hasWorsened = isNewlyDown && (hasRelapsed || !flapping || !old.worsenedAt);
  const hasNewCause = !flapping && !ending && causes.some((each) => !known.includes(each));
  const hasMoved = [hasRelapsed, hasWorsened, hasNewCause].some(Boolean);
  const worsenedAt = hasWorsened ? now() : old?.worsenedAt;
  const member: Member = {
    incidentId: subject.id,
    database,
    cause,
    ...(otherCauses.length > 0 && { otherCauses }),
    severity,
    ...(ending && { ended: { as: ending.as, at: ending.at } }),
    silenced: Boolean(silence),
    notes: old && silence ? old.notes : notes,
    joinedAt: old?.joinedAt ?? now(),
    movedAt: old && !hasMoved ? old.movedAt : now(),
    ...(worsenedAt && { worsenedAt }),
  };
  if (!old) {
    const reason = `to ${name}: ${[cause, ...otherCauses].join(', ')} ${otherCauses.length > 0 ? 'are' : 'is'} told in digest ${digestId}`;
    await record(task, { action: 'digest.join', outcome: 'done', reason, digestId });
  }
  await saveMember(task, digestId, member, stored);
}

/** An incident that turned critical stays listed in its old digest until it closes, but causes no more messages there. */
export async function updateEscalatedMember(
  task: DeliveryTask,
  digestId: string,
  { finding, ending }: Incident,
): Promise<void> {
  const stored = await task.store.members.get(task.site, memberKey(task, digestId));
  if (!stored || stored.value.ended) return;
  const ended = ending && { ended: { as: ending.as, at: ending.at } };
  await saveMember(
    task,
    digestId,
    { ...stored.value, escalated: true, severity: finding.severity, ...ended },
    stored,
  );
}

async function saveMember(
  task: DeliveryTask,
  digestId: string,
  member: Member,
  stored: Versioned<Member> | undefined,
): Promise<void> {
  const { store, site, name, receiver, now } = task;
  const key = memberKey(task, digestId);
  if (
    !isDeepStrictEqual(member, stored?.value) &&
    !(await store.members.put(site, key, member, stored?.version ?? 0))
  )
    throw new Error('another process is delivering this incident');

  const isPosted = Boolean((await store.deliveries.get(site, deliveryKey(digestId, name)))?.value.told);
  const delay = isPosted ? REWRITE_AFTER[receiver.kind === 'ticket' ? 'ticket' : 'chat'] : FIRST_AFTER;
  await scheduleBy({ ...task, subject: { id: digestId, isDigest: true } }, now() + delay);
}

/** For each cause, the finding of the first member that has it. */
async function examplesOf({ store, site, name }: DeliveryTask, members: Member[]): Promise<Example[]> {
  const firsts = new Map<Cause, Member>();
  for (const member of members)
    for (const cause of causesOfMember(member)) if (!firsts.has(cause)) firsts.set(cause, member);
  const examples: Example[] = [];
  for (const [cause, { incidentId, database }] of firsts) {
    const incident = (await store.deliveries.get(site, deliveryKey(incidentId, name)))?.value.incident;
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
  const { store, config, site, subject, name } = task;
  const members: Member[] = [];
  for await (const member of store.members.all(site, `${deliveryKey(subject.id, name)}/`))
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
    ...causes.map((cause) => namedRunbookLink(task, cause)),
    auditLink(task),
  ];
  const card = digestCard(site, subject.id, members, await examplesOf(task, toldHere), links);
  const unsilenced = toldHere.filter(({ silenced }) => !silenced);
  const movedAt = members.reduce((latest, member) => Math.max(latest, member.movedAt), 0);
  const notes = members
    .flatMap(({ incidentId, database, notes: own }) =>
      own.map(({ id, time, text }) => ({
        id: stableId(incidentId, id),
        time,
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
    remindEvery: unsilenced.some(({ severity }) => severity === 'critical')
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

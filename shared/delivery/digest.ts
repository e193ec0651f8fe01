// A storm's digest. An event changes only its own member; the digest is rewritten a little later, once for many.
import { isDeepStrictEqual } from 'node:util';
import type { Member, Subject, Told } from '../contracts/delivery.ts';
import { pathOf, type DatabaseRef } from '../contracts/diagnosis.ts';
import { stableId } from '../contracts/events.ts';
import type { Incident } from '../contracts/incident.ts';
import { plain } from '../text/plain.ts';
import { instant, MINUTE, SECOND } from '../text/time.ts';
import { digestCard } from './cards.ts';
import { deliveryKey, record, type Errand } from './courier.ts';
import { auditLink, runbookLink, ticketLinks } from './links.ts';
import type { Topic } from './occasions.ts';
import type { Audience } from './routes.ts';
import { wake } from './timers.ts';

const FIRST_AFTER = 2 * SECOND;
const REWRITE_AFTER = { chat: 5 * SECOND, ticket: 15 * SECOND };
const BETWEEN_CHANGES = 5 * MINUTE;
const MOST_NOTES = 200;
const MOST_NAMED = 5;

/** `view` gives the incident as it should be shown, by whether the digest shows it as open. */
export async function attend(
  errand: Errand,
  digestId: string,
  database: DatabaseRef,
  view: (isShownOpen: boolean) => Incident,
  { isWanted, silence }: Audience,
): Promise<void> {
  const { store, site, name, subject, receiver, now } = errand;
  const key = `${deliveryKey(digestId, name)}/${subject.id}`;
  const stored = await store.members.get(site, key);
  const old = stored?.value;
  const { finding, ending, flapping, notes = [] } = view(Boolean(old && !old.ended));
  const hasRelapsed = Boolean(old?.ended && !ending);
  if (hasRelapsed && (!isWanted || silence)) return;

  const { cause, severity } = old && silence ? old : finding;
  const hasWorsened = severity === 'critical' && old?.severity !== severity;
  const hasMoved = hasRelapsed || (!flapping && !ending && (cause !== old?.cause || hasWorsened));
  const member: Member = {
    incidentId: subject.id,
    database,
    cause,
    severity,
    ...(ending && { ended: { as: ending.as, at: ending.at } }),
    silenced: Boolean(silence),
    notes: old && silence ? old.notes : notes,
    joinedAt: old?.joinedAt ?? now(),
    movedAt: old && !hasMoved ? old.movedAt : now(),
  };
  if (!old) {
    const reason = `to ${name}: ${cause} is told in digest ${digestId}`;
    await record(errand, { action: 'digest.join', outcome: 'done', reason, digestId });
  }
  if (!isDeepStrictEqual(member, old) && !(await store.members.put(site, key, member, stored?.version ?? 0)))
    throw new Error('another process is delivering this incident');

  const isPosted = Boolean((await store.deliveries.get(site, deliveryKey(digestId, name)))?.value.told);
  const delay = isPosted ? REWRITE_AFTER[receiver.kind === 'ticket' ? 'ticket' : 'chat'] : FIRST_AFTER;
  await wake({ ...errand, subject: { id: digestId, isDigest: true } }, now() + delay);
}

/** Also returns its earliest members, which another receiver may have told by themselves. */
export async function digestTopic(
  errand: Errand,
): Promise<{ topic: Topic; earliest: Subject[] } | undefined> {
  const { store, config, site, subject, name } = errand;
  const members: Member[] = [];
  for await (const member of store.members.all(site, `${deliveryKey(subject.id, name)}/`))
    members.push(member);
  members.sort((a, b) => a.joinedAt - b.joinedAt);
  const last = members.at(-1);
  if (!last) return undefined;

  const open = members.filter(({ ended }) => !ended);
  const causes = [...new Set(open.map(({ cause }) => cause))].sort().slice(0, 3);
  const links = [
    ...(await ticketLinks(
      errand,
      [...members.slice(0, 1), last].map(({ incidentId }) => incidentId),
    )),
    ...causes.map((cause) => ({ ...runbookLink(errand, cause), label: `Runbook for ${cause}` })),
    auditLink(errand),
  ];
  const card = digestCard(site, subject.id, members, links);
  const heard = open.filter(({ silenced }) => !silenced);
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
    .slice(-MOST_NOTES);

  const movedSince = (told: Told | undefined): Member[] => {
    const [toldMovedAt = 0] = (told?.headlines.at(-1) ?? '').split('/').map(Number);
    return heard.filter((member) => member.movedAt > Math.max(toldMovedAt, member.joinedAt));
  };

  const topic: Topic = {
    card,
    openCard: card,
    headline: `${movedAt}/${members.length}`,
    flapping: false,
    notes,
    quietUntil: open.length > 0 && heard.length === 0 ? Infinity : 0,
    isWanted: true,
    remindEvery: heard.some(({ severity }) => severity === 'critical') ? config.incidents.remindEvery : 0,
    changeDueAt({ headlines, count, at }) {
      const [toldMovedAt = 0, toldSize = 0] = (headlines.at(-1) ?? '').split('/').map(Number);
      if (movedAt <= toldMovedAt && members.length <= toldSize) return Infinity;
      // While the storm gathers, the digest is only edited.
      return Math.max(last.joinedAt + config.incidents.storm.window, count > 1 ? at + BETWEEN_CHANGES : 0);
    },
    isWorse: (told) => movedSince(told).some(({ severity }) => severity === 'critical'),
    news(occasion, note, told) {
      if (occasion === 'noted' && note) return { title: 'In this storm', text: plain(note.text) };
      const moved = movedSince(told).map(
        ({ database, cause, severity }) => `${pathOf(database)} (${cause}, ${severity})`,
      );
      const more = moved.length > MOST_NAMED ? ` and ${moved.length - MOST_NAMED} more` : '';
      const changes = moved.length > 0 ? `Changed: ${moved.slice(0, MOST_NAMED).join(', ')}${more}. ` : '';
      return { title: card.title, text: changes + card.summary };
    },
  };
  return { topic, earliest: members.slice(0, 10).map(({ incidentId: id, database }) => ({ id, database })) };
}

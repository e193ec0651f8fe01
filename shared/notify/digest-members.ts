// The incidents in a digest. An event changes only its own entry; the digest is rewritten a little later, once for many.
import { isDeepStrictEqual } from 'node:util';
import type { Member } from '../core/model/delivery.ts';
import type { DatabaseRef } from '../core/model/diagnosis.ts';
import type { Incident } from '../core/model/incident.ts';
import { causesOf } from '../core/model/findings.ts';
import { SECOND } from '../core/text/time.ts';
import type { Versioned } from '../platform/store/store.ts';
import { causesOfMember } from './digest-card.ts';
import { deliveryKey, destinationOf, record, type DeliveryTask } from './notifier.ts';
import type { Routing } from './routes.ts';
import { scheduleBy } from './timers.ts';

const FIRST_AFTER = 2 * SECOND;
const REWRITE_AFTER = { chat: 5 * SECOND, ticket: 15 * SECOND };

function memberKey(task: DeliveryTask, digestId: string): string {
  return `${deliveryKey(digestId, destinationOf(task))}/${task.subject.id}`;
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
  const { store, site, subject, now } = task;
  const key = memberKey(task, digestId);
  const stored = await store.members.get(site, key);
  const old = stored?.value;
  const incident = view(Boolean(old && !old.ended));
  const { finding, ending, flapping, acknowledgement, notes = [] } = incident;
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
    ...(acknowledgement && !acknowledgement.isOutdated && { acknowledged: true }),
    notes:
      old && silence
        ? notes.filter(({ id, isOnCall }) => isOnCall ?? old.notes.some((each) => each.id === id))
        : notes,
    joinedAt: old?.joinedAt ?? now(),
    movedAt: old && !hasMoved ? old.movedAt : now(),
    ...(worsenedAt && { worsenedAt }),
  };
  if (!old) {
    const reason = `to ${destinationOf(task)}: ${[cause, ...otherCauses].join(', ')} ${otherCauses.length > 0 ? 'are' : 'is'} told in digest ${digestId}`;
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
  const { store, site, subject, receiver, now } = task;
  const key = memberKey(task, digestId);
  if (
    !isDeepStrictEqual(member, stored?.value) &&
    !(await store.members.put(site, key, member, stored?.version ?? 0))
  )
    throw new Error('another process is delivering this incident');

  const isPosted = Boolean(
    (await store.deliveries.get(site, deliveryKey(digestId, destinationOf(task))))?.value.told,
  );
  const delay = isPosted ? REWRITE_AFTER[receiver.kind === 'ticket' ? 'ticket' : 'chat'] : FIRST_AFTER;
  await scheduleBy(
    { ...task, subject: { id: digestId, isDigest: true, channel: subject.channel } },
    now() + delay,
  );
}

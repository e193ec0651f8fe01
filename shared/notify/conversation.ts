// Reconciles one receiver's thread, ticket or alert with an incident or digest. Safe to repeat, or to resume after a
// crash.
import type { Delivery, NotifyReason } from '../core/model/delivery.ts';
import { stableId } from '../core/model/events.ts';
import { NotSent, Refused, type Card, type Handle } from './receivers/receiver.ts';
import { counted } from '../core/text/plain.ts';
import { HOUR, SECOND } from '../core/text/time.ts';
import { destinationOf, record, type DeliveryTask, type StoredDelivery } from './notifier.ts';
import { reasonsToNotify, isUrgent, toldAfter, type PendingMessage, type Notification } from './reasons.ts';
import { withinQuota } from './quota.ts';
import { relocate } from './relocate.ts';
import { checkReceiverStatus, noteSuccess } from './status.ts';

/** How long after sending an unconfirmed message may still appear in the service. */
const LATE_ARRIVAL_WINDOW = 2 * HOUR;

const STATE_CHANGES: NotifyReason[] = ['opened', 'reopened', 'closed'];

type Attempt = NonNullable<Delivery['attempt']>;

export class Conversation {
  constructor(
    private readonly task: DeliveryTask,
    private readonly delivery: StoredDelivery,
    private readonly notification: Notification,
  ) {}

  /** Returns when to reconcile again. */
  async reconcile(): Promise<number> {
    await relocate(this.task, this.delivery);
    await this.#resolveAttempt();
    if (!this.delivery.value.told) {
      const notYet = await this.#open();
      if (notYet !== undefined) return notYet;
    }
    // A ticket that cannot be closed must still get its comment.
    let refusal: Refused | undefined;
    const refreshAt = await this.#refresh().catch((error: unknown) => {
      if (!(error instanceof Refused && error.scope === 'conversation')) throw error;
      refusal = error;
      return Infinity;
    });
    const dueAt = Math.min(refreshAt, await this.#followUp(), await this.#removeDuplicates());
    if (refusal) throw refusal;
    await this.delivery.save({ rejected: undefined });
    return dueAt;
  }

  /** Finds out what became of a message whose sending had no clear outcome. */
  async #resolveAttempt(): Promise<void> {
    const { receiver } = this.task;
    const { attempt, told, handle } = this.delivery.value;
    if (!attempt) return;
    if (receiver.find) {
      await checkReceiverStatus(this.task);
      const found = await receiver.find(attempt.marker, attempt.since, told && (handle ?? {}));
      if (found) await this.#recordSent(attempt, { handle: found });
      else if (told) await this.delivery.save({ attempt: undefined });
      return;
    }
    // The service cannot be searched. Assume whichever outcome leads to an open or a close being resent, not lost.
    const hasEnded = Boolean(this.notification.card.ending);
    const known = told ?? (receiver.kind === 'pager' && hasEnded ? attempt.told : undefined);
    if (known && (STATE_CHANGES.includes(attempt.occasion) || attempt.told.isOpen === hasEnded))
      await this.delivery.save({ told: { ...known, isOpen: hasEnded } });
  }

  /** Sends the first message, or returns when to try again. */
  async #open(): Promise<number | undefined> {
    const { receiver, now } = this.task;
    const { attempt, held } = this.delivery.value;
    const { card, quietUntil } = this.notification;
    const mustResend = attempt && !receiver.find;
    const isStale = card.ending && (held ?? (receiver.kind === 'ticket' || receiver.kind === 'pager'));
    if (!mustResend && (isStale || quietUntil > now())) {
      const dueAt = card.ending ? Infinity : quietUntil;
      const age = now() - (attempt?.told.at ?? -Infinity);
      if (age < LATE_ARRIVAL_WINDOW) return Math.min(dueAt, now() + Math.max(30 * SECOND, age));
      await this.delivery.save({ attempt: undefined });
      return dueAt;
    }
    const findableAt = attempt ? attempt.told.at + (receiver.lag ?? 0) : 0;
    const notBefore = Math.max(findableAt, await checkReceiverStatus(this.task));
    if (notBefore > now()) return notBefore;

    if (attempt && receiver.removeDuplicates)
      await this.delivery.save({
        doubt: { since: attempt.since, repeatedAt: now(), checkAt: now() + 30 * SECOND },
      });
    // A webhook's consumer pairs each close with an open, so it gets both even if the incident has ended.
    const notification =
      receiver.kind === 'feed'
        ? { ...this.notification, card: this.notification.openCard }
        : this.notification;
    return this.#sendIfRoom(notification, { reason: 'opened', at: now() });
  }

  async #refresh(): Promise<number> {
    const { receiver, now } = this.task;
    const { told, shown, handle = {} } = this.delivery.value;
    if (!receiver.refresh || !told) return Infinity;
    // A change of severity would page someone, so it is held back during a silence.
    const isMuted = receiver.kind === 'pager' && this.notification.quietUntil > now();
    const card = isMuted ? { ...this.notification.card, severity: told.severity } : this.notification.card;
    // After a relapse, the card stays closed until the reopening message is due.
    if (!told.isOpen && !card.ending && !this.#pendingMessages().some(({ at }) => at <= now()))
      return Infinity;

    const isRepeated =
      !card.ending || told.isOpen || now() - told.at < (receiver.repeatEndFor?.(handle) ?? 0);
    const every = (isRepeated ? receiver.refreshEvery : undefined) ?? Infinity;
    if (shown?.look === cardHash(card) && now() < shown.at + every) return shown.at + every;
    await checkReceiverStatus(this.task);
    // Cleared first, so that a refresh that fails midway is repeated.
    await this.delivery.save({ shown: undefined });
    const next = await receiver.refresh(handle, card, (intent) => this.delivery.save({ handle: intent }));
    await this.delivery.save({ handle: next, shown: { look: cardHash(card), at: now() } });
    if (!receiver.followUp) await noteSuccess(this.task);
    return now() + every;
  }

  #pendingMessages(): PendingMessage[] {
    const { receiver, now } = this.task;
    const { told, attempt } = this.delivery.value;
    // An unconfirmed message is resent even if a silence has begun since.
    const mustResend = attempt && !receiver.find && told?.isOpen === false;
    const notification = mustResend
      ? { ...this.notification, quietUntil: 0, isWanted: true }
      : this.notification;
    return told ? reasonsToNotify(notification, told, receiver, now()) : [];
  }

  async #followUp(): Promise<number> {
    for (;;) {
      const items = this.#pendingMessages();
      const next = items.find(({ at }) => at <= this.task.now());
      if (!next) {
        await this.delivery.save({ attempt: undefined });
        return Math.min(...items.map(({ at }) => at));
      }
      await checkReceiverStatus(this.task);
      const roomAt = await this.#sendIfRoom(this.notification, next);
      if (roomAt) {
        // This is how `cleanup` knows that an end is still owed.
        await this.delivery.save({ held: true });
        return roomAt;
      }
    }
  }

  /** Sends, or returns when the service's quota will have room. */
  #sendIfRoom(notification: Notification, next: PendingMessage): Promise<number | undefined> {
    const { card, isSuperseded = false } = notification;
    const isOutage =
      card.severity === 'critical' && !['noted', 'reminded'].includes(next.reason) && !card.ending;
    return withinQuota(this.task, isOutage || isSuperseded, () => this.#send(notification, next));
  }

  /** Stores the attempt first, so that after a crash or a lost reply the message is looked for, not repeated. */
  async #send(notification: Notification, next: PendingMessage): Promise<void> {
    const { receiver, subject, now } = this.task;
    const { told, handle = {}, attempt: earlier } = this.delivery.value;
    const { card, headline } = notification;
    const { reason, note } = next;
    const content = reason === 'noted' ? (note?.id ?? '') : STATE_CHANGES.includes(reason) ? '' : headline;
    const marker =
      !told && receiver.find
        ? subject.id
        : `${subject.id}-${stableId(told?.count ?? 0, reason, content).slice(0, 8)}`;
    const attempt = {
      marker,
      occasion: reason,
      // A webhook's consumer drops a repeated id, so it may have only the first attempt's content.
      told:
        receiver.kind === 'feed' && earlier?.marker === marker
          ? earlier.told
          : toldAfter(notification, told, next, now()),
      since: earlier?.since ?? now(),
    };
    const message = {
      card,
      reason,
      marker,
      news: notification.news(reason, note, told),
      isUrgent: isUrgent(notification, told, reason),
    };

    await this.delivery.save({ attempt });
    let result: Handle;
    try {
      result = told ? ((await receiver.followUp?.(handle, message)) ?? handle) : await receiver.open(message);
    } catch (error) {
      if (error instanceof NotSent) await this.delivery.save({ attempt: earlier });
      throw error;
    }
    await this.#recordSent(attempt, {
      handle: result,
      ...(!told && { shown: { look: cardHash(card), at: now() } }),
    });
    await noteSuccess(this.task);
  }

  async #recordSent({ marker, occasion: reason, told }: Attempt, changes: Partial<Delivery>): Promise<void> {
    const { subject, dryRun, logger, onOutcome } = this.task;
    const name = destinationOf(this.task);
    const { key, url, caveat, phase } = changes.handle ?? {};
    const extra =
      reason === 'opened'
        ? [key, caveat].filter(Boolean).join('; ')
        : phase === 'gone' && 'its ticket is gone';
    const text = `to ${name}: ${subject.isDigest ? 'digest' : 'incident'} ${reason}${extra ? ` (${extra})` : ''}`;
    if (caveat && reason === 'opened') logger.warn(`receiver ${name}: ${caveat}`);
    const outcome = dryRun ? 'dry-run' : phase === 'gone' ? 'skipped' : 'done';
    // After a change of address, one incident opens a second ticket.
    const once = stableId(marker, name, ...(reason === 'opened' && url ? [url] : []));
    await record(this.task, { action: 'message.send', outcome, reason: text }, once);
    await this.delivery.save({ ...changes, told, attempt: undefined, held: undefined });
    onOutcome?.('sent');
  }

  async #removeDuplicates(): Promise<number> {
    const { receiver, subject, name, now } = this.task;
    const { doubt: check, handle = {} } = this.delivery.value;
    if (!check || check.checkAt > now()) return check?.checkAt ?? Infinity;
    await checkReceiverStatus(this.task);
    const removed = (await receiver.removeDuplicates?.(handle, subject.id, check.since)) ?? 0;
    if (removed > 0) {
      const reason = `in ${name}: ${counted(removed, 'duplicate')} that turned up late`;
      await record(this.task, { action: 'duplicate.remove', outcome: 'done', reason });
    }
    const age = now() - check.repeatedAt;
    const next =
      age < LATE_ARRIVAL_WINDOW ? { ...check, checkAt: now() + Math.max(30 * SECOND, age) } : undefined;
    await this.delivery.save({ doubt: next });
    return next?.checkAt ?? Infinity;
  }
}

function cardHash(card: Card): string {
  return stableId(JSON.stringify({ ...card, incident: undefined }));
}

// Makes one receiver's conversation match a topic, however often it is called and wherever it was interrupted.
import type { Delivery, Occasion } from '../core/model/delivery.ts';
import { stableId } from '../core/model/events.ts';
import { NotSent, Refused, type Card, type Handle } from './receivers/receiver.ts';
import { counted } from '../core/text/plain.ts';
import { HOUR, SECOND } from '../core/text/time.ts';
import { record, type Errand, type Ledger } from './courier.ts';
import { agenda, isUrgent, toldAfter, type Next, type Topic } from './occasions.ts';
import { withinQuota } from './quota.ts';
import { relocate } from './relocate.ts';
import { awaitTurn, noteSuccess } from './status.ts';

/** How long a message that could not be found may still turn up. */
const DOUBT_LASTS = 2 * HOUR;

const TURNS: Occasion[] = ['opened', 'reopened', 'closed'];

type Attempt = NonNullable<Delivery['attempt']>;

export class Conversation {
  constructor(
    private readonly errand: Errand,
    private readonly ledger: Ledger,
    private readonly topic: Topic,
  ) {}

  /** Returns when to look again. */
  async catchUp(): Promise<number> {
    await relocate(this.errand, this.ledger);
    await this.#settleAttempt();
    if (!this.ledger.value.told) {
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
    await this.ledger.save({ rejected: undefined });
    return dueAt;
  }

  /** Finds out what became of a message whose sending had no clear outcome. */
  async #settleAttempt(): Promise<void> {
    const { receiver } = this.errand;
    const { attempt, told, handle } = this.ledger.value;
    if (!attempt) return;
    if (receiver.find) {
      await awaitTurn(this.errand);
      const found = await receiver.find(attempt.marker, attempt.since, told && (handle ?? {}));
      if (found) await this.#arrived(attempt, { handle: found });
      else if (told) await this.ledger.save({ attempt: undefined });
      return;
    }
    // There is no telling. If it would have left the receiver on the wrong side of the end, assume that it did.
    const hasEnded = Boolean(this.topic.card.ending);
    const known = told ?? (receiver.kind === 'pager' && hasEnded ? attempt.told : undefined);
    if (known && (TURNS.includes(attempt.occasion) || attempt.told.isOpen === hasEnded))
      await this.ledger.save({ told: { ...known, isOpen: hasEnded } });
  }

  /** Returns when to look again, if the conversation has not begun. */
  async #open(): Promise<number | undefined> {
    const { receiver, now } = this.errand;
    const { attempt, held } = this.ledger.value;
    const { card, quietUntil } = this.topic;
    const isOwed = attempt && !receiver.find;
    const isStale = card.ending && (held ?? (receiver.kind === 'ticket' || receiver.kind === 'pager'));
    if (!isOwed && (isStale || quietUntil > now())) {
      const dueAt = card.ending ? Infinity : quietUntil;
      const age = now() - (attempt?.told.at ?? -Infinity);
      if (age < DOUBT_LASTS) return Math.min(dueAt, now() + Math.max(30 * SECOND, age));
      await this.ledger.save({ attempt: undefined });
      return dueAt;
    }
    const findableAt = attempt ? attempt.told.at + (receiver.lag ?? 0) : 0;
    const notBefore = Math.max(findableAt, await awaitTurn(this.errand));
    if (notBefore > now()) return notBefore;

    if (attempt && receiver.removeDuplicates)
      await this.ledger.save({
        doubt: { since: attempt.since, repeatedAt: now(), checkAt: now() + 30 * SECOND },
      });
    // A program pairs an end with its beginning, so it gets both.
    const topic = receiver.kind === 'feed' ? { ...this.topic, card: this.topic.openCard } : this.topic;
    return this.#sendIfRoom(topic, { occasion: 'opened', at: now() });
  }

  async #refresh(): Promise<number> {
    const { receiver, now } = this.errand;
    const { told, shown, handle = {} } = this.ledger.value;
    if (!receiver.refresh || !told) return Infinity;
    // To a pager, another severity is news.
    const isMuted = receiver.kind === 'pager' && this.topic.quietUntil > now();
    const card = isMuted ? { ...this.topic.card, severity: told.severity } : this.topic.card;
    // What has ended stays so until the relapse may be told.
    if (!told.isOpen && !card.ending && !this.#agenda().some(({ at }) => at <= now())) return Infinity;

    const isRepeated =
      !card.ending || told.isOpen || now() - told.at < (receiver.repeatEndFor?.(handle) ?? 0);
    const every = (isRepeated ? receiver.refreshEvery : undefined) ?? Infinity;
    if (shown?.look === lookOf(card) && now() < shown.at + every) return shown.at + every;
    await awaitTurn(this.errand);
    // Until it is known to have worked, nobody knows what the service shows.
    await this.ledger.save({ shown: undefined });
    const next = await receiver.refresh(handle, card, (intent) => this.ledger.save({ handle: intent }));
    await this.ledger.save({ handle: next, shown: { look: lookOf(card), at: now() } });
    if (!receiver.followUp) await noteSuccess(this.errand);
    return now() + every;
  }

  #agenda(): Next[] {
    const { receiver, now } = this.errand;
    const { told, attempt } = this.ledger.value;
    // A message that may have arrived was decided on already, and is not undone by a silence.
    const isOwed = attempt && !receiver.find && told?.isOpen === false;
    const topic = isOwed ? { ...this.topic, quietUntil: 0, isWanted: true } : this.topic;
    return told ? agenda(topic, told, receiver, now()) : [];
  }

  async #followUp(): Promise<number> {
    for (;;) {
      const items = this.#agenda();
      const next = items.find(({ at }) => at <= this.errand.now());
      if (!next) {
        await this.ledger.save({ attempt: undefined });
        return Math.min(...items.map(({ at }) => at));
      }
      await awaitTurn(this.errand);
      const roomAt = await this.#sendIfRoom(this.topic, next);
      if (roomAt) {
        // This is how `cleanup` knows that an end is still owed.
        await this.ledger.save({ held: true });
        return roomAt;
      }
    }
  }

  /** Returns when to look again, if the service's quota is spent. */
  #sendIfRoom(topic: Topic, next: Next): Promise<number | undefined> {
    const { card, isSuperseded = false } = topic;
    const isOutage =
      card.severity === 'critical' && !['noted', 'reminded'].includes(next.occasion) && !card.ending;
    return withinQuota(this.errand, isOutage || isSuperseded, () => this.#send(topic, next));
  }

  /** Stores the attempt first, so that after a crash or a lost reply the message is looked for, not repeated. */
  async #send(topic: Topic, next: Next): Promise<void> {
    const { receiver, subject, now } = this.errand;
    const { told, handle = {}, attempt: earlier } = this.ledger.value;
    const { card, headline } = topic;
    const { occasion, note } = next;
    const content = occasion === 'noted' ? (note?.id ?? '') : TURNS.includes(occasion) ? '' : headline;
    const marker =
      !told && receiver.find
        ? subject.id
        : `${subject.id}-${stableId(told?.count ?? 0, occasion, content).slice(0, 8)}`;
    const attempt = {
      marker,
      occasion,
      // A program drops a repeat, and so knows only what the first attempt said.
      told:
        receiver.kind === 'feed' && earlier?.marker === marker
          ? earlier.told
          : toldAfter(topic, told, next, now()),
      since: earlier?.since ?? now(),
    };
    const message = {
      card,
      occasion,
      marker,
      news: topic.news(occasion, note, told),
      isUrgent: isUrgent(topic, told, occasion),
    };

    await this.ledger.save({ attempt });
    let result: Handle;
    try {
      result = told ? ((await receiver.followUp?.(handle, message)) ?? handle) : await receiver.open(message);
    } catch (error) {
      if (error instanceof NotSent) await this.ledger.save({ attempt: earlier });
      throw error;
    }
    await this.#arrived(attempt, {
      handle: result,
      ...(!told && { shown: { look: lookOf(card), at: now() } }),
    });
    await noteSuccess(this.errand);
  }

  async #arrived({ marker, occasion, told }: Attempt, changes: Partial<Delivery>): Promise<void> {
    const { name, subject, dryRun, logger, onOutcome } = this.errand;
    const { key, url, caveat, phase } = changes.handle ?? {};
    const extra =
      occasion === 'opened'
        ? [key, caveat].filter(Boolean).join('; ')
        : phase === 'gone' && 'its ticket is gone';
    const reason = `to ${name}: ${subject.isDigest ? 'digest' : 'incident'} ${occasion}${extra ? ` (${extra})` : ''}`;
    if (caveat && occasion === 'opened') logger.warn(`receiver ${name}: ${caveat}`);
    const outcome = dryRun ? 'dry-run' : phase === 'gone' ? 'skipped' : 'done';
    // After a change of address, one incident opens a second ticket.
    const once = stableId(marker, name, ...(occasion === 'opened' && url ? [url] : []));
    await record(this.errand, { action: 'message.send', outcome, reason }, once);
    await this.ledger.save({ ...changes, told, attempt: undefined, held: undefined });
    onOutcome?.('sent');
  }

  async #removeDuplicates(): Promise<number> {
    const { receiver, subject, name, now } = this.errand;
    const { doubt, handle = {} } = this.ledger.value;
    if (!doubt || doubt.checkAt > now()) return doubt?.checkAt ?? Infinity;
    await awaitTurn(this.errand);
    const removed = (await receiver.removeDuplicates?.(handle, subject.id, doubt.since)) ?? 0;
    if (removed > 0) {
      const reason = `in ${name}: ${counted(removed, 'duplicate')} that turned up late`;
      await record(this.errand, { action: 'duplicate.remove', outcome: 'done', reason });
    }
    const age = now() - doubt.repeatedAt;
    const next = age < DOUBT_LASTS ? { ...doubt, checkAt: now() + Math.max(30 * SECOND, age) } : undefined;
    await this.ledger.save({ doubt: next });
    return next?.checkAt ?? Infinity;
  }
}

function lookOf(card: Card): string {
  return stableId(JSON.stringify({ ...card, incident: undefined }));
}

// The ticket lifecycle that all trackers share. It never undoes a person's changes.
import type { TicketConfig } from '../../../platform/config/receivers.ts';
import type { Card, Handle, Message, Receiver } from '../receiver.ts';

export interface Ticket {
  handle: Handle;
  isOpen: boolean;
  /** A person has changed its title or its description. */
  isEdited: boolean;
  /** The configured priority that it has, if any. */
  priority?: string;
}

export interface Tracker extends Pick<Receiver, 'check' | 'probe' | 'lag'> {
  create(card: Card): Promise<Handle>;
  /** Undefined if it was deleted or moved out of reach. */
  read(handle: Handle): Promise<Ticket | undefined>;
  /** Whether the ticket may have been made at another address than the configured one. */
  isElsewhere(handle: Handle): boolean;
  /** The ticket's handle at the configured address, if the issue with its number there was made for `id`. */
  recognise(handle: Handle, id: string): Promise<Handle | undefined>;
  /** The tickets that were made for an incident or a digest, oldest first. */
  search(id: string, since: number): Promise<Ticket[]>;
  rewrite(handle: Handle, card: Card): Promise<unknown>;
  reprioritise(handle: Handle, from: string, to: string): Promise<unknown>;
  close(handle: Handle, as: 'recovered' | 'dropped' | 'duplicate'): Promise<unknown>;
  reopen(handle: Handle): Promise<unknown>;
  comment(handle: Handle, message: Message): Promise<unknown>;
  hasComment(handle: Handle, marker: string, since: number): Promise<boolean>;
  /** Points from a duplicate to the ticket that is kept. */
  refer(duplicate: Handle, kept: Handle): Promise<unknown>;
}

export function priorityFor({ priority }: TicketConfig, { severity }: Card): string | undefined {
  return priority?.[severity === 'critical' ? 'critical' : 'warning'];
}

/**
 * A handle's `phase` says who closed the ticket. It is `closing` or `ended` from the incident's end on, and a relapse
 * then reopens it. It is `dismissed` if a person closed it sooner, and `gone` if it was deleted.
 */
export function ticketReceiver(tracker: Tracker, config: TicketConfig): Receiver {
  return {
    kind: 'ticket',
    lag: tracker.lag,
    check: () => tracker.check(),
    probe: tracker.probe?.bind(tracker),

    open: async ({ card }) => ({ ...(await tracker.create(card)), severity: card.severity }),

    isElsewhere: (handle) => handle.phase !== 'gone' && tracker.isElsewhere(handle),
    async relocate(handle, id, since) {
      // A migration or a transfer gives a ticket another number.
      const search = async (): Promise<Handle | undefined> => {
        const tickets = await tracker.search(id, since);
        return (tickets.find(({ isOpen }) => isOpen) ?? tickets[0])?.handle;
      };
      const found = (await tracker.recognise(handle, id)) ?? (await search());
      if (found) return { ...handle, ...found };
      return handle.phase === 'dismissed' ? { phase: 'gone' } : undefined;
    },

    async refresh(handle, card, remember) {
      const ticket = handle.phase === 'gone' ? undefined : await tracker.read(handle);
      if (!ticket) return { phase: 'gone' };
      const hasEnded = handle.phase === 'closing' || handle.phase === 'ended';

      if (card.ending) {
        if (handle.phase === 'ended' || handle.phase === 'dismissed') return handle;
        if (!ticket.isOpen) return { ...handle, phase: hasEnded ? 'ended' : 'dismissed' };
        // An incident's ticket goes on showing what was wrong. A digest's must not go on listing databases as failing.
        if (!card.incident && !ticket.isEdited) await tracker.rewrite(handle, card);
        if (config.closeOnRecovery) {
          await remember({ ...handle, phase: 'closing' });
          await tracker.close(handle, card.ending === 'recovered' ? 'recovered' : 'dropped');
        }
        return { ...handle, phase: 'ended' };
      }

      if (!ticket.isOpen && !hasEnded) return { ...handle, phase: 'dismissed' };
      if (!ticket.isOpen) {
        await remember({ ...handle, phase: 'closing' });
        await tracker.reopen(handle);
      }
      if (!ticket.isEdited) await tracker.rewrite(handle, card);
      // Only a change of severity moves the priority, so that one which a person chose stays.
      const [from, to] = [ticket.priority, priorityFor(config, card)];
      if (handle.severity !== card.severity && from && to && from !== to)
        await tracker.reprioritise(handle, from, to);
      return { ...handle, phase: 'open', severity: card.severity };
    },

    async followUp(handle, message) {
      if (handle.phase === 'gone' || !(await tracker.read(handle))) return { phase: 'gone' };
      await tracker.comment(handle, message);
      return handle;
    },

    async find(marker, since, within) {
      if (!within) return (await tracker.search(marker, since))[0]?.handle;
      if (within.phase === 'gone' || !(await tracker.read(within))) return { phase: 'gone' };
      return (await tracker.hasComment(within, marker, since)) ? within : undefined;
    },

    async removeDuplicates(kept, marker, since) {
      const ticket = kept.phase === 'gone' ? undefined : await tracker.read(kept);
      // A person may have closed ours as the duplicate.
      if (!ticket || (!ticket.isOpen && kept.phase !== 'closing' && kept.phase !== 'ended')) return 0;
      const others = (await tracker.search(marker, since)).filter(
        ({ handle, isOpen }) => isOpen && handle.id !== kept.id,
      );
      for (const { handle } of others) {
        await tracker.close(handle, 'duplicate');
        await tracker.refer(handle, kept);
      }
      return others.length;
    },
  };
}

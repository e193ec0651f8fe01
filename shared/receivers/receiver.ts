import type { Incident } from '../contracts/incident.ts';

export type Handle = Record<string, string>;

export interface Message {
  site: string;
  incident: Incident;
  /** Unique to this message, and the same on every attempt to send it. */
  marker: string;
}

/** Somewhere that holds one conversation per incident. */
export interface Receiver {
  /** Fails with a clear error if the configuration cannot work. It sends nothing. */
  check(): Promise<void>;
  /** Asks the service whether it would take a message, where it can be asked, and says what it found. */
  probe?(): Promise<string>;
  open(message: Message): Promise<Handle>;
  /** Brings the first message up to date without notifying anyone, where the service can. */
  refresh?(handle: Handle, message: Message): Promise<void>;
  /** Tells of a new cause or of the end. */
  followUp(handle: Handle, message: Message): Promise<void>;
  /** Looks for a message whose sending had no clear outcome: the first one, or with `within` a follow-up. */
  find?(marker: string, since: string, within?: Handle): Promise<Handle | undefined>;
}

/** The service refused, so nothing was sent. */
export class Refused extends Error {
  constructor(
    message: string,
    /** Milliseconds until another attempt makes sense. */
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

// What the programs in one operator's pods add to the wordings and formats that all PostgreSQL shares.
import type { Cause } from '../model/causes.ts';
import type { LogLine } from './postgres.ts';
import type { Signature } from './signatures/signature.ts';
import type { Topic } from './topics.ts';

/** Where a program's own signatures go among the common ones. */
export type SignaturePlace = 'archiving' | 'setup' | 'network' | 'failedStep' | 'state';

export interface Recovery {
  pattern: RegExp;
  /** The earlier lines that it shows to be over: those of some causes, or all but those that a running server can have. */
  ends: { only: Cause[]; starting?: string } | { allBut: Cause[] };
  /** A later line that shows it to be no recovery. */
  unlessFollowedBy?: RegExp;
}

export interface Entry {
  /** What a program printed, which is in one of the plain formats. */
  output?: string;
  line?: LogLine;
}

/** What one program, such as an instance manager, has of its own. */
export interface ProgramLogs {
  signatures?: Partial<Record<SignaturePlace, Signature[]>>;
  recoveries?: Recovery[];
  /** Its own signs of trouble that it lives on with. */
  signs?: Partial<Record<Topic, RegExp>>;
  /** Its own signs that such trouble is over. */
  ends?: Partial<Record<Topic, RegExp>>;
  /** Its own signs that a long step has advanced. */
  progress?: RegExp;
  /** Takes a JSON line in which this program passes on what another one logged. */
  unwrap?(entry: unknown): Entry | undefined;
  /** The same for a plain message. Returns the other program's line. */
  relayed?(message: string): string | undefined;
}

export interface LogDialect {
  /** The first that matches wins. */
  signatures: Signature[];
  /** Those of the place `state`, whose line an excerpt keeps beside that of any cause. */
  states: Signature[];
  /** Every pattern that can bear on what is recognised. */
  patterns: RegExp[];
  recoveries: Recovery[];
  programs: ProgramLogs[];
}

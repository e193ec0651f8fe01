import type { Cause } from '../../model/causes.ts';

/** What a Job or a first start does to get an instance its data. */
export type Purpose = 'create' | 'import' | 'restore' | 'clone' | 'upgrade';

/** Asks why one thing fails or waits while the container runs on, of a log or of an error message. */
type Task = 'archive' | 'backup' | 'switchover';

export type Step = Purpose | 'run' | Task;

export interface Signature {
  cause: Cause;
  /** Every repetition needs an upper bound, which keeps matching linear. */
  pattern: RegExp;
  /** Rules out lines that the pattern matches. */
  unless?: Pick<RegExp, 'test'>;
  /** Some line must match this too. */
  beside?: RegExp;
  /** Completes a sentence that begins with the instance's name. */
  meaning: string;
  /** A fix more specific than the cause's own. It names no operator's field and is safe in every context. */
  advice?: string;
  /** What the container must have been doing for the line to mean this. By default, setting up or running. */
  during?: Step[];
  /** A server can live through this, so it explains nothing when PostgreSQL died with other words. */
  circumstantial?: true;
  /** The line says only which step failed, so the likeliest explanation is quoted in its place. */
  vague?: true;
}

export const SETTING_UP: Step[] = ['create', 'import', 'restore', 'clone', 'upgrade'];
export const STARTING: Step[] = [...SETTING_UP, 'run'];
export const STEPS: Step[] = [...STARTING, 'archive', 'backup', 'switchover'];

/** Any one of these. Only their sources count, so flags belong on the result. */
export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'));
}

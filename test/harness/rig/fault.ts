// A fault: how to break a database, what pgwhy should say, and what a person following its steps would know.
import type { Database } from './database.ts';

type Act<Result = unknown> = (db: Database) => Result | Promise<Result>;

export interface Fault {
  /** What is done, in a sentence. It becomes a recorded case's `truth`. */
  truth: string;
  /** `loud`: a pod or a Job shows it. `silent`: the serving pods stay Ready. `fine`: pgwhy must say nothing. */
  kind: 'loud' | 'silent' | 'fine';
  /** The acceptable values, and the acceptable causes of the first finding. */
  health: string[];
  cause: string[];
  /** Text that the first finding must hold; `|` separates alternatives. */
  quote?: string;

  /** What exists before the fault, usually `db.create()`. */
  before?: Act;
  inject: Act;
  /** True once the fault shows in Kubernetes or PostgreSQL. It does not ask pgwhy. */
  shows: Act;

  /** By placeholder, without its angle brackets. */
  values?: Act<Record<string, string>>;
  /** Matches the text of each "If …" step whose condition holds. */
  holds?: RegExp;
  /** Matches the text of each "Or …" step to take in place of the one before it. */
  prefers?: RegExp;
  /** What a person does at a step that matches and has no command. The fault is then mended by hand, not proven. */
  byHand?: { step: RegExp; act: Act };
  /** What must be true again, besides a healthy database that serves its rows. */
  isMended?: Act;

  /** Keys of pgwhy's configuration to replace, such as `remediation`. */
  config?: object;
  /** Seconds to let it last before it is recorded, where its grace period is longer than the default. */
  lasts?: number;
  /** Kubernetes refuses what `inject` applies, and `check --live` must say so beforehand. */
  isForeseen?: true;
  /** It disturbs every database in the rig, so nothing runs beside it. */
  isExclusive?: true;
  /** Only the instances' statistics show it. It must be reported within its grace period and one interval. */
  isScraped?: true;
  /** pgwhy is to mend it by itself, and no step is followed. */
  isAutomatic?: true;
  /** pgwhy keeps its default timings, and the time from the first failed exit to the Slack post is measured. */
  isTimed?: true;
}

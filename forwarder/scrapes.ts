// Scrapes one database every interval. The numbers stay here, and its tracker hears only when a verdict changes.
import type { Logger } from '../shared/core/model/logger.ts';
import type { Scrapes } from '../shared/core/model/scrapes.ts';
import type { Database } from '../shared/core/diagnosis/database.ts';
import type { Grace } from '../shared/core/diagnosis/run-rules.ts';
import {
  assess,
  dueAtOf,
  forSnapshot,
  isRaised,
  NO_MEMORY,
  type Memory,
} from '../shared/core/scrapes/assess.ts';
import { survey, type Survey } from '../shared/core/scrapes/survey.ts';
import { targetOf, type ReplyKind, type ScrapeTarget, type Scraping } from '../shared/core/scrapes/target.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { HOUR, SECOND } from '../shared/core/text/time.ts';
import type { Scraper } from '../shared/platform/kube/scraper.ts';

/** Spreads 5,000 databases evenly over a minute, and keeps a small fleet from waiting. */
const STAGGER = 12;
/** A replica connects a moment after its pod is ready. */
const AFTER_CHANGE = 2 * SECOND;
const FAILURES_BEFORE_WARNING = 3;

/** Changes with what may uphold or end a finding from before this forwarder started. */
export function coverageOf({ checked, symptoms }: Pick<Scrapes, 'checked' | 'symptoms'>): string {
  return [...checked, ...symptoms.flatMap(({ check, isUndated }) => (isUndated ? `${check}?` : []))].join();
}

/** What the loops of one forwarder share. */
export class ScrapeSchedule {
  #count = 0;
  #warnedAt = -Infinity;

  constructor(
    readonly scraper: Scraper,
    readonly grace: Grace,
    readonly now: () => number,
    readonly logger: Logger,
    /** A symptom counts at once, and no diagnosis is made before a scrape. */
    readonly isImpatient = false,
  ) {}

  nextOffset(): number {
    return (this.#count++ * STAGGER) % this.scraper.settings.interval;
  }

  /** A missing grant or a network policy affects a whole fleet, which is one piece of news. */
  warnOfFailure(text: string): void {
    if (Date.now() - this.#warnedAt < HOUR) return;
    this.#warnedAt = Date.now();
    this.logger.warn(`${text}; what only PostgreSQL's statistics show stays unknown. See: pgwhy doctor`);
  }
}

/** `coverage`: which checks are known has changed. `doubt`: the primary has stopped answering as one. */
export type ScrapeNews = 'verdict' | 'coverage' | 'doubt';

export class ScrapeLoop {
  #memory = NO_MEMORY;
  #target?: ScrapeTarget;
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;
  /** When the next regular scrape is due, by `performance.now()`. */
  #nextAt?: number;
  #failures = 0;
  /** The primary that answered as one at the last scrape. */
  #serving?: string;
  #isDemoted = false;
  #isStopped = false;

  constructor(
    private readonly schedule: ScrapeSchedule,
    private readonly scraping: Scraping,
    private readonly onChange: (news: ScrapeNews) => void,
  ) {}

  get scrapes(): Scrapes {
    return {
      ...forSnapshot(this.#memory),
      ...(this.schedule.isImpatient && { isSingleLook: true, isAwaited: true }),
    };
  }

  get memory(): Memory {
    return this.#memory;
  }

  /** Call with each new state of the database. It returns a scrape that the diagnosis must wait for, if there is one. */
  aim(database: Database): Promise<void> | undefined {
    const { scraper, logger, isImpatient } = this.schedule;
    const [before, target] = [this.#target, targetOf(database, this.scraping, scraper.thresholds)];
    if (JSON.stringify(before) === JSON.stringify(target)) return undefined;
    this.#target = target;
    if (JSON.stringify(before?.faults ?? []) !== JSON.stringify(target.faults))
      for (const { source, reason } of target.faults)
        logger.warn(`${target.namespace}: ${source} is not used: ${reason}`);
    if (isImpatient) return (this.#running ?? Promise.resolve()).then(() => this.#scrape());

    const now = performance.now();
    this.#nextAt ??= now + this.schedule.nextOffset();
    if (!target.primary) this.#learn({ samples: new Map(), unread: [] }, target);
    else if (this.#memory.symptoms.length > 0) this.#nextAt = Math.min(this.#nextAt, now + AFTER_CHANGE);
    this.#plan();
    return undefined;
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  /** A symptom is scraped again as its grace period ends, so that it need not wait for the next interval. */
  #plan(): void {
    const { grace, now } = this.schedule;
    clearTimeout(this.#timer);
    if (this.#isStopped || this.#running || !this.#target?.primary) return;
    const confirmations = this.#memory.symptoms.map((each) =>
      isRaised(each, grace) ? Infinity : dueAtOf(each, grace) - now(),
    );
    const delay = Math.min((this.#nextAt ?? 0) - performance.now(), ...confirmations);
    this.#timer = setTimeout(() => void this.#scrape(), Math.max(Math.ceil(delay), 0) + 1);
  }

  #scrape(): Promise<void> {
    const { scraper, logger } = this.schedule;
    const [target, now] = [this.#target, performance.now()];
    if (!target) return Promise.resolve();
    clearTimeout(this.#timer);
    // Asked for together, two closed ports cost one time-out.
    const kinds: ReplyKind[] = this.schedule.isImpatient ? ['metrics', 'status'] : [];
    const { interval } = scraper.settings;
    const late = now - (this.#nextAt ?? now);
    if (late >= 0) this.#nextAt = now + interval - (late % interval);
    return (this.#running ??= survey(target, this.scraping, scraper.fetch, {
      trend: this.#memory.trend,
      kinds,
    })
      .then((found) => {
        // What was read across a change of roles fits neither state.
        if (this.#target?.primary?.name === target.primary?.name) this.#learn(found, target);
      })
      .catch((error: unknown) => logger.warn(`${target.namespace}: ${messageOf(error)}`))
      .finally(() => {
        this.#running = undefined;
        this.#plan();
      }));
  }

  #learn(found: Survey, target: ScrapeTarget): void {
    const { grace, now } = this.schedule;
    const before = this.#memory;
    this.#memory = assess(before, target, found, { now: now(), grace });
    const [failure] = found.unread;
    this.#failures = failure ? this.#failures + 1 : 0;
    if (failure && this.#failures >= FAILURES_BEFORE_WARNING)
      this.schedule.warnOfFailure(`${target.namespace}: ${failure.source} cannot be read: ${failure.reason}`);
    if (this.#isStopped) return;
    if (this.#hasStoppedServing(found, target)) this.onChange('doubt');
    if (this.#verdictOf(before) !== this.#verdictOf(this.#memory)) this.onChange('verdict');
    else if (before.checked !== this.#memory.checked) this.onChange('coverage');
  }

  /** Its pod can stay ready and keep its label all the same, and then only its log tells why. */
  #hasStoppedServing({ samples }: Survey, { primary, isStandby }: ScrapeTarget): boolean {
    const [served, sample] = [this.#serving, primary && samples.get(primary.name)];
    const isDemoted = sample?.inRecovery && !isStandby;
    this.#serving = sample && !isDemoted ? primary?.name : undefined;
    const wasDemoted = this.#isDemoted;
    this.#isDemoted = Boolean(isDemoted);
    return isDemoted ? !wasDemoted : !sample && served !== undefined && served === primary?.name;
  }

  #verdictOf({ symptoms }: Memory): string {
    const { grace, isImpatient } = this.schedule;
    return JSON.stringify(
      symptoms.map((each) => [
        each.check,
        each.sign.cause,
        isImpatient || (isRaised(each, grace) && each.sign),
      ]),
    );
  }
}

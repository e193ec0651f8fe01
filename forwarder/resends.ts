// When a database's snapshot is sent again although nothing in it has changed.
import type { Examination } from '../shared/core/examine.ts';
import { settleFor, type IncidentSettings } from '../shared/core/incidents/machine.ts';
import { isFailing } from '../shared/core/model/diagnosis.ts';
import { HOUR, instant } from '../shared/core/text/time.ts';
import { coverageOf, type ScrapeLoop } from './scrapes.ts';

export interface ResendSettings {
  incidents: IncidentSettings;
  /** Whether the last snapshot left an incident open, or about to open. Without it, one may always be. */
  hasIncident?: (uid: string) => boolean;
}

export class Resends {
  #sentAt = Infinity;
  /** An incident opens or resolves only on a snapshot from after its deadline, so one is sent then. */
  #followUps: number[] = [];
  /** What the scrapes covered at the last snapshot, if an incident may wait for more. */
  #coverage?: string;

  constructor(
    private readonly settings: ResendSettings,
    private readonly scrapeLoop?: ScrapeLoop,
  ) {}

  get hasFollowUp(): boolean {
    return this.#followUps.length > 0;
  }

  get nextAt(): number {
    const owesScrape =
      this.#coverage !== undefined &&
      this.scrapeLoop &&
      this.#coverage !== coverageOf(this.scrapeLoop.memory);
    // A follow-up would carry it anyway.
    if (owesScrape && !this.hasFollowUp) return 0;
    return Math.min(...this.#followUps, this.#sentAt + HOUR);
  }

  noteSent({ snapshot, diagnosis }: Examination): void {
    const { incidents } = this.settings;
    const failing = isFailing(diagnosis.health);
    this.#sentAt = instant(snapshot.observedAt);
    const deadline =
      instant(snapshot.witnessed.steadySince) +
      (failing ? settleFor(diagnosis, incidents) : incidents.resolveAfter);
    const mayHaveIncident = failing || (this.settings.hasIncident?.(snapshot.resource.metadata.uid) ?? true);
    // Earlier deadlines are kept: a database may go from Progressing to Healthy while its incident is already
    // resolving.
    this.#followUps = mayHaveIncident
      ? [...new Set([...this.#followUps, deadline])].filter((time) => time > this.#sentAt)
      : [];
    this.#coverage = mayHaveIncident && snapshot.scrapes ? coverageOf(snapshot.scrapes) : undefined;
  }
}

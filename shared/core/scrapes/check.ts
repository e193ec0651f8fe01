import type { Sign, SignOf } from '../model/scrapes.ts';
import type { Sample } from './sample.ts';
import type { ScrapeTarget } from './target.ts';

/** What earlier scrapes showed, as far as a later one compares itself with them. */
export interface Trend {
  at?: number;
  /** The primary's position then. */
  written?: number;
  /** Every replica had replayed all up to that. */
  wasLevel?: boolean;
  /** Bytes of WAL that each replica had yet to replay. */
  behind?: Partial<Record<string, number>>;
  /** For each delayed standby, a position that it has yet to replay, and when that was first seen. */
  awaited?: Partial<Record<string, { position: number; since: number }>>;
  /** The most WAL that a slot held. */
  retained?: number;
  /** A few sizes, minutes apart, oldest first. `held` is the WAL that a slot or the archiver keeps. */
  sizes?: { at: number; data: number; held: number }[];
  usage?: SignOf<'ConnectionsExhausted'>['usage'];
}

export interface Look {
  target: ScrapeTarget;
  now: number;
  primary: Sample;
  /** By instance. */
  samples: Map<string, Sample>;
  trend: Trend;
  /** This check has a finding. It ends at a lower threshold than it began at, so that it does not flap. */
  isRaised: boolean;
}

export interface Failure {
  sign: Sign;
  /** Changes with the culprit. */
  subject: string;
  /** The subjects that a failed read keeps it from telling apart. A finding about one of them stands. */
  candidates?: string[];
  /** Changes by one when the numbers are so different that a reader should hear them anew. */
  level: number;
  /** Where it was read, if not on the primary. */
  pod?: string;
}

export type Verdict = Failure | 'passed' | 'unknown';
export type Check = (look: Look) => Verdict;

/** A percentage as a fraction, less a margin while the finding stands. */
export function fraction(percent: number, margin: number, { isRaised }: Look): number {
  return (percent - (isRaised ? Math.min(margin, percent / 4) : 0)) / 100;
}

export function largest<Item>(items: Item[], sizeOf: (item: Item) => number | undefined): Item | undefined {
  return items.reduce<Item | undefined>(
    (best, item) => (best === undefined || (sizeOf(item) ?? 0) > (sizeOf(best) ?? 0) ? item : best),
    undefined,
  );
}

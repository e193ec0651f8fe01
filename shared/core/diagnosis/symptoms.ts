// How rules read what the scrapes showed.
import type { Evidence } from '../model/diagnosis.ts';
import type { Sessions, Sign, SignOf, Symptom } from '../model/scrapes.ts';
import type { Database } from './database.ts';
import type { RuleResult } from './rule.ts';

export function symptomsOf<Cause extends Sign['cause']>(
  { snapshot }: Database,
  ...causes: Cause[]
): Symptom<SignOf<Cause>>[] {
  return (snapshot.scrapes?.symptoms ?? []).filter((symptom): symptom is Symptom<SignOf<Cause>> =>
    (causes as string[]).includes(symptom.sign.cause),
  );
}

/**
 * What every finding has that rests on a symptom. A single look cannot wait to see whether it lasts, so it reports it at
 * once, or a grace period after `earliest` where a start or a switchover brings it about for a moment.
 */
export function fromSymptom(
  { snapshot }: Database,
  { sign, check, pod, since, seenAt }: Symptom,
  earliest?: number,
): Pick<RuleResult, 'cause' | 'object' | 'check' | 'background' | 'since' | 'seenUntil' | 'grace'> {
  const common = { cause: sign.cause, object: { kind: 'Pod', name: pod }, check, background: true };
  if (!snapshot.scrapes?.isSingleLook) return { ...common, since, seenUntil: seenAt };
  return earliest === undefined || snapshot.scrapes.isAwaited
    ? { ...common, since, grace: 0 }
    : { ...common, since: earliest };
}

/** Begins the source of each piece of evidence that was scraped. */
export const STATISTICS = 'Statistics of Pod/';

export function scraped({ pod }: Symptom, text: string): Evidence {
  return { source: STATISTICS + pod, text };
}

export function describeSessions({ application, user, state }: Sessions): string {
  return `${application ? `application "${application}"` : 'an unnamed application'} (role ${user}, ${state})`;
}

// What a finding says about rebuilding.
import type { Fix } from '../contracts/diagnosis.ts';
import { ANNOTATIONS } from '../contracts/fields.ts';
import { lostCopy } from '../diagnosis/advice.ts';
import type { Charge } from '../diagnosis/suspicion.ts';
import { kubectl } from '../diagnosis/wording.ts';
import { candidatesIn, isMendable, type Candidate, type Situation } from './candidate.ts';
import { failing, GUARDS, objections, runGuards, type Check } from './guards.ts';

export interface Suggestion {
  charge: Charge;
  /** In place of the charge's own. */
  fix: Fix[];
  /** When time alone may change it. */
  times: number[];
}

export function suggestions(situation: Situation): Suggestion[] {
  if (!situation.charges.some(isMendable)) return [];
  return candidatesIn(situation).flatMap((candidate) => {
    const { charge, instance, database } = candidate;
    if (!charge || !isMendable(charge) || instance.isPrimary || !database.serving) return [];
    const checks = runGuards(GUARDS, candidate);
    const isPointless = failing(checks).some(({ name }) => name === 'no-recurrence');
    const general = lostCopy(instance, database).text;
    const fix = charge.fix.filter(({ text }) => !isPointless || text !== general);
    return {
      charge,
      fix: fix.toSpliced(isPointless ? 0 : 1, 0, advice(candidate, checks)),
      times: checks.flatMap(({ until }) => until ?? []),
    };
  });
}

function advice({ instance: { name }, database, cluster, settings }: Candidate, checks: Check[]): Fix {
  if (failing(checks).length > 0)
    return { text: `A rebuild of ${name} is held back: ${objections(checks)}.` };
  const rebuild = `pgwhy -n ${database.namespace} rebuild ${name}`;
  return {
    text: `A rebuild would mend ${name} and is safe now: the operator deletes its volumes and copies it from ${cluster.status.currentPrimary ?? ''}.`,
    // A command may be pasted long after it was written, so it checks again first.
    command:
      settings.mode === 'suggest'
        ? `${rebuild} --dry-run && ${kubectl(database, `annotate pod ${name} ${ANNOTATIONS.unrecoverable}=true`)}`
        : rebuild,
  };
}

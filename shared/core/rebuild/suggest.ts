// What a finding says about rebuilding.
import type { Fix } from '../model/diagnosis.ts';
import { lostCopy } from '../diagnosis/advice.ts';
import type { Suggestion } from '../diagnosis/conclude.ts';
import { kubectl } from '../diagnosis/wording.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import { candidatesIn, isMendable, type RebuildCandidate, type RebuildContext } from './candidate.ts';
import { failing, GUARDS, objections, runGuards, type Check } from './guards.ts';

export function rebuildSuggestions(context: RebuildContext): Suggestion[] {
  if (!context.troubles.some(isMendable)) return [];
  return candidatesIn(context).flatMap((candidate) => {
    const { trouble, instance, database } = candidate;
    if (
      !trouble ||
      trouble.dueAt > database.now ||
      !isMendable(trouble) ||
      instance.isPrimary ||
      !database.serving
    )
      return [];
    const checks = runGuards(GUARDS, candidate);
    const isPointless = failing(checks).some(({ name }) => name === 'no-recurrence');
    const general = lostCopy(instance, database).text;
    const fix = trouble.fix.filter(({ text }) => !isPointless || text !== general);
    return {
      candidate: trouble,
      fix: fix.toSpliced(isPointless ? 0 : 1, 0, advice(candidate, checks)),
      times: checks.flatMap(({ until }) => until ?? []),
    };
  });
}

function advice({ instance: { name }, database, cluster, settings }: RebuildCandidate, checks: Check[]): Fix {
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

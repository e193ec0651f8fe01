// What a finding says about rebuilding.
import type { Fix } from '../model/diagnosis.ts';
import { adviceFor } from '../diagnosis/advice.ts';
import type { Suggestion } from '../diagnosis/conclude.ts';
import { lostCopy } from '../diagnosis/steps/lost-data.ts';
import { onlyIf, step } from '../diagnosis/steps/spec.ts';
import { kubectl } from '../diagnosis/wording.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import { candidatesIn, isMendable, type RebuildCandidate, type RebuildContext } from './candidate.ts';
import { failing, GUARDS, objections, runGuards, type Check } from './guards.ts';
import { isOperatorTooOld } from './operator.ts';
import { holdsOtherDatabase } from './unique-data.ts';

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
    const general = lostCopy(instance, database).map(({ text }) => text);
    return {
      candidate: trouble,
      fix: [...steps(candidate, checks), ...trouble.fix.filter(({ text }) => !general.includes(text))],
      times: checks.flatMap(({ until }) => until ?? []),
    };
  });
}

export const DISCARD = ' --discard-diverged-commits';

/** A rebuild without a running pgwhy: the same guards, but no budget and no audit record. */
export function askOperator(namespace: string, pod: string, flags: string): string {
  return `pgwhy rebuild ${pod} -n ${namespace}${flags} --dry-run && kubectl -n ${namespace} annotate pod ${pod} ${ANNOTATIONS.unrecoverable}=true`;
}

function steps(candidate: RebuildCandidate, checks: Check[]): Fix[] {
  const { instance, database, cluster, settings } = candidate;
  const { name } = instance;
  const failed = failing(checks).map((check) => check.name);
  const heldBack = `A rebuild of ${name} is held back: ${objections(checks)}.`;
  // A command may be pasted long after it was written, so each runs the guards again first.
  const rebuild = `pgwhy rebuild ${name} -n ${database.namespace}`;
  const check = step('read', `${heldBack} This shows every guard.`, `${rebuild} --dry-run`);
  if (failed.includes('no-recurrence')) {
    const elsewhere = adviceFor({ cause: 'ArchiveNotEmpty' }, undefined, database);
    return [check, ...onlyIf("the archive holds another cluster's timeline", elsewhere)];
  }
  // No flag gives such a volume up, so no step may.
  if (holdsOtherDatabase(candidate)) return [check];
  const holdsCommits = failed.includes('no-unique-data');
  const saved = `you have saved the volume of ${name} or can do without the commits that only it holds`;
  if (isOperatorTooOld(candidate)) {
    const own = `cnpg.io/instanceName=${name},cnpg.io/instanceRole!=primary`;
    const condition = holdsCommits ? `${saved}, and no other guard fails but` : 'no guard fails but';
    const text = `If ${condition} the operator's version, delete the volumes and the pod of ${name} yourself. The operator then makes a new replica.`;
    const mayPass = failing(checks).every(
      (each) => each.until !== undefined || ['operator', 'no-unique-data'].includes(each.name),
    );
    return [
      check,
      mayPass
        ? step('destructive', text, kubectl(database, `delete pvc,pod -l ${own}`))
        : step('change', 'Mend what else holds it back, and diagnose again. Until then, delete no volume.'),
    ];
  }

  const effect = `the operator deletes its volumes and copies it from ${cluster.status.currentPrimary ?? ''}`;
  const lead =
    failed.length > 0
      ? `${heldBack} Once that is over, rebuild it: ${effect}.`
      : `A rebuild would mend ${name} and is safe now: ${effect}.`;
  const isSuggesting = settings.mode === 'suggest';
  const commandWith = (flags: string): string =>
    isSuggesting ? askOperator(database.namespace, name, flags) : `${rebuild}${flags} --yes`;
  const how = isSuggesting
    ? ' In suggest mode no pgwhy carries it out, so this runs the guards and then asks the operator itself.'
    : '';
  // A command on a laptop does not know the mode of the pgwhy that runs in the cluster.
  const request = step(
    'destructive',
    'Or, if a pgwhy runs with remediation.mode set to request or auto, have it do so, within its budget and with an audit record.',
    rebuild,
  );
  return [
    step('destructive', lead + how, commandWith('')),
    ...(holdsCommits ? [step('destructive', `Or, once ${saved}, discard them.`, commandWith(DISCARD))] : []),
    ...(isSuggesting && !holdsCommits ? [request] : []),
  ];
}

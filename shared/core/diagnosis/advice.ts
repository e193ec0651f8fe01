// What to do about a cause that was found in a log or an exit status. Advice must be safe in its context.
import { CAUSES, type Cause } from '../model/causes.ts';
import type { Fix } from '../model/diagnosis.ts';
import { OF_ANOTHER_DATABASE } from '../logs/divergence.ts';
import type { Database, Instance, Known } from './database.ts';
import { replaceImage } from './steps/image.ts';
import { lostCopy } from './steps/lost-data.ts';
import { supplyReference } from './steps/references.ts';
import { giveMemory } from './steps/resources.ts';
import { correctParameter, doWithoutHugePages } from './steps/settings.ts';
import { advised, afterEditing, changeSpec, ifEdited, onlyIf, step, type Trouble } from './steps/spec.ts';
import { kubectl } from './wording.ts';

export { afterEditing, afterRefusal } from './steps/spec.ts';

/** The causes whose steps are computed. Any other has the `fix` of its row. */
const STEPS: Partial<Record<Cause, (trouble: Trouble) => Fix[]>> = {
  InvalidConfiguration: correctParameter,
  HugePagesUnavailable: doWithoutHugePages,
  OutOfMemory: giveMemory,
  ImageIncompatible: replaceImage,
  MissingReference: supplyReference,
  RuntimeDenied: ({ advice, instance, database }) => [
    step(
      'change',
      advice ??
        "Lift what the runtime names: a noexec mount, a seccomp, AppArmor or SELinux profile or an old runtime on the node, or the pod's security context.",
    ),
    changeSpec(database, 'Or keep the database on nodes that do run it.', {
      nodeSelector: { '<LABEL>': '<VALUE>' },
    }),
    ...afterEditing(instance, database),
  ],
  JobFailed: (trouble) => [
    step('change', trouble.advice ?? 'Correct what the last attempt failed on.'),
    ...afterEditing(trouble.instance, trouble.database),
  ],
  CrashLoop: (trouble) => [
    step(
      'change',
      trouble.advice ?? 'If it began with a change to the spec, undo that change. Delete no volume.',
    ),
    ...ifEdited(trouble.instance, trouble.database),
  ],
};

/**
 * The steps end with what gets a changed spec to the instance: deleting its pod, or its unfinished Job. For a Job that
 * has failed for good, the caller adds `retryJob`. For a failed upgrade they roll it back, and the caller adds nothing.
 */
export function adviceFor(
  known: Known | undefined,
  instance: Instance | undefined,
  database: Database,
): Fix[] {
  if (!known) return [];
  const { cause, advice, line = '' } = known;
  const computed =
    database.recipes.stepsFor?.(known, instance, database) ??
    STEPS[cause]?.({ cause, advice, line, instance, database });
  if (computed) return computed;

  const { fix } = CAUSES[cause];
  if (!fix) return advised(known);
  if ('edit' in fix) {
    const edit = step('change', advice ?? fix.edit(database.recipes.fields));
    return [edit, ...ifEdited(instance, database)];
  }
  if ('check' in fix) {
    const list = fix.kubectl ? [step('read', 'See what there is.', kubectl(database, fix.kubectl))] : [];
    return [...advised(known), step('change', fix.check), ...list];
  }
  if (fix.recipe === 'growVolume')
    return [database.recipes.growVolume(database, instance, line), advised(known)].flat();
  // Where data is at stake, what to do depends on the other copies, and that must be read first.
  const replace = instance ? lostCopy(instance, database) : [];
  const read = advice ? [step('read', advice)] : [];
  // The primary may be the wrong one of the two, as when it has started afresh on an empty volume.
  if (OF_ANOTHER_DATABASE.test(line) && replace.some(({ command }) => command))
    return [...read, ...onlyIf('the primary holds the database that you want', replace)];
  return [...replace, ...read];
}

/** For an operator that passes a larger size on to the claims by itself. */
export function enlargeInSpec(_database: Database, field: string): Fix {
  return step(
    'change',
    `Enlarge the volume (${field}), and check whether archiving or a replication slot holds WAL back. Never delete WAL files by hand.`,
  );
}

// What to do about a cause that was found in a log or an exit status. Advice must be safe in its context.
import { CAUSES } from '../model/causes.ts';
import type { Fix } from '../model/diagnosis.ts';
import type { Database, Instance, Known } from './database.ts';
import { editDatabase, kubectl } from './wording.ts';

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
  const own = database.recipes.stepsFor?.(known, instance, database);
  if (own) return own;
  const particular = known.advice ? [{ text: known.advice }] : [];
  const { fix } = CAUSES[known.cause];
  if (!fix) return particular;
  if ('edit' in fix) return [...particular, editDatabase(database, fix.edit(database.recipes.fields))];
  if ('check' in fix)
    return [
      ...particular,
      { text: fix.check, ...(fix.kubectl && { command: kubectl(database, fix.kubectl) }) },
    ];
  if (fix.recipe === 'growVolume')
    return [...particular, database.recipes.growVolume(database, instance, known.line)].flat();
  // Where data is at stake, what to do depends on the other copies, and that must be read first.
  return [...(instance ? [lostCopy(instance, database)] : []), ...particular];
}

export function enlargeInSpec(database: Database, field: string): Fix {
  return editDatabase(
    database,
    `Enlarge the volume (${field}), and check whether archiving or a replication slot holds WAL back. Never delete WAL files by hand.`,
  );
}

export function lostCopy(instance: Instance, database: Database): Fix {
  if (database.isStandby && instance.isPrimary) {
    return {
      text: `${database.name} follows another database. If that one is well, bootstrap a new replica cluster from it, and keep these volumes until that has worked.`,
    };
  }
  if (database.serving && !instance.isPrimary) {
    const command = database.recipes.replaceReplica?.(instance, database);
    return {
      text: `${instance.name} needs a fresh copy from the primary. If it was ever the primary, save its volume first: it may hold commits that exist nowhere else.`,
      ...(command && { command }),
    };
  }
  const others = database.instances.filter((other) => other !== instance);
  const ready = others.find((other) => other.ready);
  if (ready)
    return {
      text: `Delete no volume. ${ready.name} is ready and can take over; if it does not, read the operator's log.`,
    };
  return {
    text:
      others.length > 0
        ? 'Delete no volume: no instance is ready, and any of them may hold the last good copy. If none starts, restore from a backup into a new cluster.'
        : 'There is no replica; restore from a backup into a new cluster. Keep this volume until that has worked.',
    command: database.recipes.listBackups?.(database),
  };
}

export function afterEditing(instance: Instance, database: Database): Fix[] {
  return database.recipes.restartInstance(instance, database);
}

export function afterRefusal(instance: Instance, database: Database): Fix[] {
  return database.recipes.resumeCreation?.(instance, database) ?? [];
}

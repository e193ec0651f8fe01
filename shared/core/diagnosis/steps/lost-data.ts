// An instance whose data is beyond repair. What to do depends on the other copies.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Instance } from '../database.ts';
import { onlyIf, step } from './spec.ts';

export function restore(database: Database): Fix[] {
  const steps = database.recipes.restoreBackup?.(database);
  const list = database.recipes.listBackups?.(database);
  if (steps?.length) return steps;
  return [
    step(
      'change',
      `Restore from a backup into a new cluster.${steps ? ' Its objects show none, so pgwhy has no command for that.' : ''}`,
    ),
    ...(list ? [step('read', "See the namespace's backups.", list)] : []),
  ];
}

export function lostCopy(instance: Instance, database: Database): Fix[] {
  if (database.isStandby && instance.isPrimary) {
    const text = `${database.name} follows another database. If that one is well, bootstrap a new replica cluster from it, and keep these volumes until that has worked.`;
    return [step('change', text)];
  }
  if (database.serving && !instance.isPrimary) {
    const text = `${instance.name} needs a fresh copy from the primary. If it was ever the primary, save its volume first: it may hold commits that exist nowhere else.`;
    return [step('destructive', text, database.recipes.replaceReplica?.(instance, database))];
  }
  const others = database.instances.filter((other) => other !== instance);
  const ready = others.find((other) => other.ready);
  if (ready)
    return [
      step(
        'read',
        `Change nothing yet, and delete no volume: ${ready.name} is ready and can take over. If it does not, read the operator's log.`,
      ),
    ];
  if (others.length === 0)
    return [
      step('read', 'There is no replica; restore from a backup. Keep this volume until that has worked.'),
      ...restore(database),
    ];
  return [
    step('read', 'Delete no volume: no instance is ready, and any of them may hold the last good copy.'),
    ...onlyIf('none starts', restore(database)),
  ];
}

// What the steps for most causes are made of: a patch of the spec, and what gets it to the instance.
import type { Fix, Risk } from '../../model/diagnosis.ts';
import type { Database, Instance, Known, SpecChange } from '../database.ts';
import { patchSpec } from '../wording.ts';

export interface Trouble extends Known {
  line: string;
  instance?: Instance;
  database: Database;
}

export function step(risk: Risk, text: string, command?: string): Fix {
  return { text, ...(command && { command }), risk };
}

/** An operator restarts the instances that serve to give them a new spec. */
export function restartRisk({ serving }: Database): Risk {
  return serving ? 'disruptive' : 'change';
}

/** It has no command where the operator has no field for the change. */
export function changeSpec(database: Database, text: string, change: SpecChange): Fix {
  const patch = database.recipes.patchFor?.(change, database);
  return step(
    change.storageClass ? 'change' : restartRisk(database),
    text,
    patch && patchSpec(database, patch),
  );
}

export function afterEditing(instance: Instance | undefined, database: Database): Fix[] {
  return instance ? database.recipes.restartInstance(instance, database) : [];
}

export function afterRefusal(instance: Instance, database: Database): Fix[] {
  return database.recipes.resumeCreation?.(instance, database) ?? [];
}

export function onlyIf(condition: string, steps: Fix[]): Fix[] {
  return steps.map((each) =>
    each.text.startsWith('If ')
      ? each
      : {
          ...each,
          text: `If ${condition}, ${each.text.replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase())}`,
        },
  );
}

/** For after an alternative that patches the spec. */
export function ifEdited(instance: Instance | undefined, database: Database): Fix[] {
  return onlyIf('you changed the spec', afterEditing(instance, database));
}

/** A signature's advice, as a step that pgwhy has no command for. */
export function advised({ advice }: Known): Fix[] {
  return advice ? [step('change', advice)] : [];
}

/** Two fixes as one. A command that both have stands where the second has it. */
export function inTurn(first: Fix[], second: Fix[]): Fix[] {
  return [
    ...first.filter(({ command }) => !command || !second.some((each) => each.command === command)),
    ...second,
  ];
}

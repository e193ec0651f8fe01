// Looks operators up in the registry.
import * as z from 'zod';
import { isBeingDeleted } from '../model/deletion.ts';
import { UserError } from '../model/errors.ts';
import { labelSelector } from '../model/fields.ts';
import { KINDS, typeOf } from '../model/kinds.ts';
import type { Part, Snapshot } from '../model/snapshot.ts';
import type { Database } from '../diagnosis/database.ts';
import { rank } from '../diagnosis/rank/rank.ts';
import type { Candidate } from '../diagnosis/rule.ts';
import { GENERAL_RULES } from '../diagnosis/rules/general.ts';
import { runRules, type Grace } from '../diagnosis/run-rules.ts';
import { plain } from '../text/plain.ts';
import { instant } from '../text/time.ts';
import type { Labelling, Labels, Operator, OperatorConfig } from './operator.ts';
import * as registry from './registry.ts';

export const OPERATORS: Operator[] = Object.values<Operator>(registry).sort((a, b) =>
  a.name < b.name ? -1 : 1,
);

/** By operator's name. */
export type OperatorSettings = Record<string, OperatorConfig>;

export const operatorSettings: z.ZodType<OperatorSettings> = z.strictObject(
  Object.fromEntries(
    OPERATORS.map(({ name, config }) => [
      name,
      z
        .strictObject({
          enabled: z.boolean().default(true),
          operatorLabels: labelSelector.optional(),
          ...config,
        })
        .prefault({}),
    ]),
  ),
);

export function operatorNamed(name: string): Operator {
  const operator = OPERATORS.find((each) => each.name === name);
  if (!operator) throw new UserError(`there is no operator "${plain(name)}"; a newer pgwhy may know it`);
  return operator;
}

export function enabledIn(settings: OperatorSettings): string[] {
  return OPERATORS.map(({ name }) => name).filter((name) => settings[name]?.enabled);
}

export function labellingOf(name: string, settings: OperatorSettings): Labelling {
  return operatorNamed(name).labelling(settings[name] ?? { enabled: false });
}

export function operatorLabelsOf({ operatorPods, operatorDeployments }: Labelling, part: Part): Labels[] {
  return part === 'operatorDeployments' ? (operatorDeployments ?? operatorPods) : operatorPods;
}

/** What its databases have besides pods and claims. */
export function partsOfOperator(name: string): Part[] {
  const { parts, ownParts = {} } = operatorNamed(name);
  return [...parts, ...Object.keys(ownParts)];
}

/** The one model that rules see. */
export function databaseOf<Own extends Snapshot>(snapshot: Own): Database<Own> {
  const operator = operatorNamed(snapshot.operator);
  const { namespace, name } = snapshot.resource.metadata;
  return {
    ...operator.model(snapshot),
    ...operator.conventions,
    snapshot,
    now: instant(snapshot.observedAt),
    namespace,
    name,
    ref: { kind: operator.resource.kind, name },
    resourceType: typeOf(operator.resource),
    kinds: { ...KINDS, ...operator.ownParts },
    deleting: isBeingDeleted(snapshot),
  };
}

/** What the general rules and its operator's own find, ranked. */
export function candidatesOf(database: Database, grace: Grace): Candidate[] {
  const { rules } = operatorNamed(database.snapshot.operator);
  return rank(runRules([...GENERAL_RULES, ...rules], database, grace), database);
}

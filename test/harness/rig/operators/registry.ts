import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../state.ts';
import { cnpg } from './cnpg/operator.ts';
import { zalando } from './zalando/operator.ts';

export const OPERATORS = [cnpg, zalando];

/** Tells from its files which operator a folder holds. */
export function findOperator(folder) {
  const operator =
    folder && OPERATORS.find(({ files }) => files.every((file) => existsSync(join(folder, file))));
  if (operator) return { operator, folder: resolve(folder) };
  const problem = folder ? `there is no operator in ${folder}` : 'the rig has no operator';
  const choices = OPERATORS.map(({ name, files }) => `${files.join(' and ')} (${name})`).join(', or ');
  throw new UsageError(`${problem}. Set RIG_OPERATOR to a folder that holds ${choices}; see docs/rig.md`);
}

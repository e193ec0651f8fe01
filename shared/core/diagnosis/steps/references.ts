// Objects that the database names and that do not exist.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database } from '../database.ts';
import { createCommand, kubectl, patchCommand } from '../wording.ts';
import { changeSpec, step, type Trouble } from './spec.ts';

export const OBJECT_NAME = '([a-z0-9][a-z0-9.-]{0,252})';
export const KEY = String.raw`([\w.][\w.-]{0,252})`;

export type MissingKind = 'Secret' | 'ConfigMap' | 'ServiceAccount' | 'PriorityClass' | 'RuntimeClass';

/** Whatever waits for the object keeps trying, so nothing has to be restarted. */
export function createMissing(kind: MissingKind, name: string, database: Database): Fix[] {
  const filled = (type: string): Fix =>
    step(
      'change',
      `Create ${kind} ${name}, with one --from-literal for each key that is needed.`,
      kubectl(database, `create ${type} ${name} --from-literal='<KEY>=<VALUE>'`),
    );
  switch (kind) {
    case 'Secret':
      return [database.recipes.createSecret?.(name, database) ?? filled('secret generic')];
    case 'ConfigMap':
      return [filled('configmap')];
    case 'ServiceAccount':
      return [
        step('change', `Create ServiceAccount ${name}.`, kubectl(database, `create serviceaccount ${name}`)),
      ];
    case 'PriorityClass':
      return [
        step(
          'change',
          `Create PriorityClass ${name}. Its pods may evict those with a lower value.`,
          `kubectl create priorityclass ${name} --value='<PRIORITY>'`,
        ),
        changeSpec(database, 'Or do without one.', { priorityClass: null }),
      ];
    case 'RuntimeClass': {
      const object = { apiVersion: 'node.k8s.io/v1', kind, metadata: { name }, handler: '<HANDLER>' };
      const text = `Create RuntimeClass ${name}, with a handler that the nodes' runtime has.`;
      return [step('change', text, createCommand(database, object))];
    }
  }
}

export function addKey(database: Database, kind: string, name: string | undefined, key: string): Fix {
  const isSecret = kind.toLowerCase() === 'secret';
  return step(
    'change',
    `Add the key ${key} to ${name ? '' : 'the '}${isSecret ? 'Secret' : 'ConfigMap'}${name ? ` ${name}` : ''}.`,
    patchCommand(database, isSecret ? 'secret' : 'configmap', name ?? "'<NAME>'", {
      [isSecret ? 'stringData' : 'data']: { [key]: '<VALUE>' },
    }),
  );
}

const CREATE_IT = 'Create what is missing, or correct the reference to it.';
const NOT_FOUND = new RegExp(`\\b(?:([Ss]ecret)|[Cc]onfig[Mm]ap)s? "${OBJECT_NAME}" not found`);
const NO_KEY = new RegExp(`missing key ${KEY}, inside secret ${OBJECT_NAME}`);

export function supplyReference(trouble: Trouble): Fix[] {
  const { line, database } = trouble;
  const [, isSecret, name] = NOT_FOUND.exec(line) ?? [];
  if (name) return createMissing(isSecret ? 'Secret' : 'ConfigMap', name, database);
  const [, key, secret] = NO_KEY.exec(line) ?? [];
  return key && secret
    ? [addKey(database, 'Secret', secret, key)]
    : [step('change', trouble.advice ?? CREATE_IT)];
}

/** For an operator's Event that names what it could not find. */
export function supplyNamed(message: string, database: Database): Fix[] {
  const account = new RegExp(`ServiceAccount "${OBJECT_NAME}"`).exec(message)?.[1];
  if (account) return createMissing('ServiceAccount', account, database);
  const secret = new RegExp(`\\bsecret ${OBJECT_NAME}$`).exec(message)?.[1];
  return secret ? createMissing('Secret', secret, database) : [step('change', CREATE_IT)];
}

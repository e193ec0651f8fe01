// Evaluates the examples in examples/gitops as Argo CD, Flux and Crossplane do.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { celEnv, isCelError, parse as parseCel, plan } from '@bufbuild/cel';
import { ROOT } from './cli.ts';
import { parse } from './yaml.ts';

/** Argo CD's interpreter implements Lua 5.1. */
export const LUA = {
  name: 'lua',
  programs: ['lua'],
  packages: ['lua=5.1'],
  isUsable: (path) => /^Lua 5\.1/.test(spawnSync('lua', ['-v'], { env: { PATH: path } }).stderr),
};

const example = (name) => parse(readFileSync(`${ROOT}/examples/gitops/${name}.yaml`, 'utf8'));

function asLua(value) {
  if (Array.isArray(value)) return `{${value.map(asLua).join()}}`;
  if (value === null || value === undefined) return 'nil';
  if (typeof value === 'string') return `[==[${value}]==]`;
  if (typeof value !== 'object') return String(value);
  return `{${Object.entries(value).map(([key, child]) => `[ ${asLua(key)} ]=${asLua(child)}`)}}`;
}

export function argo(path, objects) {
  const script = example('argocd-cm').data['resource.customizations.health.postgresql.cnpg.io_Cluster'];
  const printed = execFileSync('lua', [`${ROOT}/test/harness/support/argo-sandbox.lua`], {
    env: { PATH: path },
    input: `return ${asLua(script)}, ${asLua(objects)}`,
    encoding: 'utf8',
  });
  return printed.match(/.+/g).map((line) => {
    const [status, message] = line.split('\t');
    return { status, message };
  });
}

function compile(expression) {
  const evaluate = plan(celEnv(), parseCel(expression));
  return (variables) => {
    const result = evaluate(variables);
    if (isCelError(result)) throw result;
    if (typeof result !== 'boolean') throw new Error(`not a boolean: ${expression}`);
    return result;
  };
}

const [expressions] = example('flux-kustomization').spec.healthCheckExprs;
const steps = Object.entries({ inProgress: 'InProgress', failed: 'Failed', current: 'Current' })
  .filter(([key]) => expressions[key])
  .map(([key, verdict]) => ({ verdict, holds: compile(expressions[key]) }));

/** The object's top-level fields are the variables, and its whole numbers are integers. */
export function flux(object) {
  const variables = JSON.parse(JSON.stringify(object), (_, value) =>
    Number.isInteger(value) ? BigInt(value) : value,
  );
  return steps.find(({ holds }) => holds(variables))?.verdict ?? 'InProgress';
}

const isReady = compile(example('crossplane-object').spec.readiness.celQuery);

export const crossplane = (object) => isReady({ object: JSON.parse(JSON.stringify(object)) });

// Requests and limits. No patch leaves a request above its limit, which the API server refuses.
import type { Fix } from '../../model/diagnosis.ts';
import type { PodSpec } from '../../model/objects.ts';
import { containersOf, lastExit, specOf } from '../../model/pods.ts';
import type { Database, Instance, SpecChange } from '../database.ts';
import { formatQuantity, parseQuantity } from '../quota/quantity.ts';
import { kubectl } from '../wording.ts';
import { afterEditing, changeSpec, step, type Trouble } from './spec.ts';

type Bound = 'requests' | 'limits';

function specified(database: Database): PodSpec['resources'] {
  const template = database.statefulSet?.spec.template.spec.containers;
  return (
    database.recipes.specified?.(database).resources ??
    template?.find(({ name }) => name === database.container)?.resources
  );
}

function amountOf(database: Database, bound: Bound, resource: string): bigint | undefined {
  return parseQuantity(specified(database)?.[bound]?.[resource]);
}

function killedContainer({ pod, setup }: Instance): { name: string; limit?: bigint } | undefined {
  const killed = pod ?? setup?.attempts.findLast(({ status }) => status.phase === 'Failed');
  const status = killed && containersOf(killed).find((each) => lastExit(each)?.reason === 'OOMKilled');
  const limit = status && specOf(killed, status.name)?.resources?.limits?.memory;
  return status && { name: status.name, limit: parseQuantity(limit) };
}

export function giveMemory({ line, advice, instance, database }: Trouble): Fix[] {
  const killed = instance && killedContainer(instance);
  const then = afterEditing(instance, database);
  if (killed && killed.name !== database.container && killed.name !== instance.setup?.container)
    return [
      step('change', `Raise the memory limit of container ${killed.name} where it is defined.`),
      ...then,
    ];

  const lower = (text: string, parameter: string): Fix =>
    changeSpec(database, text, { parameters: { [parameter]: '<VALUE>' } });
  if (/could not resize shared memory/.test(line))
    return [lower(advice ?? 'Lower work_mem.', 'work_mem'), ...then];
  if (/could not (?:map anonymous|create) shared memory/.test(line))
    return [lower(advice ?? 'Lower shared_buffers.', 'shared_buffers'), ...then];

  const asked = amountOf(database, 'limits', 'memory');
  if (asked && killed?.limit && asked > killed.limit && then.length > 0) return then;
  const limit = asked ?? killed?.limit;
  const doubled = limit && formatQuantity('memory', limit * 2n);
  return [
    doubled
      ? changeSpec(database, `Double the memory limit, to ${doubled}.`, {
          resources: { limits: { memory: doubled } },
        })
      : changeSpec(database, 'Request as much memory as it uses, so that its node keeps that free.', {
          resources: { requests: { memory: '<MEMORY>' } },
        }),
    lower('Or lower shared_buffers; work_mem and max_connections count too.', 'shared_buffers'),
    ...then,
  ];
}

/** `resource` is a quota's or the scheduler's name for it. Only CPU and memory can be asked for in smaller amounts. */
export function askForLess(database: Database, resource: string, lead: string, fits?: bigint): Fix[] {
  const [, bound = 'requests', kind] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(resource) ?? [];
  if (!kind) return [];
  const amount = fits ? formatQuantity(kind, fits) : `<${kind.toUpperCase()}>`;
  const request = amountOf(database, 'requests', kind);
  const lowersRequest = bound === 'requests' || (request !== undefined && (!fits || request > fits));
  const resources = {
    ...(lowersRequest && { requests: { [kind]: amount } }),
    ...(bound === 'limits' && { limits: { [kind]: amount } }),
  };
  const floor = kind === 'memory' ? ' It must stay above shared_buffers.' : '';
  return [changeSpec(database, `${lead} for less ${kind === 'cpu' ? 'CPU' : kind}.${floor}`, { resources })];
}

/** For a quota that admits only pods which name these. */
export function setResources(message: string, database: Database): Fix {
  const resources: NonNullable<SpecChange['resources']> = {};
  const named = message.slice(message.indexOf('must specify'));
  for (const [, prefix, kind = ''] of named.matchAll(
    /(?<=[ ,;])(?:(requests|limits)\.)?(cpu|memory)(?=$|[ ,;])/g,
  )) {
    const bound = prefix === 'limits' ? 'limits' : 'requests';
    const known = amountOf(database, bound, kind) ?? amountOf(database, 'requests', kind);
    resources[bound] = {
      ...resources[bound],
      [kind]: known ? formatQuantity(kind, known) : `<${kind.toUpperCase()}>`,
    };
  }
  return changeSpec(database, 'Set them. A sidecar needs its own, or a LimitRange with defaults.', {
    resources,
  });
}

const OUT_OF_RANGE =
  /(minimum|maximum) (cpu|memory|ephemeral-storage) usage per (?:Container|Pod) is ([\d.]{1,20}[A-Za-z]{0,2})/g;
const RATIO = /(cpu|memory|ephemeral-storage) max limit to request ratio per/g;

export function fitLimitRange(message: string, database: Database): Fix[] {
  const resources: NonNullable<SpecChange['resources']> = {};
  const current = (bound: Bound, kind: string): bigint | undefined =>
    parseQuantity(resources[bound]?.[kind] ?? undefined) ?? amountOf(database, bound, kind);
  const set = (bound: Bound, kind: string, amount: bigint | undefined): void => {
    resources[bound] = { ...resources[bound], [kind]: amount ? formatQuantity(kind, amount) : '<AMOUNT>' };
  };
  for (const [, side, kind = '', text] of message.matchAll(OUT_OF_RANGE)) {
    const edge = parseQuantity(text);
    if (!edge) continue;
    if (side === 'maximum') {
      set('limits', kind, edge);
      if ((current('requests', kind) ?? 0n) > edge) set('requests', kind, edge);
    } else {
      set('requests', kind, edge);
      if ((current('limits', kind) ?? edge) < edge) set('limits', kind, edge);
    }
  }
  // A request that equals its limit meets any ratio.
  for (const [, kind = ''] of message.matchAll(RATIO)) {
    const amount = current('limits', kind) ?? current('requests', kind);
    set('requests', kind, amount);
    set('limits', kind, amount);
  }
  const widen = (lead: string): Fix =>
    step(
      'change',
      `${lead} the LimitRange. <INDEX> counts the entries of its spec.limits from 0.`,
      kubectl(
        database,
        `patch limitrange '<LIMIT_RANGE>' --type=json -p '${JSON.stringify([
          { op: 'replace', path: `/spec/limits/<INDEX>/${edgeOf(message)}`, value: '<AMOUNT>' },
        ])}'`,
      ),
    );
  if (Object.keys(resources).length === 0) return [widen('Widen')];
  const buffers = buffersWithin(parseQuantity(resources.requests?.memory ?? undefined), database);
  const text = `Bring the resources within the LimitRange${buffers ? `, and lower shared_buffers to ${buffers} to fit` : ''}.`;
  const parameters = buffers ? { shared_buffers: buffers } : undefined;
  return [changeSpec(database, text, { resources, parameters }), widen('Or widen')];
}

/** Without a unit, shared_buffers counts pages. */
const BYTES: Partial<Record<string, number>> = {
  '': 8192,
  B: 1,
  kB: 2 ** 10,
  MB: 2 ** 20,
  GB: 2 ** 30,
  TB: 2 ** 40,
};

/** The usual quarter of a memory request, if the present value would not leave room. An operator refuses that. */
function buffersWithin(request: bigint | undefined, database: Database): string | undefined {
  const present = database.recipes.specified?.(database).sharedBuffers ?? '';
  const [, count, unit = ''] = /^(\d{1,12}) ?([kMGT]?B)?$/.exec(present) ?? [];
  const bytes = Number(request ?? 0n) / 1000;
  const isTooLarge = bytes > 0 && Number(count) * (BYTES[unit] ?? 0) >= bytes;
  return isTooLarge ? `${Math.max(1, Math.floor(bytes / 4 / 2 ** 20))}MB` : undefined;
}

/** Where in a LimitRange's entry the first bound that the message names is. */
function edgeOf(message: string): string {
  const [, side, kind] = /\b(min|max)imum ([a-z-]{1,40}) usage per/.exec(message) ?? [];
  const ratio = /\b([a-z-]{1,40}) max limit to request ratio/.exec(message)?.[1];
  return side && kind ? `${side}/${kind}` : `maxLimitRequestRatio/${ratio ?? '<RESOURCE>'}`;
}

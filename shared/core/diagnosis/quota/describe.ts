import type { Evidence, Fix } from '../../model/diagnosis.ts';
import type { Database, Instance } from '../database.ts';
import { askForLess } from '../steps/resources.ts';
import { ifEdited, step } from '../steps/spec.ts';
import { patchCommand, subject } from '../wording.ts';
import { limitsNeeded } from './needed.ts';
import { formatQuantity } from './quantity.ts';
import type { Shortfall } from './shortfall.ts';

/** `resume` gets the operator going again once there is room. */
export function describeShortfalls(
  shortfalls: [Shortfall, ...Shortfall[]],
  instance: Instance,
  database: Database,
  resume: Fix[] = [],
): { what: string; fix: Fix[] } {
  const [{ quota, resource, requested, used, limit }] = shortfalls;
  const left = limit > used ? formatQuantity(resource, limit - used) : 'none';
  const quotas = new Set([
    ...shortfalls.map((each) => each.quota),
    ...database.snapshot.quotas.map(({ metadata }) => metadata.name),
  ]);
  const raises = [...quotas].flatMap((name) => raise(name, shortfalls, instance, database));
  // An alternative belongs to the step before it, so it is offered only in place of a single one.
  const less = raises.length === 1 ? askForLess(database, resource, 'Or ask') : [];
  const replacesJob = instance.awaited.some(({ kind }) => kind === 'PersistentVolumeClaim');
  return {
    what: `${subject(instance, database)} asks for ${inWords(resource, requested)} and quota ${quota} has ${left} left`,
    fix: [
      ...raises,
      ...less,
      ...resume,
      ...(less.length > 0 && !replacesJob ? ifEdited(instance, database) : []),
    ],
  };
}

export function showArithmetic({ quota, resource, requested, used, limit }: Shortfall): Evidence {
  const pair = (amount: bigint): string => `${resource}=${formatQuantity(resource, amount)}`;
  return {
    source: `Arithmetic on ResourceQuota/${quota}`,
    text: `requested: ${pair(requested)}, used: ${pair(used)}, limited: ${pair(limit)}`,
  };
}

function raise(quota: string, shortfalls: Shortfall[], instance: Instance, database: Database): Fix[] {
  const limits = [...limitsNeeded(quota, shortfalls, instance, database)].map(
    ([resource, amount]) => [resource, formatQuantity(resource, amount)] as const,
  );
  if (limits.length === 0) return [];
  const listed = limits.map(([resource, amount]) => `${resource} to at least ${amount}`).join(' and ');
  const forAll = database.wanted > 1 ? `, which is room for all ${database.wanted} instances` : '';
  const patch = { spec: { hard: Object.fromEntries(limits) } };
  return [
    step(
      'change',
      `In quota ${quota}, raise ${listed}${forAll}.`,
      patchCommand(database, 'resourcequota', quota, patch),
    ),
  ];
}

export function inWords(resource: string, amount: bigint): string {
  const quantity = formatQuantity(resource, amount);
  const plural = quantity === '1' ? '' : 's';
  const [, bound, kind = ''] = /^(?:.*\/)?(?:(requests|limits)\.)?(.*)$/.exec(resource) ?? [];
  const prefix = bound === 'limits' ? 'a limit of ' : '';
  if (kind === 'cpu') return `${prefix}${quantity} ${quantity.endsWith('m') ? 'of CPU' : `CPU${plural}`}`;
  const noun = { pods: 'pod', persistentvolumeclaims: 'volume claim', 'jobs.batch': 'Job' }[kind];
  return noun ? `${quantity} more ${noun}${plural}` : `${prefix}${quantity} of ${kind}`;
}

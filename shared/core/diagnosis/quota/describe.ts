import type { Evidence, Fix } from '../../model/diagnosis.ts';
import type { Database, Instance } from '../database.ts';
import { kubectl, subject } from '../wording.ts';
import { formatQuantity } from './quantity.ts';
import type { Shortfall } from './shortfall.ts';

export function describeShortfalls(
  shortfalls: [Shortfall, ...Shortfall[]],
  instance: Instance,
  database: Database,
): { what: string; fix: Fix[] } {
  const [{ quota, resource, requested, used, limit }] = shortfalls;
  const left = limit > used ? formatQuantity(resource, limit - used) : 'none';
  return {
    what: `${subject(instance, database)} asks for ${inWords(resource, requested)} and quota ${quota} has ${left} left`,
    fix: shortfalls.map((shortfall) => raise(shortfall, database)),
  };
}

export function showArithmetic({ quota, resource, requested, used, limit }: Shortfall): Evidence {
  const pair = (amount: bigint): string => `${resource}=${formatQuantity(resource, amount)}`;
  return {
    source: `Arithmetic on ResourceQuota/${quota}`,
    text: `requested: ${pair(requested)}, used: ${pair(used)}, limited: ${pair(limit)}`,
  };
}

function raise({ quota, resource, requested, used }: Shortfall, database: Database): Fix {
  const needed = (instances: number): string =>
    formatQuantity(resource, used + requested * BigInt(instances));
  const toCome = database.wanted - database.instances.filter(({ pod }) => pod).length;
  const forAll = toCome > 1 ? ` All ${database.wanted} instances will need about ${needed(toCome)}.` : '';
  return {
    text: `Raise ${resource} in ${quota} to at least ${needed(1)}, or ask for less.${forAll}`,
    command: kubectl(database, `edit resourcequota ${quota}`),
  };
}

function inWords(resource: string, amount: bigint): string {
  const quantity = formatQuantity(resource, amount);
  const plural = quantity === '1' ? '' : 's';
  const [, bound, kind = ''] = /^(?:.*\/)?(?:(requests|limits)\.)?(.*)$/.exec(resource) ?? [];
  const prefix = bound === 'limits' ? 'a limit of ' : '';
  if (kind === 'cpu') return `${prefix}${quantity} ${quantity.endsWith('m') ? 'of CPU' : `CPU${plural}`}`;
  const noun = { pods: 'pod', persistentvolumeclaims: 'volume claim', 'jobs.batch': 'Job' }[kind];
  return noun ? `${quantity} more ${noun}${plural}` : `${prefix}${quantity} of ${kind}`;
}

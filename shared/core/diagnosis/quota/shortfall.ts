import type { Quota } from '../../model/objects.ts';
import type { MissingObject } from '../database.ts';
import { parseQuantity } from './quantity.ts';
import { appliesTo } from './scopes.ts';
import { usageOf, type Usage } from './usage.ts';

/** One resource of one quota that has too little room. Amounts are in thousandths. */
export interface Shortfall {
  quota: string;
  resource: string;
  requested: bigint;
  used: bigint;
  limit: bigint;
}

/** Admission judges by the quota's status, so a quota that has not been counted yet says nothing. */
export function shortfallsIn({ metadata, status }: Quota, demand: Usage): Shortfall[] {
  return [...demand].flatMap(([resource, requested]) => {
    const limit = parseQuantity(status.hard?.[resource]);
    const used = parseQuantity(status.used?.[resource]);
    if (limit === undefined || used === undefined || requested === 0n || used + requested <= limit) return [];
    return [{ quota: metadata.name, resource, requested, used, limit }];
  });
}

/** Where the quotas lack room for all of these objects together. */
export function shortfallsFor(objects: MissingObject[], quotas: Quota[]): Shortfall[] {
  return quotas.flatMap((quota) => {
    const demand: Usage = new Map();
    for (const [resource, amount] of objects
      .filter((object) => appliesTo(quota, object))
      .flatMap((object) => [...usageOf(object)])) {
      demand.set(resource, (demand.get(resource) ?? 0n) + amount);
    }
    return shortfallsIn(quota, demand);
  });
}

/** Reads `exceeded quota: q, requested: a=1,b=2, used: …, limited: …`. */
export function shortfallsQuoted(message: string): Shortfall[] {
  const match = /exceeded quota: ([a-z0-9][a-z0-9.-]*), requested: (\S+), used: (\S+), limited: (\S+)/.exec(
    message,
  );
  if (!match) return [];
  const [, quota = '', ...lists] = match;
  const [requests, usage, limits] = lists.map(amounts);
  return [...(requests ?? [])].flatMap(([resource, requested]) => {
    const [used, limit] = [usage?.get(resource), limits?.get(resource)];
    return used === undefined || limit === undefined ? [] : [{ quota, resource, requested, used, limit }];
  });
}

function amounts(list: string): Usage {
  return new Map(
    list.split(',').flatMap((pair): [string, bigint][] => {
      const [resource = '', text] = pair.split('=');
      const amount = parseQuantity(text);
      // The name goes into a command.
      return amount === undefined || !/^[\w./-]{1,317}$/.test(resource) ? [] : [[resource, amount]];
    }),
  );
}

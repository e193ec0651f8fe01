import { InvalidArgumentError } from 'commander';
import type * as z from 'zod';
import { duration, namespace } from '../shared/platform/config/values.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { name, time } from '../shared/core/model/fields.ts';
import type { Address } from '../runtime/monitoring.ts';

/** The flags that every command takes. */
export interface CommonOptions {
  config?: string;
  kubeconfig?: string;
  /** The last one given, as in kubectl. */
  context?: string;
  /** Each one given, once. */
  contexts?: string[];
  namespace?: string;
  allNamespaces?: boolean;
  /** Only for a command that is defined with `overFleet`. */
  selector?: string;
}

function parserFor<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    // kubectl takes `-n=db` too.
    const result = schema.safeParse(text.replace(/^=/, ''));
    if (!result.success) throw new InvalidArgumentError(`(${result.error.issues[0]?.message ?? ''})`);
    return result.data;
  };
}

export const parseNamespace = parserFor(namespace);

/** `NAME` or `NAMESPACE/NAME`. */
export function parseName(text: string): string {
  const slash = text.indexOf('/');
  const own = parserFor(name)(text.slice(slash + 1));
  return slash < 0 ? own : `${parseNamespace(text.slice(0, slash))}/${own}`;
}

/** Moves the namespace of a `NAMESPACE/NAME` into the options. */
export function qualified(
  options: CommonOptions,
  argument: string | undefined,
): [CommonOptions, string | undefined] {
  const [space, own] = argument?.split('/') ?? [];
  if (own === undefined) return [options, argument];
  if ((options.namespace ?? space) !== space)
    throw new UserError(`${argument ?? ''} is not in namespace ${options.namespace ?? ''}; leave out -n`);
  return [{ ...options, namespace: space, allNamespaces: undefined }, own];
}

export const parseDuration = parserFor(duration);

export function parseTime(text: string): number {
  return Date.parse(parserFor(time)(text));
}

export function parseSince(text: string): number {
  const ago = duration.safeParse(text);
  if (ago.success) return Date.now() - ago.data;
  if (time.safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('(expected a duration such as 24h, or a time such as 2026-11-02T10:00:00Z)');
}

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?([^[\]]*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new InvalidArgumentError('(expected HOST:PORT, such as 127.0.0.1:8080)');
  return { host: host || undefined, port: Number(port) };
}

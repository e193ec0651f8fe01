import { InvalidArgumentError } from 'commander';
import { UserError } from '../shared/core/model/errors.ts';
import { NAME, NAMESPACE } from '../shared/core/model/names.ts';
import { DURATION, millisecondsOf } from '../shared/core/text/duration.ts';
import { isTime, NOT_A_TIME } from '../shared/core/text/time.ts';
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

function checked(given: string, { pattern, hint }: { pattern: Pick<RegExp, 'test'>; hint: string }): string {
  // kubectl takes `-n=db` too.
  const text = given.replace(/^=/, '');
  if (!pattern.test(text)) throw new InvalidArgumentError(`(${hint})`);
  return text;
}

export function parseNamespace(text: string): string {
  return checked(text, NAMESPACE);
}

/** `NAME` or `NAMESPACE/NAME`. */
export function parseName(text: string): string {
  const slash = text.indexOf('/');
  const own = checked(text.slice(slash + 1), NAME);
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

export function parseDuration(text: string): number {
  return millisecondsOf(checked(text, DURATION));
}

export function parseTime(text: string): number {
  return Date.parse(checked(text, { pattern: { test: isTime }, hint: NOT_A_TIME }));
}

export function parseSince(text: string): number {
  if (DURATION.pattern.test(text)) return Date.now() - millisecondsOf(text);
  if (isTime(text)) return Date.parse(text);
  throw new InvalidArgumentError('(expected a duration such as 24h, or a time such as 2026-11-02T10:00:00Z)');
}

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?([^[\]]*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new InvalidArgumentError('(expected HOST:PORT, such as 127.0.0.1:8080)');
  return { host: host || undefined, port: Number(port) };
}

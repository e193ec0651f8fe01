// Which databases a command is about.
import { closest } from 'fastest-levenshtein';
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { CommonOptions } from '../options.ts';

/** The id of an incident or a digest, as messages show it. */
export const ID = /^(?:[0-9a-f]{16}|storm-[0-9a-f]{10})$/;

const CANDIDATES_LISTED = 10;

export function namespaceOf({ allNamespaces, namespace }: CommonOptions): string | undefined {
  return allNamespaces ? undefined : namespace;
}

export function selector(
  options: CommonOptions,
  name: string | undefined,
): (database: DatabaseRef) => boolean {
  const namespace = namespaceOf(options);
  return (database) =>
    (name ?? database.name) === database.name && (namespace ?? database.namespace) === database.namespace;
}

function listed(databases: Pick<DatabaseRef, 'namespace' | 'name'>[]): string {
  const paths = [...new Set(databases.map(pathOf))].sort();
  const more = paths.length - CANDIDATES_LISTED;
  return `${paths.slice(0, CANDIDATES_LISTED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** Says so if nothing on record has this name or namespace, with the nearest that does. */
export function unknownIn(
  known: DatabaseRef[],
  options: CommonOptions,
  name: string | undefined,
): string | undefined {
  const namespace = namespaceOf(options);
  if (known.some(selector(options, name))) return undefined;
  if (name === undefined) {
    if (!namespace || known.length === 0) return undefined;
    const nearest = closest(namespace, [...new Set(known.map((each) => each.namespace))]);
    return `no database of namespace ${namespace} is on record; the nearest namespace is ${nearest}`;
  }
  const nearest = closest(name, [...new Set(known.map((each) => each.name))]);
  const hint =
    known.length > 0 ? `; did you mean ${listed(known.filter((each) => each.name === nearest))}?` : '';
  return `no database ${namespace ? pathOf({ namespace, name }) : `named ${name}`} is on record${hint}`;
}

/** An empty answer about a misspelt name would read as good news. `-A` takes the name in every namespace. */
export function requireKnown(known: DatabaseRef[], options: CommonOptions, name: string | undefined): void {
  const problem = unknownIn(known, options, name);
  if (problem) throw new UserError(problem);
  if (name === undefined || options.allNamespaces) return;
  const found = known.filter(selector(options, name));
  if (found.some((each) => each.namespace !== found[0]?.namespace))
    throw new UserError(`${name} is ambiguous; name one of ${listed(found)}, or pass -A for all`);
}

// The databases and their Namespaces, for commands that need no diagnosis.
import { closest } from 'fastest-levenshtein';
import { readOnce } from '../forwarder/read.ts';
import { pathOf } from '../shared/core/model/names.ts';
import { UserError } from '../shared/core/model/errors.ts';
import type { DatabaseObjects } from '../shared/core/model/snapshot.ts';
import { refOf } from '../shared/core/snapshot/assemble.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import type { Scope } from '../shared/platform/kube/sources.ts';

const MAX_NAMED = 10;

/** Tolerates a 403 for one operator if another's databases were found. An empty result must not hide a failed list. */
export async function listDatabases(
  client: KubeClient,
  config: Config,
  scope: Scope,
): Promise<DatabaseObjects[]> {
  const { catalog, failures } = await readOnce(client, config.operators, scope, {
    wants: ({ slot }) => slot === 'resource' || slot === 'namespaces',
  });
  const found = catalog.databases().flatMap(([key]) => catalog.objectsOf(key)?.objects ?? []);
  for (const { source, error } of failures)
    if (source.slot === 'resource' && !hasStatus(error, 404) && !(found.length > 0 && hasStatus(error, 403)))
      throw error;
  return found.sort((a, b) => (pathOf(refOf(a)) < pathOf(refOf(b)) ? -1 : 1));
}

export function where({ namespace }: Scope): string {
  return namespace ? `in namespace ${namespace}` : 'in any namespace';
}

function named(paths: string[]): string {
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
  return paths.slice(0, MAX_NAMED).join(', ') + more;
}

/** The error for a name that nothing has, with the databases that may have been meant. */
export async function noSuchDatabase(
  client: KubeClient,
  config: Config,
  { namespace, name }: Scope & { name: string },
): Promise<UserError> {
  const pathsIn = async (scope: Scope): Promise<string[]> =>
    (await listDatabases(client, config, scope).catch(() => [])).map((each) => pathOf(refOf(each)));
  const [elsewhere, beside] = await Promise.all([pathsIn({ name }), pathsIn({ namespace })]);
  const nearest = beside.length > MAX_NAMED ? [closest(`${namespace ?? ''}/${name}`, beside)] : beside;
  const candidates = [...new Set([...elsewhere, ...nearest])];
  const hint = candidates.length > 0 ? `; did you mean ${named(candidates)}?` : '';
  return new UserError(`no database named ${name} ${where({ namespace })}${hint}`);
}

/** Exactly one database, or an error that names the candidates. */
export async function findDatabase(
  client: KubeClient,
  config: Config,
  scope: Scope & { name: string },
  operator: string | undefined,
): Promise<DatabaseObjects> {
  const all = await listDatabases(client, config, scope);
  const found = all.filter((each) => each.operator === (operator ?? each.operator));
  const [first] = found;
  const operators = [...new Set(all.map((each) => each.operator))].sort().join(' or ');
  if (!first && all.length > 0)
    throw new UserError(`${scope.name} belongs to the operator ${operators}, not ${operator ?? ''}`);
  if (!first) throw await noSuchDatabase(client, config, scope);
  if (found.length === 1) return first;
  const paths = [...new Set(found.map((each) => pathOf(refOf(each))))];
  throw new UserError(
    paths.length > 1
      ? `several databases are named ${scope.name}; pass one of ${named(paths)}`
      : `several databases are named ${named(paths)}; pass --operator ${operators}`,
  );
}

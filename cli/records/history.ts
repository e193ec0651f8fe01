import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { instant } from '../../shared/core/text/time.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { ID, namespaceOf, unknownIn } from './select.ts';
import { readSites, type RecordOptions } from './source.ts';

/** Oldest first. */
export async function readHistory(
  options: RecordOptions,
  config: Config | undefined,
  name: string | undefined,
): Promise<AuditRecord[]> {
  const query = {
    namespace: namespaceOf(options),
    ...(name && ID.test(name) ? { id: name } : { name }),
    since: options.since,
  };
  const records = await readSites(options, config, ({ audit }, site) => audit.query({ ...query, site }));
  return records.flat().sort((a, b) => instant(a.time) - instant(b.time));
}

/** For an empty history: says so if the name or the namespace is not on record, with the nearest that is. */
export async function misspelling(
  options: RecordOptions,
  config: Config | undefined,
  name: string | undefined,
): Promise<string | undefined> {
  if (name ? ID.test(name) : !namespaceOf(options)) return undefined;
  const known = await readSites(options, config, ({ audit }, site) =>
    audit.summaries.list(site, 'databases'),
  );
  const databases = known.flat().map(({ database }) => database);
  return databases.length > 0 ? unknownIn(databases, options, name) : undefined;
}

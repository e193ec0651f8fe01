import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { instant } from '../../shared/core/text/time.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { ID, namespaceOf } from './select.ts';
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

import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { openForReading } from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import type { AuditQuery } from '../../shared/platform/store/store.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import type { CommonOptions } from '../options.ts';
import { recordAsText } from '../output/audit.ts';
import { painterFor } from '../output/colour.ts';
import { awsSites, isOnAws, locate } from '../site.ts';

interface HistoryOptions extends CommonOptions {
  since?: number;
  stateDir?: string;
  output: 'text' | 'json';
}

/** The id of an incident or a digest, as messages show it. */
const ID = /^(?:[0-9a-f]{16}|storm-[0-9a-f]{10})$/;

export async function historyCommand(options: HistoryOptions, name: string | undefined): Promise<number> {
  const config = await loadConfig(options.config);
  const query = {
    namespace: options.allNamespaces ? undefined : options.namespace,
    ...(name && ID.test(name) ? { id: name } : { name }),
    since: options.since,
  };
  const records = isOnAws(config, options)
    ? await fromAws(config, query)
    : await fromFile(options.stateDir ?? (await defaultStateDir(config, options)), query);
  const withSite = new Set(records.map(({ site }) => site)).size > 1;

  if (options.output === 'json') console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', records }, null, 2));
  else if (records.length === 0) console.error('pgwhy: no records match');
  else
    console.log(
      records.map((record) => recordAsText(record, painterFor(process.stdout), withSite)).join('\n'),
    );
  return 0;
}

async function fromFile(stateDir: string, query: AuditQuery): Promise<AuditRecord[]> {
  const file = openForReading(stateDir);
  const records = await sqliteStore(file.sqlite).audit.query(query);
  file.close();
  return records;
}

async function fromAws(config: Config, query: AuditQuery): Promise<AuditRecord[]> {
  const { audit } = (await import('../../runtime/aws.ts')).deploymentOf(config).store;
  const records = await Promise.all(awsSites(config).map((site) => audit.query({ ...query, site })));
  return records.flat().sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

async function defaultStateDir(config: Config, options: CommonOptions): Promise<string> {
  const { loadConnection } = await import('../../shared/platform/kube/kubeconfig.ts');
  try {
    return locate(config, undefined, () => loadConnection(options)).stateDir;
  } catch (error) {
    throw new UserError(`cannot tell which site's history to show (${messageOf(error)}); pass --state-dir`);
  }
}

import { loadConfig } from '../../shared/config/load.ts';
import type { Config } from '../../shared/config/schema.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { openForReading } from '../../shared/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/store/sqlite.ts';
import { messageOf } from '../../shared/text/plain.ts';
import type { CommonOptions } from '../options.ts';
import { recordAsText } from '../output/audit.ts';
import { painterFor } from '../output/colour.ts';
import { locate } from '../site.ts';

interface HistoryOptions extends CommonOptions {
  since?: number;
  stateDir?: string;
  output: 'text' | 'json';
}

export async function historyCommand(options: HistoryOptions, name: string | undefined): Promise<number> {
  const config = await loadConfig(options.config);
  const file = openForReading(options.stateDir ?? (await defaultStateDir(config, options)));
  const namespace = options.allNamespaces ? undefined : options.namespace;
  const records = await sqliteStore(file.sqlite).audit.query({ namespace, name, since: options.since });
  file.close();

  if (options.output === 'json') console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', records }, null, 2));
  else if (records.length === 0) console.error('pgwhy: no records match');
  else console.log(records.map((record) => recordAsText(record, painterFor(process.stdout))).join('\n'));
  return 0;
}

async function defaultStateDir(config: Config, options: CommonOptions): Promise<string> {
  const { loadConnection } = await import('../../shared/kube/kubeconfig.ts');
  try {
    return locate(config, undefined, () => loadConnection(options)).stateDir;
  } catch (error) {
    throw new UserError(`cannot tell which site's history to show (${messageOf(error)}); pass --state-dir`);
  }
}

// Where `history`, `incidents` and `report` read from: a state file, or the table on AWS.
import { UserError } from '../../shared/core/model/errors.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { siteIn } from '../../shared/platform/store/meta.ts';
import { isStateFailure, openForReading, unusableState } from '../../shared/platform/store/sqlite-file.ts';
import { sqliteRecords } from '../../shared/platform/store/sqlite-reader.ts';
import type { Records } from '../../shared/platform/store/store.ts';
import type { CommonOptions } from '../options.ts';
import { awsSites, isOnAws } from '../aws-sites.ts';

export interface RecordOptions extends CommonOptions {
  since?: number;
  stateDir?: string;
}

/** Its schema takes longer to load than a report takes to write, so it is loaded only for a file. */
export async function configIfAny({ config }: CommonOptions): Promise<Config | undefined> {
  if (config === undefined) return undefined;
  return (await import('../../shared/platform/config/load.ts')).loadConfig(config);
}

/** Calls `read` for each site. */
export async function readSites<Result>(
  options: RecordOptions,
  config: Config | undefined,
  read: (store: Records, site: string) => Promise<Result>,
): Promise<Result[]> {
  if (config && isOnAws(config, options)) {
    const { store } = (await import('../../runtime/aws.ts')).deploymentOf(config);
    return Promise.all(awsSites(config).map((site) => read(store, site)));
  }
  const stateDir = options.stateDir ?? (await defaultStateDir(config, options));
  const file = openForReading(stateDir);
  try {
    const site = siteIn(file.sqlite);
    return site === undefined ? [] : [await read(sqliteRecords(file.sqlite), site)];
  } catch (error) {
    throw isStateFailure(error) || error instanceof SyntaxError ? unusableState(stateDir, error) : error;
  } finally {
    file.close();
  }
}

async function defaultStateDir(config: Config | undefined, options: CommonOptions): Promise<string> {
  const { locate } = await import('../site.ts');
  const { loadConnection } = await import('../../shared/platform/kube/kubeconfig.ts');
  try {
    return locate(config ?? {}, undefined, () => loadConnection(options)).stateDir;
  } catch (error) {
    throw new UserError(`cannot tell which site's history to show (${messageOf(error)}); pass --state-dir`);
  }
}

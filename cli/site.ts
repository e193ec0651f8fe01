// Which site a command is about, and where its state is.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../shared/platform/config/schema.ts';
import { stableId } from '../shared/core/model/events.ts';
import type { Connection } from '../shared/platform/kube/connection.ts';
import type { Site } from '../runtime/state.ts';

/** `connection` is called only if the configuration does not name the site. */
export function locate(
  config: Pick<Config, 'site'>,
  stateDir: string | undefined,
  connection: () => Connection,
): Site {
  const home = join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'pgwhy');
  if (config.site) return { site: config.site, stateDir: stateDir ?? join(home, config.site) };
  const { context, server } = connection();
  // A context's name can be an ARN, and many clusters share one such as `default`.
  return {
    site: context,
    stateDir: stateDir ?? join(home, `${encodeURIComponent(context)}-${stableId(server).slice(0, 8)}`),
  };
}

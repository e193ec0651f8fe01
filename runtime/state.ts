// Starts `run`: checks access, and opens the state that the last run left.
import type { KubeClient } from '../shared/platform/kube/client.ts';
import type { Scope } from '../shared/platform/kube/sources.ts';
import { lastNamespaces } from '../shared/platform/store/meta.ts';
import {
  openForWriting,
  openInMemory,
  StateInUse,
  type StateFile,
} from '../shared/platform/store/sqlite-file.ts';
import { removeAnnotations } from './annotations.ts';
import { connect, type ConnectOptions } from './connect.ts';

export interface Site {
  site: string;
  stateDir: string;
}

interface Start {
  scopes: Scope[];
  file: StateFile;
  /** Removes the rebuild annotations and throws. Without its state, pgwhy cannot supervise a rebuild. */
  giveUp: (error: unknown) => Promise<never>;
}

export async function startUp(
  client: KubeClient,
  { site, stateDir }: Site,
  options: ConnectOptions,
  dryRun: boolean,
): Promise<Start> {
  const remediates = options.writers.includes('remediate');
  async function giveUpIn(scopes: Scope[], error: unknown): Promise<never> {
    if (remediates && !(error instanceof StateInUse))
      for (const scope of scopes) await removeAnnotations(client, scope, { dryRun, remediates });
    throw error;
  }

  let previous: string[] | undefined;
  try {
    previous = dryRun ? undefined : lastNamespaces(stateDir);
  } catch (error) {
    return giveUpIn(remediates ? await connect(client, options).catch(() => []) : [], error);
  }
  const scopes = await connect(client, { ...options, previous });
  const giveUp = (error: unknown): Promise<never> => giveUpIn(scopes, error);
  try {
    return { scopes, file: dryRun ? openInMemory() : openForWriting(stateDir, site), giveUp };
  } catch (error) {
    return giveUp(error);
  }
}

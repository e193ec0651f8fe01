import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// The package's index loads far more than kubeconfig handling.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { UserError } from '../../core/model/errors.ts';
import type { Connection } from './connection.ts';
import { credentialsFor } from './credentials.ts';
import {
  ANONYMOUS,
  findCluster,
  findContext,
  findUser,
  isEmpty,
  readKubeconfig,
  type Cluster,
  type Kubeconfig,
} from './kubeconfig-file.ts';

export interface KubeFlags {
  kubeconfig?: string;
  context?: string;
}

/** Finds the kubeconfig as kubectl does, but never falls back to an unauthenticated local port. */
export function loadConnection(flags: KubeFlags): Connection {
  const paths = flags.kubeconfig ? [flags.kubeconfig] : defaultFiles();
  const files = paths.map(readKubeconfig);
  const source = `kubeconfig ${paths.join(delimiter)}`;
  if (!files.every(isEmpty)) return connect(files, source, flags.context);
  if (process.env.KUBERNETES_SERVICE_HOST && !flags.kubeconfig)
    return connect([inCluster()], 'the in-cluster configuration', flags.context);
  throw new UserError(
    paths.length > 0
      ? `${source} is empty or not a kubeconfig`
      : 'no kubeconfig found; pass --kubeconfig or set KUBECONFIG',
  );
}

function connect(files: Kubeconfig[], source: string, chosen: string | undefined): Connection {
  const name = chosen || files.map((file) => file['current-context']).find(Boolean);
  if (!name) throw new UserError(`${source} has no current context; pass --context`);
  const context = findContext(files, name);
  if (!context) throw new UserError(`${source} has no context "${name}"`);
  if (!context.cluster) throw new UserError(`${source}: context "${name}" names no cluster`);
  const cluster = findCluster(files, context.cluster);
  if (!cluster) throw new UserError(`${source} has no cluster "${context.cluster}"`);
  const user = findUser(files, context.user ?? '');

  const server = urlOf(cluster, user !== undefined);
  if (!/^https?:/.test(server) || !URL.canParse(server))
    throw new UserError(`${source}: the server of "${context.cluster}" is not a URL`);
  // Behind `kubectl proxy` no user is needed.
  if (context.user && !user && server.startsWith('https:'))
    throw new UserError(`${source} has no user "${context.user}"`);
  return {
    ...credentialsFor(server, cluster, user ?? ANONYMOUS),
    server: server.replace(/\/+$/, ''),
    context: name,
    namespace: context.namespace?.trim() || 'default',
    isInCluster: isOwnCluster(server),
  };
}

/** A pod may hold the kubeconfig of another cluster, whose pod IPs would reach strangers here. */
function isOwnCluster(server: string): boolean {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const url = new URL(server);
  const isByAddress = url.hostname.replace(/^\[|\]$/g, '') === host && (url.port || '443') === port;
  return (
    Boolean(host) &&
    (isByAddress || /^kubernetes\.default(?:\.svc(?:\.cluster\.local)?)?$/.test(url.hostname))
  );
}

/** A bare HOST:PORT is plain HTTP, as for kubectl, unless there are credentials or settings for TLS. */
function urlOf(cluster: Cluster, hasUser: boolean): string {
  const { server = '' } = cluster;
  if (server.includes('://')) return server.replace(/^\w+/, (scheme) => scheme.toLowerCase());
  const ca = cluster['certificate-authority'] ?? cluster['certificate-authority-data'];
  return `${hasUser || ca || cluster['insecure-skip-tls-verify'] ? 'https' : 'http'}://${server}`;
}

function defaultFiles(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const found = (listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]).filter((file) =>
    existsSync(file),
  );
  if (listed.length > 0 && found.length === 0) {
    throw new UserError(`cannot read kubeconfig ${listed.join(delimiter)} (from KUBECONFIG): no such file`);
  }
  return found;
}

/** The pod's ServiceAccount, as a kubeconfig. */
function inCluster(): Kubeconfig {
  const config = new KubeConfig();
  config.loadFromCluster();
  const { server, caFile } = config.getCurrentCluster() ?? {};
  const provider = config.getCurrentUser()?.authProvider as { config: { tokenFile: string } };
  const name = 'in-cluster';
  return {
    path: name,
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace: config.contexts[0]?.namespace } }],
    clusters: [{ name, cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name, user: { tokenFile: provider.config.tokenFile } }],
  };
}

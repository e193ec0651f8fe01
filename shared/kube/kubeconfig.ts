import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import type { Agent, RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
// The package's index loads far more than kubeconfig handling.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { unreadable } from '../config/files.ts';
import { UserError } from '../contracts/errors.ts';
import { withExtraCas } from '../net/agents.ts';
import { proxyFor } from '../net/proxy.ts';
import { messageOf } from '../text/plain.ts';
import type { Connection } from './connection.ts';

export interface KubeFlags {
  kubeconfig?: string;
  context?: string;
}

/** Finds the kubeconfig as kubectl does, but never falls back to an unauthenticated local port. */
export function loadConnection(flags: KubeFlags): Connection {
  const files = flags.kubeconfig ? [flags.kubeconfig] : defaultFiles();
  const config = files.length > 0 ? merge(files.map(loadFile)) : inCluster();
  const source = files.length > 0 ? `kubeconfig ${files.join(delimiter)}` : 'the in-cluster configuration';

  const name = flags.context ?? config.currentContext;
  if (!name) throw new UserError(`${source} has no current context; pass --context`);
  const context = config.contexts.find((candidate) => candidate.name === name);
  if (!context) throw new UserError(`${source} has no context "${name}"`);
  const cluster = config.clusters.find((candidate) => candidate.name === context.cluster);
  if (!cluster) throw new UserError(`${source} has no cluster "${context.cluster}"`);
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (!/^https?:/.test(server) || !URL.canParse(server))
    throw new UserError(`${source}: the server of "${cluster.name}" is not a URL`);
  const user = config.users.find((candidate) => candidate.name === context.user);
  if (context.user && !user) throw new UserError(`${source} has no user "${context.user}"`);

  // client-node ignores the CA when there is no user, and refuses the plain HTTP of `kubectl proxy`.
  config.loadFromClusterAndUser(
    {
      ...cluster,
      server,
      proxyUrl: cluster.proxyUrl ?? proxyFor(server),
      skipTLSVerify: cluster.skipTLSVerify || server.startsWith('http:'),
    },
    user ?? { name: 'anonymous' },
  );
  if (process.stderr.isTTY) showPluginPrompts(config);
  return {
    authenticate: () => authenticate(config),
    server: server.replace(/\/+$/, ''),
    context: files.length > 0 ? name : 'in-cluster',
    namespace: context.namespace?.trim() || 'default',
  };
}

async function authenticate(config: KubeConfig): Promise<RequestOptions> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  // client-node builds the agent, proxy and all, but not to keep its connections.
  const agent = Object.assign(options.agent as Agent, { keepAlive: true });
  if (Buffer.isBuffer(options.ca)) options.ca = agent.options.ca = withExtraCas(options.ca);
  return options;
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

function loadFile(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
  } catch (error) {
    if (error instanceof Error && 'code' in error) throw unreadable(`kubeconfig ${file}`, error);
    if (error instanceof TypeError) throw new UserError(`kubeconfig ${file} is empty or not a kubeconfig`);
    // A YAML error goes on to quote the file, credentials included.
    const [problem] = (error as Error).message.split('\n');
    throw new UserError(`kubeconfig ${file} is not valid: ${messageOf(problem)}`);
  }
  return config;
}

/** The first file to define a name wins, because look-ups take the first match. */
function merge(configs: KubeConfig[]): KubeConfig {
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  return merged;
}

function inCluster(): KubeConfig {
  if (!process.env.KUBERNETES_SERVICE_HOST)
    throw new UserError('no kubeconfig found; pass --kubeconfig or set KUBECONFIG');
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

/** client-node swallows what a credential plugin prints, which may be the code to log in with. */
function showPluginPrompts(config: KubeConfig): void {
  const { authenticators } = config as unknown as { authenticators: { execFn?: unknown }[] };
  for (const authenticator of authenticators.filter(({ execFn }) => execFn === spawn)) {
    authenticator.execFn = (command: string, args: string[] | undefined, options: object) => {
      const plugin = spawn(command, args ?? [], { ...options, stdio: ['inherit', 'pipe', 'pipe'] });
      plugin.stderr.pipe(process.stderr, { end: false });
      return plugin;
    };
  }
}

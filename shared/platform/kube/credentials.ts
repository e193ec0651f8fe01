// Turns a kubeconfig's user into the options of a request. client-node supplies TLS, proxies and `auth-provider`.
import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
// The package's index loads far more than kubeconfig handling.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { decodeOrThrow, unreadable } from '../config/files.ts';
import { UserError } from '../../core/model/errors.ts';
import { withExtraCas } from '../net/agents.ts';
import { proxyFor } from '../net/proxy.ts';
import type { Connection } from './connection.ts';
import { runPlugin, type Credential } from './exec-plugin.ts';
import type { Cluster, User } from './kubeconfig-file.ts';

export function credentialsFor(
  server: string,
  cluster: Cluster,
  user: User,
): Pick<Connection, 'authenticate' | 'forget'> {
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server,
      caFile: cluster['certificate-authority'],
      caData: cluster['certificate-authority-data'],
      tlsServerName: cluster['tls-server-name'],
      proxyUrl: cluster['proxy-url'] ?? proxyFor(server),
      // Without this, client-node refuses the plain HTTP of `kubectl proxy`.
      skipTLSVerify: cluster['insecure-skip-tls-verify'] || server.startsWith('http:'),
    },
    {
      name: 'user',
      certFile: user['client-certificate'],
      certData: user['client-certificate-data'],
      keyFile: user['client-key'],
      keyData: user['client-key-data'],
      username: user.username,
      password: user.password ?? '',
      authProvider: user['auth-provider'],
    },
  );
  const impersonation = impersonationOf(user);
  // kubectl runs no plugin for a user who has other credentials.
  const exec = hasOwnCredentials(user) ? undefined : user.exec;
  let { token } = user;
  let issued: Credential | undefined;

  return {
    forget: () => (issued = undefined),
    async authenticate() {
      if (user.tokenFile) token = await readToken(user.tokenFile, token);
      if (exec && (!issued || Date.parse(issued.expirationTimestamp ?? '') <= Date.now()))
        issued = await runPlugin(exec, cluster);

      const bearer = token ?? issued?.token;
      const options: RequestOptions = {
        headers: { ...impersonation, ...(bearer && { Authorization: `Bearer ${bearer}` }) },
        cert: issued?.clientCertificateData || undefined,
        key: issued?.clientKeyData || undefined,
      };
      await config.applyToHTTPSOptions(options);
      // client-node builds the agent, proxy and all, but not to keep its connections.
      const agent = Object.assign(options.agent as Agent, { keepAlive: true });
      if (Buffer.isBuffer(options.ca)) options.ca = agent.options.ca = withExtraCas(options.ca);
      // kubectl trusts a certificate that the kubeconfig names, whether or not it is a root.
      agent.options.allowPartialTrustChain = true;
      return options;
    },
  };
}

function hasOwnCredentials(user: User): boolean {
  const certificate = user['client-certificate'] ?? user['client-certificate-data'];
  return Boolean(user.token ?? user.tokenFile ?? user.username ?? certificate);
}

/** The last token stands while the file is being replaced. */
async function readToken(path: string, last: string | undefined): Promise<string> {
  try {
    const token = decodeOrThrow(await readFile(path)).trim();
    if (!token) throw new Error('it is empty');
    return token;
  } catch (error) {
    if (last) return last;
    throw unreadable(`tokenFile ${path}`, error);
  }
}

function impersonationOf(user: User): Record<string, string[]> {
  const escape = (key: string): string =>
    encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
  const headers = Object.entries({
    User: user.as ? [user.as] : [],
    Uid: user['as-uid'] ? [user['as-uid']] : [],
    Group: user['as-groups'],
    ...Object.fromEntries(
      Object.entries(user['as-user-extra'] ?? {}).map(([key, values]) => [`Extra-${escape(key)}`, values]),
    ),
  }).filter(([, values]) => values.length > 0);
  if (headers.length > 0 && !user.as)
    throw new UserError('the kubeconfig has as-uid, as-groups or as-user-extra without a user in as');
  // Node sends each character of a header as one byte, and the API server reads UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(headers.map(([name, values]) => [`Impersonate-${name}`, values.map(asBytes)]));
}

import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { requireReadAccess } from '../../forwarder/preflight.ts';
import type { Site } from '../../runtime/state.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { resolveUrl } from '../../shared/platform/secrets/resolve.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import type { Scope } from '../../shared/platform/kube/sources.ts';
import { openForReading, requireSite, statePath } from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import { check, type Check } from '../doctor/check.ts';
import { checkConfiguration, checkOffline } from '../doctor/configuration.ts';
import { checkKubernetes } from '../doctor/kubernetes.ts';
import { checkButtons, checkDeliveries, checkReceivers } from '../doctor/receivers.ts';
import { findScopes, namedScopes } from '../../runtime/scopes.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { plainLogger } from '../output/logger.ts';
import { locate } from '../site.ts';
import { awsSites, isOnAws } from '../aws-sites.ts';

interface DoctorOptions extends CommonOptions {
  stateDir?: string;
  sendTest?: boolean;
  offline?: boolean;
  output: 'text' | 'json';
}

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red' } as const;

export async function doctorCommand(options: DoctorOptions): Promise<number> {
  const config = await loadConfig(options.config);
  const onAws = isOnAws(config, options);
  const checks: Check[] = [
    {
      name: 'Configuration',
      status: 'ok',
      detail: `${options.config ?? 'the defaults'}, ${onAws ? 'on AWS' : 'embedded'}`,
    },
    ...checkConfiguration(config, onAws),
  ];
  if (options.offline) checks.push(...checkOffline(config, onAws));
  else await examine(config, options, checks);

  const paint = painterFor(process.stdout);
  const lines = checks.map(
    ({ name, status, detail }) =>
      `${paint(STYLES[status], status.padEnd(8))}${paint('bold', name)}: ${detail}`,
  );
  console.log(
    options.output === 'json'
      ? JSON.stringify({ apiVersion: 'pgwhy/v1', checks }, null, 2)
      : lines.join('\n'),
  );
  return checks.some(({ status }) => status === 'failed') ? 1 : 0;
}

async function examine(config: Config, options: DoctorOptions, checks: Check[]): Promise<void> {
  const onAws = isOnAws(config, options);
  const site = await (onAws ? examineAws : examineEmbedded)(config, options, checks);
  const { url } = config.heartbeat;
  if (url) checks.push(await check('Heartbeat', () => resolveUrl(url).then(() => 'its address is set')));
  checks.push(
    ...(await checkReceivers(config, site, options.sendTest ?? false)),
    ...(await checkButtons(config, onAws)),
  );
}

/** With no `site` configured, only the AWS side is checked, for all sites. */
async function examineAws(config: Config, options: DoctorOptions, checks: Check[]): Promise<string> {
  const { site } = config;
  if (site) {
    const client = new KubeClient(loadConnection(options));
    const required = {
      scopes: namedScopes(options, config),
      writes: config.sites[site]?.access === 'agent',
      forwards: site,
    };
    checks.push(...(await checkKubernetes(client, config, required)));
    client.close();
  }
  checks.push(...(await (await import('../doctor/aws.ts')).checkAws(config, awsSites(config))));
  return site ?? config.aws.name;
}

async function examineEmbedded(config: Config, options: DoctorOptions, checks: Check[]): Promise<string> {
  const client = new KubeClient(loadConnection(options));
  const located = locate(config, options.stateDir, () => client.connection);
  const canRead = (scope: Scope): Promise<unknown> => requireReadAccess(client, config.operators, scope);
  // If no scope is readable, check the requested one, so that the output names the missing permissions.
  const scopes = await findScopes(options, config, {
    home: client.connection.namespace,
    check: canRead,
    logger: plainLogger(),
  }).catch(() => namedScopes(options, config));
  checks.push(
    ...(await checkKubernetes(client, config, { scopes, writes: true })),
    await check('State', () => examineState(located)),
  );
  client.close();
  if (checks.at(-1)?.status === 'ok' && existsSync(statePath(located.stateDir))) {
    const file = openForReading(located.stateDir);
    checks.push(...(await checkDeliveries(config, sqliteStore(file.sqlite), [located.site])));
    file.close();
  }
  return located.site;
}

function examineState({ site, stateDir }: Site): string {
  let existing = resolve(stateDir);
  while (!existsSync(existing)) existing = dirname(existing);
  accessSync(existing, constants.W_OK);
  if (!existsSync(statePath(stateDir))) return `${stateDir} can be written`;
  const file = openForReading(stateDir);
  requireSite(file.sqlite, stateDir, site);
  file.close();
  return `${stateDir} holds the state of ${site}`;
}

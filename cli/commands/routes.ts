import { tagsOf } from '../../shared/core/incidents/tags.ts';
import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import type { DatabaseObjects } from '../../shared/core/model/snapshot.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { audienceOf, FAILING, type Audience, type Listener } from '../../shared/notify/audience.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { receiversOf } from '../../shared/platform/config/modes.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { listDatabases, noSuchDatabase, where } from '../databases.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { locate } from '../site.ts';

interface RoutesOptions extends CommonOptions {
  output: 'text' | 'json';
}

type Row = { database: DatabaseRef } & Audience;

export async function routesCommand(options: RoutesOptions, name: string | undefined): Promise<number> {
  const given = await loadConfig(options.config);
  const config = { ...given, receivers: receiversOf(given) };
  const client = new KubeClient(loadConnection(options));
  const { site } = locate(config, undefined, () => client.connection);
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? client.connection.namespace);
  const found = await listDatabases(client, config, { namespace, name });
  if (name && found.length === 0) throw await noSuchDatabase(client, config, { namespace, name });

  if (!config.site && [...config.routes, ...config.silences].some(({ match }) => match.site))
    console.error(
      `pgwhy: the configuration has no site, so its routes and silences are matched against ${plain(site)}`,
    );

  const rows = found.map((objects) => rowFor(objects, config, site, client.now()));
  const unheard = rows.filter(({ listeners }) => listeners.length === 0).map(({ database }) => database);
  if (options.output === 'json') {
    console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', site, databases: rows, unheard }, null, 2));
    return 0;
  }
  const paint = painterFor(process.stdout);
  for (const { database, listeners, unheardWhen, warning } of rows) {
    const gap =
      listeners.length > 0 ? `nobody, for some or all causes of ${unheardWhen.join(', ')}` : 'nobody';
    const lines = [
      ...listeners.map(describe),
      ...(unheardWhen.length > 0 ? [paint(listeners.length > 0 ? 'yellow' : 'red', gap)] : []),
      ...(warning ? [paint('yellow', plain(warning))] : []),
    ];
    console.log([paint('bold', pathOf(database)), ...lines].join('\n  '));
  }
  if (rows.length === 0) console.log(`There is no database ${where({ namespace })}.`);
  if (unheard.length > 0) console.log(`\nNobody would hear of ${unheard.map(pathOf).join(', ')}.`);
  if (!options.config)
    console.error("pgwhy: these are the defaults; pass --config for your installation's routes");
  return 0;
}

function rowFor(objects: DatabaseObjects, config: Config, site: string, now: number): Row {
  const database = refOf(objects);
  const unwatched = (warning: string): Row => ({ database, listeners: [], unheardWhen: FAILING, warning });
  if (config.namespaces.length > 0 && !config.namespaces.includes(database.namespace))
    return unwatched("its namespace is not among the configuration's namespaces");
  if (
    [objects.resource, ...objects.namespaces].some(
      ({ metadata }) => metadata.annotations?.['pgwhy.io/ignore'] === 'true',
    )
  )
    return unwatched('it or its namespace has the annotation pgwhy.io/ignore');

  const audience = audienceOf(config, { site, database, tags: tagsOf(objects), now });
  const unread = 'you cannot read its Namespace, so every route that asks for its labels is listed';
  return { database, ...audience, ...(objects.namespaces.length === 0 && { warning: unread }) };
}

function describe({
  receiver,
  channel,
  route,
  fallback,
  health,
  causes,
  exceptCauses,
  silence,
}: Listener): string {
  return [
    channel ? `${receiver} in ${plain(channel)}` : receiver,
    route === undefined ? 'by default' : `by routes.${route}${fallback ? ' (fallback)' : ''}`,
    health.length < FAILING.length && `when ${health.join(' or ')}`,
    causes && `only of ${causes.join(' or ')}`,
    exceptCauses && `not of ${exceptCauses.join(' or ')}`,
    silence && `silenced by ${plain(silence.by)}${silence.until ? ` until ${silence.until}` : ''}`,
  ]
    .filter(Boolean)
    .join(', ');
}

// Where a Cluster archives to and restores from: barmanObjectStore in its own spec, or a plugin's ObjectStore.
import type { Database } from '../../../diagnosis/database.ts';
import { afterEditing, ifEdited, step, type Trouble } from '../../../diagnosis/steps/spec.ts';
import { patchCommand } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { name as objectName } from '../../../model/fields.ts';
import { takeBackup } from '../rules/backup-steps.ts';
import { clusterOf } from './cluster.ts';
import { wakeOperator } from './restart.ts';
import { BARMAN_PLUGIN } from './restore.ts';

interface Store {
  /** The JSON pointer of what holds serverName. */
  path: string;
  /** For a plugin, the ObjectStore that holds the rest. */
  object?: string;
}

const storeNamed = (name: string | null | undefined): string =>
  objectName.safeParse(name).data ?? "'<OBJECT_STORE>'";

function archiveOf(database: Database): Store | undefined {
  const { plugins, backup } = clusterOf(database).spec;
  const index = (plugins ?? []).findIndex(({ parameters }) => parameters?.barmanObjectName);
  if (index >= 0)
    return {
      path: `/spec/plugins/${index}/parameters`,
      object: storeNamed(plugins?.[index]?.parameters?.barmanObjectName),
    };
  return backup?.barmanObjectStore ? { path: '/spec/backup/barmanObjectStore' } : undefined;
}

function sourceOf(database: Database): Store | undefined {
  const { externalClusters, bootstrap } = clusterOf(database).spec;
  const index = (externalClusters ?? []).findIndex(({ name }) => name === bootstrap?.recovery?.source);
  const { plugin, barmanObjectStore } = externalClusters?.[index] ?? {};
  const path = `/spec/externalClusters/${index}`;
  if (plugin?.parameters)
    return { path: `${path}/plugin/parameters`, object: storeNamed(plugin.parameters.barmanObjectName) };
  return barmanObjectStore ? { path: `${path}/barmanObjectStore` } : undefined;
}

function set(database: Database, store: Store | undefined, field: string, value: string): string | undefined {
  if (!store) return undefined;
  if (store.object && field !== 'serverName')
    return patchCommand(database, 'objectstores.barmancloud.cnpg.io', store.object, {
      spec: { configuration: { [field]: value } },
    });
  return patchCommand(database, database.resourceType, database.name, [
    { op: 'add', path: `${store.path}/${field}`, value },
  ]);
}

export function archiveElsewhere({ instance, database }: Trouble): Fix[] {
  // The time of its creation sets a Cluster apart from an earlier one of the same name.
  const created = clusterOf(database).metadata.creationTimestamp?.replace(/\D/g, '').slice(0, 14);
  const method = archiveOf(database)?.object
    ? { method: 'plugin', pluginConfiguration: { name: BARMAN_PLUGIN } }
    : {};
  const serverName = created ? `${database.name}-${created}` : '<SERVER_NAME>';
  return [
    step(
      'change',
      "Archive under another serverName. Leave the existing archive alone: it may be another database's only backup.",
      set(database, archiveOf(database), 'serverName', serverName),
    ),
    ...afterEditing(instance, database),
    ...(database.hasServed
      ? [takeBackup(database, 'Take a base backup: without one, the new archive restores nothing.', method)]
      : []),
  ];
}

export function correctSource({ advice, instance, database }: Trouble): Fix[] {
  const source = sourceOf(database);
  return [
    step(
      'change',
      advice ??
        'Set serverName to the name that the backups were taken under. One of them must be older than the recovery target.',
      advice ? undefined : set(database, source, 'serverName', '<SERVER_NAME>'),
    ),
    ...(source && !advice
      ? [
          step(
            'change',
            'If they lie in another bucket or folder, correct destinationPath.',
            set(database, source, 'destinationPath', '<DESTINATION_PATH>'),
          ),
        ]
      : []),
    ...afterEditing(instance, database),
  ];
}

const BAD_CREDENTIALS =
  /InvalidAccessKeyId|SignatureDoesNotMatch|Token\b|[Cc]redential|Authenticat|Authoriz|AccessDenied|Forbidden|\b40[13]\b|contains NUL/;

export function reachStore({ line, advice, instance, database }: Trouble): Fix[] {
  const isRestoring = database.origin === 'restore' && !database.hasServed;
  const store = (isRestoring ? sourceOf(database) : undefined) ?? archiveOf(database);
  const general = "Check the object store's endpoint, bucket and credentials.";
  if (BAD_CREDENTIALS.test(line) && !/HeaderMalformed/.test(line))
    return [
      step('change', advice ?? general),
      step(
        'change',
        'If a key is wrong, correct it in its Secret.',
        patchCommand(database, 'secret', "'<SECRET>'", { stringData: { '<KEY>': '<VALUE>' } }),
      ),
      // An instance keeps the keys that it has read until the Cluster changes.
      ...(database.hasServed ? wakeOperator(database) : []),
    ];
  const [field, placeholder] =
    /[Bb]ucket|[Cc]ontainer/.test(line) && /NoSuch|NotFound|exist|\(404\)/.test(line)
      ? ['destinationPath', '<DESTINATION_PATH>']
      : ['endpointURL', '<ENDPOINT_URL>'];
  const command = set(database, store, field, placeholder);
  return [
    step('change', advice ?? general),
    ...(command
      ? [step('change', `If ${field} is wrong, correct it.`, command), ...ifEdited(instance, database)]
      : []),
  ];
}

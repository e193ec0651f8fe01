// Where a Cluster archives to, and where it is restored from.
import { OBJECT_STORES, type Barman, type Cluster, type Plugin } from './schemas.ts';
import type { Inventory } from '../../../risks/inventory.ts';
import type { FieldPath } from '../../../risks/risk.ts';
import { archiveKey } from '../../../risks/rules/archives.ts';
import type { Archive, Design } from '../../../risks/subject.ts';
import { edit, patchAt } from '../../../risks/wording.ts';

export const BARMAN_PLUGIN = 'barman-cloud.cloudnative-pg.io';

/** A plugin that is not marked as the archiver still archives, if it is able to. */
export function archiverOf({ spec }: Cluster): Plugin | undefined {
  const enabled = spec.plugins?.filter((plugin) => plugin.enabled !== false) ?? [];
  return (
    enabled.find(({ isWALArchiver }) => isWALArchiver) ??
    enabled.find(({ name }) => /barman|backrest|wal-?g|klio/.test(name ?? ''))
  );
}

export function isArchived(cluster: Cluster): boolean {
  const isSkipped = cluster.metadata.annotations?.['cnpg.io/skipWalArchiving'] === 'enabled';
  return !isSkipped && Boolean(cluster.spec.backup?.barmanObjectStore ?? archiverOf(cluster));
}

function inStore(namespace: string, store: Barman, server: string, path: FieldPath): Archive | undefined {
  const { destinationPath, endpointURL } = store;
  if (!destinationPath) return undefined;
  const shown = `${destinationPath.replace(/\/+$/, '')}/${server}`;
  return { key: archiveKey(namespace, endpointURL, destinationPath, server), shown, path };
}

export function archivesOf(cluster: Cluster, inventory: Inventory): Pick<Design, 'archive' | 'source'> {
  const { spec, metadata } = cluster;
  const namespace = metadata.namespace ?? '';
  function placeOf(
    own: Barman | null | undefined,
    plugin: Plugin | null | undefined,
    server: string,
    paths: FieldPath[],
  ): Archive | undefined {
    const [ownPath = [], pluginPath = []] = paths;
    const storeName = plugin?.parameters?.barmanObjectName;
    if (!storeName) return own ? inStore(namespace, own, own.serverName || server, ownPath) : undefined;
    const serverName = plugin.parameters?.serverName || server;
    const [store] = inventory.named(OBJECT_STORES, storeName, namespace);
    // Two that name one ObjectStore share its path, whatever that is.
    const unseen = { destinationPath: `ObjectStore ${namespace}/${storeName}` };
    return inStore(namespace, store?.spec.configuration ?? unseen, serverName, pluginPath);
  }

  const plugin = archiverOf(cluster);
  const paths = [
    ['spec', 'backup', 'barmanObjectStore'],
    ['spec', 'plugins', plugin ? (spec.plugins?.indexOf(plugin) ?? 0) : 0, 'parameters'],
  ];
  const archive = isArchived(cluster)
    ? placeOf(spec.backup?.barmanObjectStore, plugin, metadata.name, paths)
    : undefined;
  const index =
    spec.externalClusters?.findIndex(({ name }) => name === spec.bootstrap?.recovery?.source) ?? -1;
  const from = spec.externalClusters?.[index];
  const fromPaths = ['barmanObjectStore', 'plugin'].map((key) => ['spec', 'externalClusters', index, key]);
  const source = from && placeOf(from.barmanObjectStore, from.plugin, from.name ?? '', fromPaths);
  const fresh = `${metadata.name}-${archive?.shown.endsWith(`-${namespace}`) ? 'new' : namespace}`;
  return {
    archive: archive && {
      ...archive,
      move: (subject) =>
        edit(
          subject,
          'change',
          'Give the newer of the two a server name that no database has used, and then take a backup of each.',
          patchAt([...archive.path, 'serverName'], fresh),
        ),
    },
    source: source && {
      ...source,
      isDeliberate: metadata.annotations?.['cnpg.io/skipEmptyWalArchiveCheck'] === 'enabled',
    },
  };
}

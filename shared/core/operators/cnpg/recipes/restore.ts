// A new Cluster from a backup of this one.
import type { Database } from '../../../diagnosis/database.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, shellQuoted } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { name as objectName } from '../../../model/fields.ts';
import { methodOf, outcomeOf } from '../backups.ts';
import type { CnpgSnapshot } from '../schemas.ts';
import { clusterOf } from './cluster.ts';

export const BARMAN_PLUGIN = 'barman-cloud.cloudnative-pg.io';
/** The webhook refuses a longer name for a Cluster. */
const LONGEST_NAME = 50;

const validName = (name: string | null | undefined): string | undefined => objectName.safeParse(name).data;

function pluginStoreOf(database: Database): Partial<Record<string, string>> | undefined {
  const plugins = clusterOf(database).spec.plugins ?? [];
  return plugins.find(({ parameters }) => parameters?.barmanObjectName)?.parameters ?? undefined;
}

interface Source {
  /** Follows "Restore". */
  what: string;
  recovery: object;
  externalClusters?: object[];
}

function sourceOf(database: Database): Source | undefined {
  const store = pluginStoreOf(database);
  if (store) {
    const parameters = {
      barmanObjectName: validName(store.barmanObjectName) ?? '<OBJECT_STORE>',
      serverName: store.serverName ? (validName(store.serverName) ?? '<SERVER_NAME>') : database.name,
    };
    return {
      what: 'the newest backup and all archived WAL',
      recovery: { source: 'origin', backup: null },
      externalClusters: [{ name: 'origin', plugin: { name: BARMAN_PLUGIN, parameters } }],
    };
  }
  const completed = (database.snapshot as CnpgSnapshot).backups.filter(
    (backup) => outcomeOf(backup) === 'completed' && methodOf(backup) !== 'plugin',
  );
  const withWal = completed.findLast((backup) => methodOf(backup) === 'barmanObjectStore');
  const name = (withWal ?? completed.at(-1))?.metadata.name;
  const recovery = { source: null, backup: { name: name ?? '<BACKUP>' } };
  if (withWal) return { what: `Backup ${withWal.metadata.name} and the WAL archived since`, recovery };
  if (name) return { what: `Backup ${name}, a snapshot that lacks all later commits,`, recovery };
  return clusterOf(database).spec.backup ? { what: 'a completed Backup', recovery } : undefined;
}

/** The copy archives nowhere, so that it cannot write to the archive that it is made from. */
export function restoreBackup(database: Database): Fix[] {
  const source = sourceOf(database);
  if (!source) return [];
  const { what, recovery, externalClusters } = source;
  const name = `${database.name.slice(0, LONGEST_NAME - '-restored'.length)}-restored`;
  const own = ['uid', 'resourceVersion', 'labels', 'annotations', 'ownerReferences', 'finalizers'];
  const patch = {
    metadata: { name, ...Object.fromEntries(own.map((field) => [field, null])) },
    status: null,
    spec: {
      bootstrap: {
        initdb: null,
        pg_basebackup: null,
        recovery: { ...recovery, recoveryTarget: null, volumeSnapshots: null },
      },
      externalClusters,
      backup: null,
      plugins: null,
      replica: null,
      certificates: null,
      managed: { services: null },
    },
  };
  return [
    step(
      'change',
      `Restore ${what} into a new Cluster, ${name}. Once it serves, point the clients at ${name}-rw and give it backups of its own.`,
      [
        kubectl(database, `get ${database.resourceType} ${database.name} -o json`),
        `kubectl patch --local -f - -o json --type=merge -p ${shellQuoted(JSON.stringify(patch))}`,
        kubectl(database, 'create -f -'),
      ].join(' | '),
    ),
  ];
}

// What gets a database a backup again.
import type { Database } from '../../../diagnosis/database.ts';
import { kubectl, patchCommand, shellQuoted } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { typeOf } from '../../../model/kinds.ts';
import { methodOf } from '../backups.ts';
import { BACKUPS, SCHEDULES, type Backup, type Schedule } from '../schemas.ts';

type Method = Pick<Backup['spec'], 'method' | 'pluginConfiguration'>;

const BARMAN_PLUGIN: Method = {
  method: 'plugin',
  pluginConfiguration: { name: 'barman-cloud.cloudnative-pg.io' },
};

/** The operator's words for a Backup whose method the Cluster is not set up for. */
const NOT_SET_UP =
  /has no backup section|no (?:barmanObjectStore|volumeSnapshot) section|has no plugin configured/;

export function takeBackup(database: Database, text: string, spec: Method = {}): Fix {
  const method = methodOf({ spec });
  const plugin = spec.pluginConfiguration?.name ?? '';
  const backup = {
    apiVersion: `${BACKUPS.group}/v1`,
    kind: BACKUPS.kind,
    metadata: { generateName: `${database.name}-` },
    spec: {
      cluster: { name: database.name },
      method: /^\w{1,30}$/.test(method) ? method : '<METHOD>',
      ...(method === 'plugin' && {
        pluginConfiguration: { name: /^[\w.-]{1,253}$/.test(plugin) ? plugin : '<PLUGIN>' },
      }),
    },
  };
  return {
    text,
    command: `echo ${shellQuoted(JSON.stringify(backup))} | ${kubectl(database, 'create -f -')}`,
    risk: 'change',
  };
}

export function patchSchedule(database: Database, { metadata }: Schedule, text: string, spec: object): Fix {
  return {
    text,
    command: patchCommand(database, typeOf(SCHEDULES), metadata.name, { spec }),
    risk: 'change',
  };
}

export function afterFailure(database: Database, error: string, backup?: Backup, schedule?: Schedule): Fix[] {
  const spec = (backup ?? schedule)?.spec;
  const again = 'take a new backup. One that completes ends this.';
  if (!NOT_SET_UP.test(error))
    return [takeBackup(database, `Once what the error names is mended, ${again}`, spec)];

  const hasPlugin = database.instances.some(({ pod }) =>
    pod?.spec.initContainers?.some(({ name }) => name === 'plugin-barman-cloud'),
  );
  if (!hasPlugin || spec?.method === 'plugin')
    return [
      {
        text: "Set the Cluster up for the backup's method, in spec.backup or spec.plugins, or name a method that it is set up for.",
        risk: 'change',
      },
      takeBackup(database, `Then ${again}`, spec),
    ];
  return [
    ...(schedule
      ? [
          patchSchedule(
            database,
            schedule,
            'Have the schedule use the plugin, as the Cluster does.',
            BARMAN_PLUGIN,
          ),
        ]
      : []),
    takeBackup(database, `With the plugin, ${again}`, BARMAN_PLUGIN),
  ];
}

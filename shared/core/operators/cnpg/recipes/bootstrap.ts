// What a Cluster's first Job is told to do, and a major upgrade's.
import type { Database } from '../../../diagnosis/database.ts';
import { changeImage, validImage } from '../../../diagnosis/steps/image.ts';
import { afterEditing, changeSpec, step, type Trouble } from '../../../diagnosis/steps/spec.ts';
import { kubectl, patchSpec } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { clusterOf, runsAtLeast } from './cluster.ts';

function patchInitdb(database: Database, text: string, initdb: object): Fix {
  return step('change', text, patchSpec(database, { bootstrap: { initdb } }));
}

const SQL_FIELDS: [RegExp, string][] = [
  [/init Application queries/, 'postInitApplicationSQL'],
  [/init Template queries/, 'postInitTemplateSQL'],
  [/new instance: ERROR: /, 'postInitSQL'],
];

export function correctSql({ line, instance, database }: Trouble): Fix[] | undefined {
  const then = afterEditing(instance, database);
  if (/SQL refs|could not execute queries/.test(line))
    return [
      step('change', 'Correct the SQL in the Secret or ConfigMap that spec.bootstrap.initdb refers to.'),
      ...then,
    ];
  const field = SQL_FIELDS.find(([pattern]) => pattern.test(line))?.[1];
  if (!field) return undefined;
  return [
    patchInitdb(
      database,
      `Correct ${field}. The patch replaces the list, so give every statement that is to run.`,
      {
        [field]: ['<SQL>'],
      },
    ),
    ...(/extension/.test(line)
      ? [changeSpec(database, 'Or use an image that has the extension.', { image: '<IMAGE>' })]
      : []),
    ...then,
  ];
}

export function correctInitdb({ line, instance, database }: Trouble): Fix[] | undefined {
  if (!line.includes('initdb: ')) return undefined;
  // While the deprecated `options` are set, the operator ignores the other fields.
  const locale = { locale: null, localeProvider: null, icuLocale: null, icuRules: null, builtinLocale: null };
  const edit = /segsize|segment size/.test(line)
    ? patchInitdb(database, 'Use the default size of a WAL segment.', { walSegmentSize: null, options: null })
    : /locale|encoding/i.test(line)
      ? patchInitdb(
          database,
          'Name a locale that the image has, such as C, and an encoding that agrees with it, such as UTF8.',
          {
            encoding: '<ENCODING>',
            localeCollate: '<LOCALE>',
            localeCType: '<LOCALE>',
            ...(runsAtLeast(database, [1, 25, 0]) !== false && locale),
            options: null,
          },
        )
      : patchInitdb(database, "Drop initdb's options.", { options: null });
  return [edit, ...afterEditing(instance, database)];
}

export function correctImport(trouble: Trouble): Fix[] {
  const { line, advice, instance, database } = trouble;
  const patch = (text: string, change: object): Fix => patchInitdb(database, text, { import: change });
  const then = afterEditing(instance, database);
  if (line.includes('pg_authid'))
    return [
      patch('Import no roles, since the source lets nobody read them. Declare them in spec.managed.roles.', {
        roles: null,
      }),
      ...then,
    ];
  if (/database "[^"]{1,63}" does not exist/.test(line))
    return [
      patch('Name a database that the source has. The patch replaces the list.', {
        databases: ['<DATABASE>'],
      }),
      ...then,
    ];
  if (/server version mismatch|extension "|extension control file/.test(line))
    return changeImage(
      instance,
      database,
      "Use an image that is no older than the source, and has the source's extensions.",
    );
  return [
    step(
      'change',
      advice ?? 'Let the user in spec.externalClusters log in to the source, and read all that is imported.',
    ),
    ...then,
  ];
}

export function correctTarget(trouble: Trouble): Fix[] | undefined {
  const { line, advice, instance, database } = trouble;
  if (database.hasServed) return undefined;
  const patch = (text: string, recoveryTarget: object): Fix =>
    step('change', text, patchSpec(database, { bootstrap: { recovery: { recoveryTarget } } }));
  const others = { targetLSN: null, targetName: null, targetXID: null };
  const byTime = { targetTime: '<TARGET_TIME>', ...others };
  const edits = line.includes('recovery ended before configured recovery target')
    ? [
        patch('Drop the target, to restore all that the archive holds: it ends before the target.', {
          targetTime: null,
          ...others,
        }),
        patch('Or choose a time before the last archived commit.', byTime),
      ]
    : line.includes('stop point is before consistent')
      ? [patch('Choose a time after the end of the backup.', byTime)]
      : /timeline|recovery point/.test(line)
        ? [patch(advice ?? "Name the backup's own timeline.", { targetTLI: '<TIMELINE>' })]
        : /checkpoint record|redo location|WAL ends before|first needed WAL/.test(line)
          ? [patch('Choose a backup whose WAL is all in the archive.', { backupID: '<BACKUP_ID>' })]
          : undefined;
  return edits && [...edits, ...afterEditing(instance, database)];
}

/** The data stays as it was until pg_upgrade has finished, and the status keeps the image that wrote it. */
export function rollBackUpgrade(trouble: Trouble): Fix[] {
  const { advice, instance, database } = trouble;
  const { spec, status } = clusterOf(database);
  const { image, majorVersion } = status.pgDataImageInfo ?? {};
  const back =
    spec.imageCatalogRef && majorVersion ? { imageCatalogRef: { major: majorVersion } } : undefined;
  const previous = validImage(image);
  const text = `Roll the upgrade back, by returning to ${previous ?? 'the previous image'}. Delete no volume.`;
  const job = instance?.setup?.job.metadata.name;
  const deletesJob = runsAtLeast(database, [1, 27, 4], [1, 28, 2], [1, 29, 0]);
  return [
    back
      ? step('change', text, patchSpec(database, back))
      : changeSpec(database, text, { image: previous ?? '<IMAGE>' }),
    ...(job && !deletesJob
      ? [
          step(
            'change',
            'Delete the Job, so that the instances start again.',
            kubectl(database, `delete job ${job} --ignore-not-found`),
          ),
        ]
      : []),
    step(
      'read',
      `If you upgrade again, first mend what stopped it. ${advice ?? 'Both images must be built on the same release of their operating system, with the same extensions.'}`,
    ),
  ];
}

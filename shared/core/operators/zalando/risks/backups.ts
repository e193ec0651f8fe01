// Spilo archives WAL and takes a daily base backup once its variables name a bucket.
import { step } from '../../../diagnosis/steps/spec.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { booleanOf } from '../../../risks/postgres/parameters.ts';
import { PARAMETERS } from '../../../risks/rules/configuration.ts';
import { CRON_JOBS } from '../../../risks/objects.ts';
import type { Risk } from '../../../risks/risk.ts';
import { archiveKey } from '../../../risks/rules/archives.ts';
import type { Design, Subject } from '../../../risks/subject.ts';
import { assumption, canSee, edit, field, patchAt, risk, skip } from '../../../risks/wording.ts';
import { DAY, formatDuration, instant, timestamp } from '../../../text/time.ts';
import { configurationIn, type Postgresql } from './schemas.ts';

const NAMES_A_BUCKET = /^(?:WAL_(?:S3|GS|GCS|SWIFT)_BUCKET|WAL[EG]_\w+_PREFIX|AZURE_STORAGE_ACCOUNT)$/;
const PREFIX = /^WAL[EG]_(?:S3|GS|AZ)_PREFIX$/;

/** A path that the operator completes ends in the database's UID, so only one that the spec spells out can collide. */
export function archivesOf({ metadata, spec }: Postgresql): Pick<Design, 'archive' | 'source'> {
  const env = spec.env ?? [];
  const valueOf = (wanted: string): string | null | undefined =>
    env.find(({ name }) => name === wanted)?.value;
  const keyOf = (endpoint: string | null | undefined, path: string): string =>
    archiveKey(metadata.namespace ?? '', endpoint ?? valueOf('AWS_ENDPOINT'), path);
  const prefix = env.find(({ name, value }) => PREFIX.test(name) && value);
  const [bucket, suffix] = [
    valueOf('WAL_S3_BUCKET'),
    env.find(({ name }) => name === 'WAL_BUCKET_SCOPE_SUFFIX'),
  ];
  const scope = `${valueOf('WAL_BUCKET_SCOPE_PREFIX') ?? ''}${metadata.name}${suffix?.value ?? ''}`;
  const isSpelt = bucket && suffix && !suffix.valueFrom && valueOf('WAL_BUCKET_SCOPE_PREFIX') !== undefined;
  const shown =
    prefix?.value ??
    (isSpelt ? `s3://${bucket}/spilo/${scope}/wal/${spec.postgresql?.version ?? ''}` : undefined);
  const variable = prefix ?? suffix;
  if (!shown || !variable || shown.includes('$(')) return {};

  const path = ['spec', 'env', env.indexOf(variable), 'value'];
  const fresh = `${variable.value?.replace(/\/+$/, '') ?? ''}-${metadata.namespace ?? ''}-${metadata.name}`;
  const cloned = env.find(
    ({ name }) => PREFIX.test(name.replace(/^(?:CLONE|STANDBY)_/, '')) && !PREFIX.test(name),
  );
  const from =
    spec.clone?.s3_wal_path ?? spec.standby?.s3_wal_path ?? spec.standby?.gs_wal_path ?? cloned?.value;
  const endpoint = spec.clone?.s3_endpoint ?? valueOf('CLONE_AWS_ENDPOINT');
  return {
    archive: {
      key: keyOf(undefined, shown),
      shown,
      path,
      move: (subject) =>
        edit(
          subject,
          'disruptive',
          'Give the newer of the two a path that no database has used, and then take a backup of each.',
          patchAt(path, fresh.includes('@') ? '<PATH>' : fresh),
        ),
    },
    source: from
      ? { key: keyOf(endpoint, from), shown: from, path: ['spec', spec.standby ? 'standby' : 'clone'] }
      : undefined,
  };
}

/** The variable that each of the operator's settings becomes. */
const VARIABLES: Record<string, string> = {
  wal_s3_bucket: 'WAL_S3_BUCKET',
  wal_gs_bucket: 'WAL_GS_BUCKET',
  wal_az_storage_account: 'AZURE_STORAGE_ACCOUNT',
};
const DOES_NOTHING = /^\s*(?:(?:\/usr)?\/bin\/)?(?:true|:|exit 0|cd \.)?\s*$/;

/** The spec's variables come first, and an empty one turns archiving off. */
function archivingOf(
  { resource: { spec }, stored, inventory }: Subject<Postgresql>,
  ofPod: { name: string; value?: string | null }[],
): { isArchived: boolean; isTurnedOff: boolean } {
  const { archive_mode: mode, archive_command: command } = spec.postgresql?.parameters ?? {};
  if (booleanOf(mode ?? 'on') === false || DOES_NOTHING.test(command ?? 'unset'))
    return { isArchived: false, isTurnedOff: true };
  const variables = [
    ...(spec.env ?? []),
    // What an edit takes out of the spec leaves the pod too.
    ...ofPod.filter(({ name }) => !stored?.spec.env?.some((own) => own.name === name)),
    ...Object.entries(configurationIn(inventory) ?? {}).map(([key, value]) => ({
      name: VARIABLES[key] ?? '',
      value,
    })),
  ].filter(({ name }) => NAMES_A_BUCKET.test(name));
  const inForce = variables.filter((each) => variables.find(({ name }) => name === each.name) === each);
  return {
    isArchived: command !== undefined || inForce.some(({ value }) => value !== ''),
    isTurnedOff: false,
  };
}

/** Without the scope, which the operator sets only beside a bucket of its own, a clone would not find the backups. */
function nameBucket(subject: Subject<Postgresql>): Fix {
  const env = subject.resource.spec.env ?? [];
  const variables = [
    { name: 'WAL_S3_BUCKET', value: '<BUCKET>' },
    { name: 'WAL_BUCKET_SCOPE_PREFIX', value: '' },
    { name: 'WAL_BUCKET_SCOPE_SUFFIX', value: `/${subject.namespace}` },
  ];
  const operations = variables.flatMap((value, position) => {
    const index = env.findIndex(({ name }) => name === value.name);
    if (index < 0) return { op: 'add', path: '/spec/env/-', value };
    return position === 0 ? { op: 'replace', path: `/spec/env/${index}`, value } : [];
  });
  return edit(
    subject,
    'disruptive',
    'Name a bucket that the pods may write to. Spilo then archives WAL and takes a base backup every day.',
    env.length > 0 ? operations : { spec: { env: variables } },
  );
}

function turnedOff(subject: Subject<Postgresql>): Risk {
  const { spec } = subject.resource;
  const patch = patchAt(PARAMETERS, { archive_mode: null, archive_command: null });
  return risk(subject, 'NoBackup', {
    level: spec.standby ? 'low' : spec.enableLogicalBackup ? 'medium' : 'high',
    summary: 'Its parameters turn WAL archiving off, so no physical backup of it could be restored.',
    evidence: [field(subject, PARAMETERS, 'archive_mode is off, or archive_command does nothing')],
    fix: [edit(subject, 'disruptive', 'Leave archiving to Spilo, and see that it has a bucket.', patch)],
    path: PARAMETERS,
  });
}

export function backupRisks(subject: Subject<Postgresql>): Risk[] {
  const { resource, pods } = subject;
  const { spec } = resource;
  const configuration = configurationIn(subject.inventory);
  // A running pod shows what the operator's configuration adds.
  const running = pods[0]?.spec.containers.find(({ name }) => name === 'postgres');
  const { isArchived, isTurnedOff } = archivingOf(subject, running?.env ?? []);
  if (isArchived && subject.stored)
    skip(subject, 'BackupStale, for its archive', 'no Kubernetes object tells of it');
  const stale = logicalBackupStale(subject, isArchived);
  if (isArchived) return stale;
  if (isTurnedOff) return [turnedOff(subject), ...stale];

  const hasMoreVariables = Boolean(spec.envFrom?.length ?? running?.envFrom?.length);
  const sharesVariables = Boolean(
    configuration?.pod_environment_configmap || configuration?.pod_environment_secret,
  );
  if (hasMoreVariables || (!running && sharesVariables)) {
    subject.assume('the variables that it takes from a ConfigMap or Secret name a bucket');
    return stale;
  }
  const isCertain = Boolean(running ?? configuration);
  if (!isCertain && spec.enableLogicalBackup) {
    subject.assume(
      "the operator's configuration names a bucket for WAL; if not, it has only its logical backups",
    );
    return stale;
  }
  const found = risk(subject, 'NoBackup', {
    level: spec.standby ? 'low' : isCertain && !spec.enableLogicalBackup ? 'high' : 'medium',
    summary: spec.enableLogicalBackup
      ? 'It archives no WAL, so a restore would lose everything since the last logical backup.'
      : 'It archives no WAL and takes no backup, so nothing could be restored after a lost volume, a dropped table or a deleted namespace.',
    evidence: [
      running
        ? { source: `Variables of Pod/${pods[0]?.metadata.name ?? ''}`, text: 'none names a bucket' }
        : field(subject, ['spec', 'env'], 'names no bucket'),
      ...(isCertain ? [] : [assumption(subject, "the operator's configuration names no bucket for WAL")]),
    ],
    fix: [
      nameBucket(subject),
      step('disruptive', "Or set wal_s3_bucket in the operator's configuration, for every database."),
    ],
    path: ['spec', 'env'],
  });
  return [found, ...stale];
}

function logicalBackupStale(subject: Subject<Postgresql>, isArchived: boolean): Risk[] {
  const { stored, inventory, namespace, name, labels, now } = subject;
  if (!stored?.spec.enableLogicalBackup || !stored.spec.numberOfInstances) return [];
  canSee(subject, 'BackupStale', CRON_JOBS);
  const [job] = inventory.labelled(CRON_JOBS, namespace, labels.name, name);
  if (!job) return [];
  const [succeededAt, triedAt] = [
    instant(job.status?.lastSuccessfulTime),
    instant(job.status?.lastScheduleTime),
  ];
  const since = succeededAt || instant(job.metadata.creationTimestamp);
  const hasMissed = job.spec?.suspend ? true : triedAt > succeededAt && !job.status?.active?.length;
  if (!since || !hasMissed || now - since < 2 * DAY) return [];
  const age = formatDuration(now - since);
  return [
    risk(subject, 'BackupStale', {
      level: isArchived ? 'low' : 'high',
      summary: succeededAt
        ? `Its newest logical backup is ${age} old, so a restore from it would lose everything since.`
        : `No logical backup has succeeded in ${age}, so there is none to restore.`,
      evidence: [
        {
          source: `Status of CronJob/${job.metadata.name}`,
          text: `last success: ${succeededAt ? timestamp(succeededAt) : 'never'}${job.spec?.suspend ? '; suspended' : ''}`,
        },
      ],
      fix: [
        step('read', 'See why.', `pgwhy diagnose -n ${namespace} ${name}`),
        step(
          'change',
          'Then take a backup.',
          `kubectl -n ${namespace} create job --from=cronjob/${job.metadata.name} ${name.slice(0, 40)}-backup-${Math.floor(now / 1000)}`,
        ),
      ],
      path: ['spec', 'enableLogicalBackup'],
    }),
  ];
}

// Spilo archives WAL and takes a daily base backup once its variables name a bucket.
import { step } from '../../../diagnosis/steps/spec.ts';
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

export function backupRisks(subject: Subject<Postgresql>): Risk[] {
  const { resource, pods } = subject;
  const { spec } = resource;
  const configuration = configurationIn(subject.inventory);
  // A running pod shows what the operator's configuration adds.
  const running = pods[0]?.spec.containers.find(({ name }) => name === 'postgres');
  const variables = [...(spec.env ?? []), ...(running?.env ?? [])];
  const isArchived =
    variables.some(({ name, value }) => NAMES_A_BUCKET.test(name) && value !== '') ||
    Boolean(spec.postgresql?.parameters?.archive_command) ||
    Object.entries(configuration ?? {}).some(([key, value]) => key.startsWith('wal_') && value);
  if (isArchived && subject.stored)
    skip(subject, 'BackupStale, for its archive', 'no Kubernetes object tells of it');
  const stale = logicalBackupStale(subject, isArchived);
  if (isArchived) return stale;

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
  const bucket = { name: 'WAL_S3_BUCKET', value: '<BUCKET>' };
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
      edit(
        subject,
        'disruptive',
        'Name a bucket that the pods may write to. Spilo then archives WAL and takes a base backup every day.',
        spec.env?.length ? [{ op: 'add', path: '/spec/env/-', value: bucket }] : { spec: { env: [bucket] } },
      ),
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

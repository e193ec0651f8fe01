import type { Evidence, Fix } from '../../../model/diagnosis.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { shellQuoted } from '../../../diagnosis/wording.ts';
import type { Kind, Named } from '../../../risks/objects.ts';
import type { Level, Risk } from '../../../risks/risk.ts';
import type { Found, Subject } from '../../../risks/subject.ts';
import { assumption, canSee, edit, field, quoted, risk, skip, type Other } from '../../../risks/wording.ts';
import { DAY, formatDuration, HOUR, instant, timestamp } from '../../../text/time.ts';
import { nextRun } from '../cron.ts';
import { archiverOf, BARMAN_PLUGIN, isArchived } from './archives.ts';
import { scheduleMisread } from './schedules.ts';
import {
  BACKUPS,
  isReplicaCluster,
  OBJECT_STORES,
  SCHEDULES,
  type Cluster,
  type Schedule,
} from './schemas.ts';

type Own = Subject<Cluster>;

/** With no schedule to go by, a base backup is old after this. */
const UNSCHEDULED_AGE = 7 * DAY;

function ofCluster<Value extends Named & { spec: { cluster: { name?: string | null } } }>(
  subject: Own,
  kind: Kind<Value>,
): Value[] {
  const keyOf = ({ metadata, spec }: Value): string =>
    `${metadata.namespace ?? ''}/${spec.cluster.name ?? ''}`;
  return subject.inventory.grouped(kind, 'cluster', keyOf, `${subject.namespace}/${subject.name}`);
}

const DEFAULT_METHOD = 'barmanObjectStore';

function canRun({ spec: { method } }: Schedule, { spec }: Cluster): boolean {
  if (method === 'plugin') return spec.plugins?.some(({ enabled }) => enabled !== false) ?? false;
  return Boolean(spec.backup?.[method === 'volumeSnapshot' ? method : DEFAULT_METHOD]);
}

function methodOf(resource: Cluster): object {
  const plugin = archiverOf(resource)?.name;
  const { barmanObjectStore, volumeSnapshot } = resource.spec.backup ?? {};
  return !plugin && (barmanObjectStore ?? volumeSnapshot)
    ? { method: barmanObjectStore ? 'barmanObjectStore' : 'volumeSnapshot' }
    : {
        method: 'plugin',
        pluginConfiguration: { name: plugin && /^[\w.-]+$/.test(plugin) ? plugin : BARMAN_PLUGIN },
      };
}

function wrongMethod(subject: Own, schedule: Schedule): Risk {
  const { metadata, spec } = schedule;
  const method = quoted(spec.method ?? DEFAULT_METHOD);
  const other: Other = [SCHEDULES, schedule];
  const found: Found = {
    level: 'high',
    summary: `Every backup that ${metadata.name} starts would fail, because the Cluster is not set up for its method, ${method}. WAL alone restores nothing.`,
    evidence: [
      {
        source: `spec.method of ScheduledBackup/${metadata.name}`,
        text: spec.method ? method : `not set, which means ${method}`,
      },
    ],
    fix: [edit(subject, 'change', "Use the Cluster's method.", { spec: methodOf(subject.resource) }, other)],
    path: ['spec', 'method'],
  };
  return risk(subject, 'NoBackup', found, other);
}

export function backupRisks(subject: Own): Risk[] {
  const schedules = ofCluster(subject, SCHEDULES);
  const active = schedules.filter((schedule) => !schedule.spec.suspend && canRun(schedule, subject.resource));
  return [
    ...noBackup(subject, schedules, active),
    ...backupStale(subject, active),
    ...schedules.flatMap((schedule) => scheduleMisread(subject, schedule)),
  ];
}

function create(subject: Own, text: string, kind: string, name: object, spec: object): Fix {
  const { resource, namespace, origin } = subject;
  const object = JSON.stringify({
    apiVersion: 'postgresql.cnpg.io/v1',
    kind,
    metadata: name,
    spec: { cluster: { name: subject.name }, ...spec, ...methodOf(resource) },
  });
  return origin.isStored || kind === 'Backup'
    ? step('change', text, `printf %s ${shellQuoted(object)} | kubectl -n ${namespace} create -f -`)
    : step('change', `${text} Add this manifest: ${object}`);
}

function noBackup(subject: Own, schedules: Schedule[], active: Schedule[]): Risk[] {
  const { resource, name } = subject;
  const { spec, metadata } = resource;
  const path = ['spec', 'backup'];
  const unsuspended = schedules.find((each) => !each.spec.suspend);
  const schedule = (): Fix =>
    create(
      subject,
      'Schedule a daily base backup.',
      'ScheduledBackup',
      { name: `${name}-daily` },
      { schedule: '0 0 2 * * *', immediate: true },
    );
  const report = (level: Level, summary: string, evidence: Evidence[], fix: Fix[]): Risk[] => [
    risk(subject, 'NoBackup', { level, summary, evidence, fix, path }),
  ];
  const isReplica = isReplicaCluster(resource);

  if (!isArchived(resource)) {
    const isSkipped = Boolean(spec.backup?.barmanObjectStore ?? archiverOf(resource));
    const archiver = {
      name: BARMAN_PLUGIN,
      isWALArchiver: true,
      parameters: { barmanObjectName: '<OBJECT_STORE>' },
    };
    const archive = edit(
      subject,
      'disruptive',
      isSkipped
        ? 'Turn archiving back on.'
        : 'Create an ObjectStore for the Barman Cloud plugin, and archive to it.',
      isSkipped
        ? { metadata: { annotations: { 'cnpg.io/skipWalArchiving': null } } }
        : spec.plugins?.length
          ? [{ op: 'add', path: '/spec/plugins/-', value: archiver }]
          : { spec: { plugins: [archiver] } },
    );
    const evidence = [
      field(
        subject,
        ['spec'],
        isSkipped
          ? 'cnpg.io/skipWalArchiving is enabled'
          : 'no plugin is its WAL archiver, and there is no backup.barmanObjectStore',
      ),
    ];
    const fix = [archive, ...(unsuspended ? [] : [schedule()])];
    if (isReplica)
      return report(
        'low',
        'This replica cluster archives no WAL, so it would have no backup once it is promoted.',
        evidence,
        fix,
      );
    const hasSnapshots =
      spec.backup?.volumeSnapshot && (active.length > 0 || !canSee(subject, 'NoBackup', SCHEDULES));
    return hasSnapshots
      ? report(
          'medium',
          'It archives no WAL, so a restore would lose everything since the last volume snapshot.',
          evidence,
          fix,
        )
      : report(
          'high',
          'It archives no WAL, so nothing could be restored after a lost volume, a dropped table or a deleted namespace.',
          evidence,
          fix,
        );
  }

  const store = archiverOf(resource)?.parameters?.barmanObjectName;
  if (store && subject.inventory.named(OBJECT_STORES, store, subject.namespace).length === 0) {
    if (canSee(subject, 'NoBackup, for its ObjectStore', OBJECT_STORES))
      return report(
        'high',
        `Its ObjectStore ${quoted(store)} does not exist, so no WAL can be archived.`,
        [field(subject, ['spec', 'plugins'], quoted(store))],
        [step('change', `Create ObjectStore ${quoted(store)} in namespace ${subject.namespace}.`)],
      );
    subject.assume('the ObjectStore that it names exists, and no other one has the same path');
  }
  if (active.length > 0) return [];
  if (unsuspended) return [wrongMethod(subject, unsuspended)];
  const [suspended] = schedules;
  const isCertain = canSee(subject, 'NoBackup, for schedules', SCHEDULES);
  const wasScheduled = ofCluster(subject, BACKUPS).some(
    (backup) => backup.metadata.labels?.['cnpg.io/scheduled-backup'],
  );
  if (!isCertain && !suspended && (subject.inventory.live ?? wasScheduled)) return [];
  const isQuiet = isReplica || metadata.annotations?.['cnpg.io/hibernation'] === 'on';
  return report(
    isQuiet ? 'low' : isCertain ? 'high' : 'medium',
    'No base backup is scheduled. WAL alone restores nothing, and from an old base backup a restore takes ever longer.',
    [
      {
        source: 'ScheduledBackups',
        text: suspended ? `${suspended.metadata.name} is suspended` : `none names ${name}`,
      },
      ...(isCertain ? [] : [assumption(subject, 'it has no ScheduledBackup besides those in the input')]),
    ],
    [
      suspended
        ? edit(subject, 'change', 'Resume the schedule.', { spec: { suspend: false } }, [
            SCHEDULES,
            suspended,
          ])
        : schedule(),
    ],
  );
}

function backupStale(subject: Own, active: Schedule[]): Risk[] {
  const { stored, now, name, namespace, inventory, design } = subject;
  if (!stored?.status?.currentPrimary || design.isStopped) return [];
  const hasArchive = isArchived(stored);
  if (!hasArchive && active.length === 0) return [];
  const report = (level: Level, summary: string, evidence: Evidence, ...fix: Fix[]): Risk[] => [
    risk(subject, 'BackupStale', { level, summary, evidence: [evidence], fix, path: ['spec', 'backup'] }),
  ];
  const backUp = (): Fix =>
    create(subject, 'Take a base backup now.', 'Backup', { generateName: `${name}-` }, {});
  const findOut = step('read', 'See why.', `pgwhy diagnose -n ${namespace} ${name}`);

  const archiving = stored.status.conditions?.find(({ type }) => type === 'ContinuousArchiving');
  const stoppedAt = hasArchive && archiving?.status === 'False' ? instant(archiving.lastTransitionTime) : 0;
  if (stoppedAt && now - stoppedAt > HOUR)
    return report(
      'high',
      `No WAL has been archived for ${formatDuration(now - stoppedAt)}, so a restore would lose everything since ${timestamp(stoppedAt)}.`,
      {
        source: `Condition ContinuousArchiving=False of Cluster/${name}`,
        text: quoted(archiving?.message ?? ''),
      },
      findOut,
      step('change', 'Mend the archive. The WAL that has piled up then follows by itself.'),
    );

  const { barmanObjectName = '', serverName = name } = archiverOf(stored)?.parameters ?? {};
  const [store] = (inventory.live ?? inventory).named(OBJECT_STORES, barmanObjectName, namespace);
  const backups = ofCluster(subject, BACKUPS);
  const newest = [
    stored.status.lastSuccessfulBackup,
    store?.status?.serverRecoveryWindow?.[serverName]?.lastSuccessfulBackupTime,
    ...backups.map(({ metadata, status }) =>
      status?.phase === 'completed' ? (status.stoppedAt ?? metadata.creationTimestamp) : undefined,
    ),
  ].reduce<number>((latest, time) => Math.max(latest, instant(time) || 0), 0);
  const since = newest || instant(stored.metadata.creationTimestamp);
  const runAfter = (time: number): number =>
    Math.min(...active.map(({ spec }) => nextRun(spec.schedule ?? '', time) ?? Infinity));
  // One failed run is the diagnosis' news. A first backup is overdue after a day, however rare the schedule.
  const dueAt = newest
    ? Math.max(active.length > 0 ? runAfter(runAfter(since)) + HOUR : since + UNSCHEDULED_AGE, since + DAY)
    : since + DAY;
  if (!since || now < dueAt) return [];
  // The Cluster's own record is not kept up with plugins.
  const isRecorded = Boolean(stored.spec.backup?.barmanObjectStore) && !archiverOf(stored);
  if (!isRecorded && backups.length === 0 && inventory.gap(BACKUPS, namespace)) {
    skip(subject, 'BackupStale', inventory.live?.gap(BACKUPS, namespace) ?? 'the input has no Backup');
    return [];
  }
  if (
    !newest &&
    barmanObjectName &&
    !store &&
    !canSee(subject, 'BackupStale', OBJECT_STORES) &&
    backups.length === 0
  )
    return [];

  const age = formatDuration(now - since);
  const evidence = {
    source: 'Backups',
    text: newest
      ? `the newest that completed is from ${timestamp(newest)}`
      : `none has completed since it was created at ${timestamp(since)}`,
  };
  if (!newest)
    return report(
      'high',
      `It has had no base backup in the ${age} since it was created, so it cannot be restored.`,
      evidence,
      backUp(),
      findOut,
    );
  return hasArchive && archiving?.status === 'True'
    ? report(
        'medium',
        `Its newest base backup is ${age} old. A restore must replay all the WAL since, and fails if one file is missing.`,
        evidence,
        backUp(),
        findOut,
      )
    : report(
        'high',
        `Its newest backup is ${age} old, and nothing shows a later point to restore to.`,
        evidence,
        backUp(),
        findOut,
      );
}

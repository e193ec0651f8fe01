import { CAUSES } from '../../../model/causes.ts';
import { typeOf } from '../../../model/kinds.ts';
import { createdAt } from '../../../model/pods.ts';
import { adviceFor } from '../../../diagnosis/advice.ts';
import type { Database, Report } from '../../../diagnosis/database.ts';
import { forDatabase, type DatabaseRule, type Rule, type RuleResult } from '../../../diagnosis/rule.ts';
import { isArchiveCause } from '../../../diagnosis/rules/archiving.ts';
import { describe, kubectl, refTo } from '../../../diagnosis/wording.ts';
import { recognise } from '../../../logs/recognise.ts';
import { DAY, HOUR, instant, timestamp } from '../../../text/time.ts';
import { methodOf, outcomeOf } from '../backups.ts';
import { BACKUPS, SCHEDULES, type Backup, type CnpgSnapshot, type Schedule } from '../schemas.ts';

type CnpgDatabase = Database<CnpgSnapshot>;

const BACKUP_TYPE = typeOf(BACKUPS);
/** Or three times as long as the last good one took. */
const RUNNING_LIMIT = 12 * HOUR;

/** A backup that someone tried once and did not repeat becomes advice after this. */
const ONE_OFF_MEMORY = 7 * DAY;

function having(
  outcome: ReturnType<typeof outcomeOf>,
  { snapshot }: CnpgDatabase,
  method?: string,
): Backup[] {
  return snapshot.backups.filter(
    (backup) => outcomeOf(backup) === outcome && (method ?? methodOf(backup)) === methodOf(backup),
  );
}

function activeSchedules({ snapshot }: CnpgDatabase): Schedule[] {
  return snapshot.schedules.filter(({ spec }) => !spec.suspend);
}

function startedAt(backup: Backup): number {
  return instant(backup.status.startedAt) || createdAt(backup);
}

function isUnderWay({ status }: Backup): boolean {
  return /^(?:started|running|finalizing)$/.test(status.phase ?? '');
}

/** A later success of another method counts only once the schedules have moved to it. */
function isOvertaken(backup: Backup, database: CnpgDatabase): boolean {
  const scheduled = activeSchedules(database).map(methodOf);
  const later = having('completed', database).filter((good) => createdAt(good) >= createdAt(backup));
  const counts = (method: string): boolean =>
    method === methodOf(backup) || (scheduled.includes(method) && !scheduled.includes(methodOf(backup)));
  // The Cluster's record outlives the objects, but names no method.
  return later.length > 0
    ? later.map(methodOf).some(counts)
    : (database.lastBackup?.succeededAt ?? 0) > startedAt(backup) && !database.lastBackup?.failure;
}

function standing(outcome: 'failed' | 'unfinished', database: CnpgDatabase): Backup[] {
  return having(outcome, database).filter((backup) => !isOvertaken(backup, database));
}

const backupStuck: DatabaseRule<CnpgSnapshot> = (database) => {
  const unfinished = standing('unfinished', database);
  // The operator takes one backup at a time, so the others wait for this one.
  const backup = unfinished.find(isUnderWay) ?? unfinished[0];
  if (!backup || !database.hasServed) return undefined;
  const last = having('completed', database, methodOf(backup)).at(-1);
  const usual = last ? instant(last.status.stoppedAt) - startedAt(last) : 0;
  return {
    ...stuck(backup, database),
    grace: isUnderWay(backup) ? Math.max(RUNNING_LIMIT, 3 * usual) : undefined,
    background: true,
  };
};

/** For an offline snapshot the operator fences the instance, and lifts the fence only when the backup ends. */
const fencedByBackup: DatabaseRule<CnpgSnapshot> = (database) => {
  const backup = having('unfinished', database, 'volumeSnapshot').find(isUnderWay);
  if (!backup || database.pause !== 'Fenced') return undefined;
  const result = stuck(backup, database);
  return { ...result, what: `it is fenced, and ${result.what}`, routine: true };
};

function stuck(backup: Backup, database: CnpgDatabase): RuleResult {
  const { metadata, status } = backup;
  return {
    cause: 'BackupStuck',
    object: refTo('Backup', backup),
    what: `Backup ${metadata.name} does not ${isUnderWay(backup) ? 'finish' : 'start'}, and no other is taken meanwhile`,
    evidence: [
      {
        source: `Status of Backup/${metadata.name}`,
        text: `${status.phase || 'waiting'} since ${timestamp(startedAt(backup))}${status.error ? `: ${status.error}` : ''}`,
      },
    ],
    fix: [
      describe(
        database,
        BACKUP_TYPE,
        metadata.name,
        'See which pod should be taking it, and whether it still is.',
      ),
      {
        risk: 'change',
        text: 'If nothing works on it any more, delete this Backup so that the next can start. Earlier backups are not touched.',
        command: kubectl(database, `delete ${BACKUP_TYPE} ${metadata.name}`),
      },
    ],
    since: Math.max(startedAt(backup), instant(database.snapshot.witnessed.instructedAt)),
  };
}

function standingFailure(database: CnpgDatabase): { backup?: Backup; report: Report } | undefined {
  const { snapshot, lastBackup } = database;
  const backup = standing('failed', database).findLast(
    (failed) => createdAt(failed) >= createdAt(snapshot.resource),
  );
  if (backup) {
    const { error, commandError, stoppedAt, phase } = backup.status;
    const text = [error, commandError].filter(Boolean).join(': ') || (phase ?? '');
    const since = instant(stoppedAt) || startedAt(backup);
    return { backup, report: { source: `Status of Backup/${backup.metadata.name}`, text, since } };
  }
  const report = lastBackup?.failure;
  const isOver = having('completed', database).some((good) => createdAt(good) >= (report?.since ?? 0));
  return report && !isOver ? { report } : undefined;
}

const backupFailed: DatabaseRule<CnpgSnapshot> = (database) => {
  const failure = standingFailure(database);
  // A schedule goes on making Backups while the database sleeps.
  if (!failure || !database.hasServed || failure.report.text.includes('hibernated cluster')) return undefined;
  const { backup, report } = failure;
  const { since, ...evidence } = report;
  const known = [recognise([report.text], 'archive', database.logs)?.signature].find(isArchiveCause);
  const isScheduled = activeSchedules(database).some(
    (schedule) => !backup || methodOf(schedule) === methodOf(backup),
  );
  const isOneOff =
    !isScheduled &&
    !(backup?.metadata.labels?.['cnpg.io/scheduled-backup'] && database.snapshot.unread.schedules);
  return {
    cause: known?.cause ?? 'BackupFailed',
    object: backup ? refTo('Backup', backup) : database.ref,
    what: `its last backup${backup ? `, ${backup.metadata.name},` : ''} failed${known ? `: it ${known.meaning}` : ''}`,
    evidence: [evidence],
    fix: [
      ...adviceFor(known, undefined, database),
      {
        risk: 'read',
        text: 'Mend what the error names, then take a new backup. One that completes ends this.',
        command: database.recipes.listBackups?.(database),
      },
    ],
    since,
    grace: CAUSES.BackupFailed.grace,
    background: true,
    ...(isOneOff && { until: since + ONE_OFF_MEMORY, advisory: database.now >= since + ONE_OFF_MEMORY }),
  };
};

const backupOverdue: DatabaseRule<CnpgSnapshot> = (database) => {
  const late = activeSchedules(database).flatMap((schedule) => overdue(schedule, database) ?? []);
  return database.hasServed ? late.sort((a, b) => a.since - b.since)[0] : undefined;
};

function overdue(schedule: Schedule, database: CnpgDatabase): RuleResult | undefined {
  const { metadata, status } = schedule;
  const method = methodOf(schedule);
  // A schedule waits for its backup, and whether that takes too long is another rule's question.
  if (standing('unfinished', database).length > 0) return undefined;
  const [last, next] = [instant(status.lastScheduleTime), instant(status.nextScheduleTime)];
  const newest = database.snapshot.backups.findLast((backup) => methodOf(backup) === method);
  // The Cluster's own record is not kept up with plugins.
  const recorded = method === 'plugin' ? 0 : (database.lastBackup?.succeededAt ?? 0);
  const lastTried = Math.max(newest ? createdAt(newest) : 0, recorded);
  const isBarren =
    lastTried > 0 &&
    next > last &&
    lastTried < last - (next - last) &&
    (recorded > 0 || !database.snapshot.unread.backups);
  const dueSince = status.error ? createdAt(schedule) : isBarren ? last : next;
  if (!dueSince) return undefined;
  return {
    cause: 'BackupOverdue',
    object: refTo('ScheduledBackup', schedule),
    what: `schedule ${metadata.name} has not produced the backup that was due`,
    evidence: [
      {
        source: `Status of ScheduledBackup/${metadata.name}`,
        text:
          status.error ||
          `due at ${timestamp(dueSince)}${lastTried ? `; the newest is from ${timestamp(lastTried)}` : ''}`,
      },
    ],
    fix: [
      describe(
        database,
        typeOf(SCHEDULES),
        metadata.name,
        'See why the schedule does not fire, and take a backup by hand meanwhile.',
      ),
    ],
    since: Math.max(dueSince, instant(database.snapshot.witnessed.instructedAt)),

    background: true,
  };
}

export const backupRules: Rule<CnpgSnapshot>[] = [
  forDatabase('stuck backup', backupStuck),
  { ...forDatabase('stuck backup', fencedByBackup), whilePaused: true },
  forDatabase('failed backup', backupFailed),
  forDatabase('backup schedule', backupOverdue),
];

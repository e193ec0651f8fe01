import type { Database } from '../../../diagnosis/database.ts';
import type { RuleResult } from '../../../diagnosis/rule.ts';
import { describe, refTo } from '../../../diagnosis/wording.ts';
import { typeOf } from '../../../model/kinds.ts';
import { createdAt } from '../../../model/pods.ts';
import { instant, timestamp } from '../../../text/time.ts';
import { methodOf } from '../backups.ts';
import { nextRun } from '../cron.ts';
import { SCHEDULES, type CnpgSnapshot, type Schedule } from '../schemas.ts';
import { patchSchedule, takeBackup } from './backup-steps.ts';

interface Lateness {
  since: number;
  text: string;
  /** No run will come until the schedule itself is changed. */
  isFaulty?: boolean;
}

export function overdue(schedule: Schedule, database: Database<CnpgSnapshot>): RuleResult | undefined {
  const late = latenessOf(schedule, database);
  if (!late?.since) return undefined;
  const { name } = schedule.metadata;
  return {
    cause: 'BackupOverdue',
    object: refTo('ScheduledBackup', schedule),
    what: `schedule ${name} has not produced the backup that was due`,
    evidence: [{ source: `Status of ScheduledBackup/${name}`, text: late.text }],
    fix: [
      takeBackup(database, 'Take a backup now.', schedule.spec),
      late.isFaulty
        ? patchSchedule(
            database,
            schedule,
            'Correct the schedule. It has six fields, and the first is the second.',
            {
              schedule: '<SCHEDULE>',
            },
          )
        : describe(database, typeOf(SCHEDULES), name, 'See why the schedule does not fire.'),
    ],
    since: Math.max(late.since, instant(database.snapshot.witnessed.instructedAt)),
    background: true,
  };
}

function latenessOf(schedule: Schedule, database: Database<CnpgSnapshot>): Lateness | undefined {
  const { spec, status } = schedule;
  const { backups, unread, resource } = database.snapshot;
  if (status.error)
    return {
      since: createdAt(schedule),
      text: status.error,
      isFaulty: status.error.includes('spec.schedule'),
    };

  const method = methodOf(schedule);
  const newest = backups.findLast((backup) => methodOf(backup) === method);
  // The Cluster's own record is not kept up with plugins.
  const recorded = method === 'plugin' ? 0 : (database.lastBackup?.succeededAt ?? 0);
  const lastTried = Math.max(newest ? createdAt(newest) : 0, recorded);
  const dueAt = (since: number, more = ''): Lateness => ({
    since,
    text: `due at ${timestamp(since)}${more}${lastTried ? `; the newest is from ${timestamp(lastTried)}` : ''}`,
  });

  const [last, next] = [instant(status.lastScheduleTime), instant(status.nextScheduleTime)];
  const checkedAt = instant(status.lastCheckTime) || last || createdAt(schedule);
  // The status names no next run before the first, and keeps the old one when the schedule is edited.
  const computed = spec.schedule && checkedAt ? nextRun(spec.schedule, checkedAt) : undefined;
  if (computed === Infinity)
    return {
      since: checkedAt,
      text: `no time satisfies the schedule "${spec.schedule ?? ''}"`,
      isFaulty: true,
    };
  if (!last && !next) {
    const hasFired = backups.some(
      ({ metadata }) => metadata.labels?.['cnpg.io/scheduled-backup'] === schedule.metadata.name,
    );
    return computed && !hasFired
      ? dueAt(Math.max(computed, createdAt(resource)), ', and it has never fired')
      : undefined;
  }
  const isBarren =
    lastTried > 0 && next > last && lastTried < last - (next - last) && (recorded > 0 || !unread.backups);
  return isBarren ? dueAt(last) : next ? dueAt(Math.max(next, computed ?? 0)) : undefined;
}

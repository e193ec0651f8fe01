import { CAUSES } from '../../../model/causes.ts';
import type { Evidence } from '../../../model/diagnosis.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import { typeOf } from '../../../model/kinds.ts';
import { containersOf, createdAt } from '../../../model/pods.ts';
import { adviceFor } from '../../../diagnosis/advice.ts';
import type { Database, Report } from '../../../diagnosis/database.ts';
import {
  currentLogOf,
  eventsAbout,
  explainLogs,
  isPlugin,
  type Explanation,
} from '../../../diagnosis/evidence.ts';
import { forDatabase, type DatabaseRule, type Rule, type RuleResult } from '../../../diagnosis/rule.ts';
import { isArchiveCause } from '../../../diagnosis/rules/archiving.ts';
import { describe, kubectl, quote, refTo, shellQuoted, testField } from '../../../diagnosis/wording.ts';
import { recognise } from '../../../logs/recognise.ts';
import { DAY, HOUR, instant, MINUTE, timestamp } from '../../../text/time.ts';
import { methodOf, outcomeOf } from '../backups.ts';
import { BACKUPS, type Backup, type CnpgSnapshot, type Schedule } from '../schemas.ts';
import { afterFailure } from './backup-steps.ts';
import { overdue } from './schedules.ts';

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
  const result = stuck(backup, database);
  const restart = restartDuring(backup, database);
  return {
    ...result,
    evidence: [...result.evidence, ...(restart ? [restart] : [])],
    grace:
      isUnderWay(backup) && !restart && !backup.status.error ? Math.max(RUNNING_LIMIT, 3 * usual) : undefined,
    background: true,
  };
};

/** A backup to an object store is a process in its pod, and older operators do not notice when that is gone. */
function restartDuring(backup: Backup, database: CnpgDatabase): Evidence | undefined {
  if (!isUnderWay(backup) || methodOf(backup) === 'volumeSnapshot') return undefined;
  const { pod } = database.instances.find(({ name }) => name === backup.status.instanceID?.podName) ?? {};
  const main = pod && containersOf(pod).find(({ name }) => name === database.container);
  const upSince = instant(main?.state?.running?.startedAt);
  // Until it has a start of its own, a Backup may have been waiting for this very pod.
  const began = instant(backup.status.startedAt);
  return pod && began && upSince > began
    ? {
        source: `Status of Pod/${pod.metadata.name}`,
        text: `restarted at ${timestamp(upSince)}, after the backup began`,
      }
    : undefined;
}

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
        command: [
          testField(
            database,
            `${BACKUP_TYPE} ${metadata.name}`,
            '.status.phase',
            shellQuoted(status.phase ?? ''),
          ),
          kubectl(database, `delete ${BACKUP_TYPE} ${metadata.name}`),
        ].join(' && '),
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

/** A Backup's status often has only the exit code of the program that took it. */
const HIDES_REASON = /exit (?:status|code) \d|rpc error|^failed$/;

/** The log of the pod that took it goes on to other things, so only a line that is recognised is quoted. */
function fromLogOf(backup: Backup | undefined, failedAt: number, database: CnpgDatabase): Explanation {
  const named = backup?.status.instanceID?.podName;
  const from = Math.min(failedAt, backup ? startedAt(backup) : Infinity) - MINUTE;
  const requests = database.instances.flatMap(({ name, pod, isPrimary }) =>
    pod && (named ? name === named : isPrimary) && createdAt(pod) <= failedAt
      ? containersOf(pod)
          .filter((container) => isPlugin(container, database) || container.name === database.container)
          .map((container) => currentLogOf(pod, container, from))
      : [],
  );
  const explanation = explainLogs(database, requests, 'backup');
  return explanation.known ? explanation : { ...explanation, evidence: [] };
}

const backupFailed: DatabaseRule<CnpgSnapshot> = (database) => {
  const failure = standingFailure(database);
  // A schedule goes on making Backups while the database sleeps.
  if (!failure || !database.hasServed || failure.report.text.includes('hibernated cluster')) return undefined;
  const { backup, report } = failure;
  const { since, ...evidence } = report;
  const fromStatus = recognise([report.text], 'backup', database.logs)?.signature;
  const fromLog =
    !fromStatus && HIDES_REASON.test(report.text) ? fromLogOf(backup, since, database) : undefined;
  const known = fromLog?.known ?? (fromStatus && { ...fromStatus, line: report.text });
  const schedule = activeSchedules(database).find((each) => !backup || methodOf(each) === methodOf(backup));
  const isOneOff =
    !schedule &&
    !(backup?.metadata.labels?.['cnpg.io/scheduled-backup'] && database.snapshot.unread.schedules);
  return {
    cause: known && isArchiveCause(known) ? known.cause : 'BackupFailed',
    object: backup ? refTo('Backup', backup) : database.ref,
    what: `its last backup${backup ? `, ${backup.metadata.name},` : ''} failed${known ? `: it ${known.meaning}` : ''}`,
    evidence: [...(fromLog?.evidence ?? []), evidence, ...(fromLog?.gaps ?? [])],
    fix: [
      // A backup that runs out of scratch space says nothing of the data's volume.
      ...(known?.cause === 'DiskFull' ? [] : adviceFor(known, undefined, database)),
      ...afterFailure(database, report.text, backup, schedule),
    ],
    logs: fromLog?.logs,
    since,
    grace: CAUSES.BackupFailed.grace,
    background: true,
    ...(isOneOff && { until: since + ONE_OFF_MEMORY, advisory: database.now >= since + ONE_OFF_MEMORY }),
  };
};

/** Backups go on, and the store only grows. One failure is no more than advice. */
const retentionFails: DatabaseRule<CnpgSnapshot> = (database) => {
  const { ref, snapshot, now } = database;
  const [event] = eventsAbout(database, ref.kind, snapshot.resource, 'RetentionPolicyFailed');
  if (!event || now >= lastSeen(event) + HOUR) return undefined;
  const { known, evidence, logs } = fromLogOf(undefined, lastSeen(event), database);
  return {
    cause: known && isArchiveCause(known) ? known.cause : 'BackupFailed',
    object: ref,
    what: `its old backups are not deleted${known ? `: it ${known.meaning}` : ''}`,
    evidence: [quote(event), ...evidence],
    fix: [
      {
        text: "Let the store's credentials list and delete under the backups' path. Delete nothing there by hand.",
        risk: 'change',
      },
    ],
    since: createdAt(event) || lastSeen(event),
    grace: 0,
    until: lastSeen(event) + HOUR,
    background: true,
    advisory: (event.count ?? 1) < 2,
    logs,
  };
};

const backupOverdue: DatabaseRule<CnpgSnapshot> = (database) => {
  // A schedule waits for its backup, and whether that takes too long is another rule's question.
  if (!database.hasServed || standing('unfinished', database).length > 0) return undefined;
  const late = activeSchedules(database).flatMap((schedule) => overdue(schedule, database) ?? []);
  return late.sort((a, b) => a.since - b.since)[0];
};

export const backupRules: Rule<CnpgSnapshot>[] = [
  forDatabase('stuck backup', backupStuck),
  { ...forDatabase('stuck backup', fencedByBackup), whilePaused: true },
  forDatabase('failed backup', backupFailed),
  forDatabase('backup schedule', backupOverdue),
  forDatabase('backup schedule', retentionFails),
];

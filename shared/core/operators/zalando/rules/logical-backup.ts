// spec.enableLogicalBackup: a CronJob runs pg_dumpall, on a replica where there is one. The operator never looks at the outcome.
import { CAUSES } from '../../../model/causes.ts';
import type { Evidence, Fix } from '../../../model/diagnosis.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import type { Job, Pod } from '../../../model/objects.ts';
import { conditionOf, containersOf, createdAt, lastActiveAt } from '../../../model/pods.ts';
import type { Database } from '../../../diagnosis/database.ts';
import { eventsAbout, explainExit, logOf, type Explanation } from '../../../diagnosis/evidence.ts';
import type { DatabaseRule } from '../../../diagnosis/rule.ts';
import { kubectl, patchSpec, quote, readLog, refTo } from '../../../diagnosis/wording.ts';
import { instant, MINUTE, timestamp } from '../../../text/time.ts';
import type { ZalandoSnapshot } from '../schemas.ts';

type ZalandoDatabase = Database<ZalandoSnapshot>;

/** The CronJob's status follows its Jobs a moment later. */
const STATUS_LAG = 10 * MINUTE;

const isTrue = (job: Job, type: string): boolean => conditionOf(job, type)?.status === 'True';

/** The Jobs since the last good backup, oldest first. Undefined if no backups are wanted. */
function sinceLastSuccess({ snapshot, hasServed }: ZalandoDatabase): Job[] | undefined {
  const [cronJob] = snapshot.backupCronJobs;
  if (!hasServed || !snapshot.resource.spec.enableLogicalBackup || cronJob?.spec.suspend) return undefined;
  const succeededAt = Math.max(
    instant(cronJob?.status.lastSuccessfulTime),
    ...snapshot.backupJobs.filter((job) => isTrue(job, 'Complete')).map(createdAt),
  );
  return snapshot.backupJobs
    .filter((job) => createdAt(job) > succeededAt)
    .sort((a, b) => createdAt(a) - createdAt(b));
}

function podsOf({ metadata }: Job, { snapshot }: Database): Pod[] {
  return snapshot.backupPods
    .filter((pod) => pod.metadata.ownerReferences?.some(({ name }) => name === metadata.name))
    .sort((a, b) => createdAt(a) - createdAt(b));
}

function backUpNow(database: Database, after: number): Fix {
  const cronJob = database.snapshot.backupCronJobs[0]?.metadata.name ?? `logical-backup-${database.name}`;
  const name = `${cronJob.slice(0, 48).replace(/\W$/, '')}-${Math.floor(after / 1000).toString(36)}`;
  return {
    text: 'Take a backup now. One that completes ends this.',
    command: kubectl(database, `create job ${name} --from=cronjob/${cronJob}`),
    risk: 'change',
  };
}

function remedyFor({ known, evidence }: Partial<Explanation>, database: Database): Fix[] {
  const line = evidence?.[0]?.text ?? '';
  const set = (text: string, parameters: object): Fix[] => [
    { text, command: patchSpec(database, { postgresql: { parameters } }), risk: 'change' },
  ];
  if (line.includes('conflict with recovery'))
    return set(
      'Have the leader keep the rows that a dump on a replica still reads. Its tables grow somewhat while a dump runs.',
      { hot_standby_feedback: 'on' },
    );
  const advice = {
    ObjectStoreAccessFailed:
      "Correct the bucket, endpoint or credentials in the operator's logical_backup settings.",
    OutOfMemory: "Raise logical_backup_memory_limit in the operator's configuration.",
  }[known?.cause as string];
  const text = advice ?? known?.advice;
  return text ? [{ text, risk: 'change' }] : [];
}

export const logicalBackupFailed: DatabaseRule<ZalandoSnapshot> = (database) => {
  const jobs = sinceLastSuccess(database);
  const job = jobs?.findLast((each) => isTrue(each, 'Failed'));
  if (!job) return jobs?.length === 0 ? failedAndGone(database) : undefined;
  const { name } = job.metadata;
  const condition = conditionOf(job, 'Failed');
  const status = {
    source: `Condition Failed of Job/${name}`,
    text: [condition?.reason, condition?.message].filter(Boolean).join(': '),
  };
  const pod = podsOf(job, database).findLast((each) => each.status.phase === 'Failed');
  const container = pod && containersOf(pod).find(({ state }) => state?.terminated?.exitCode);
  const exit = container?.state?.terminated;
  const explanation: Partial<Explanation> =
    pod && container && exit ? explainExit(database, { pod, container, exit }, 'archive') : {};
  const { known, evidence = [], gaps = [], logs } = explanation;
  const remedy = remedyFor(explanation, database);
  return {
    cause: known?.cause === 'ObjectStoreAccessFailed' ? known.cause : 'BackupFailed',
    object: refTo('Job', job),
    what: `its last logical backup failed${known ? `: it ${known.meaning}` : ''}`,
    evidence: [...evidence, status, ...gaps],
    fix: [
      ...(remedy.length === 0 && pod && container ? [readLog(database, logOf(pod, container))] : remedy),
      backUpNow(database, createdAt(job)),
    ],
    since: instant(condition?.lastTransitionTime),
    grace: CAUSES.BackupFailed.grace,
    background: true,
    logs,
  };
};

/** From 2.0 a Job is deleted a day after it ends, and then only the CronJob's status tells. */
function failedAndGone(database: ZalandoDatabase): ReturnType<DatabaseRule> {
  const [cronJob] = database.snapshot.backupCronJobs;
  if (!cronJob || cronJob.status.active?.length || database.snapshot.unread.backupJobs) return undefined;
  const [tried, succeeded] = [cronJob.status.lastScheduleTime, cronJob.status.lastSuccessfulTime].map(
    instant,
  );
  const hasRunSince = database.snapshot.backupJobs.some((job) => createdAt(job) >= (tried ?? 0));
  if (!tried || (succeeded ?? 0) >= tried || hasRunSince) return undefined;
  return {
    cause: 'BackupFailed',
    object: refTo('CronJob', cronJob),
    what: 'its last logical backup did not complete',
    evidence: [
      {
        source: `Status of CronJob/${cronJob.metadata.name}`,
        text: `last started at ${timestamp(tried)}, and ${succeeded ? `last succeeded at ${timestamp(succeeded)}` : 'has never succeeded'}`,
      },
    ],
    fix: [backUpNow(database, tried)],
    since: tried,
    grace: STATUS_LAG,
    background: true,
    inferred: true,
  };
}

function whyNotRunning(job: Job, database: Database): Evidence | undefined {
  const pod = podsOf(job, database).at(-1);
  if (pod?.status.phase === 'Pending') {
    const waiting = containersOf(pod).find(({ state }) => state?.waiting?.message)?.state?.waiting?.message;
    const [warning] = eventsAbout(database, 'Pod', pod, 'FailedMount', 'FailedCreatePodSandBox');
    const text = waiting ?? conditionOf(pod, 'PodScheduled')?.message;
    if (!text && warning) return quote(warning);
    return { source: `Status of Pod/${pod.metadata.name}`, text: text ?? 'Pending' };
  }
  const [refusal] = job.status.active ? [] : eventsAbout(database, 'Job', job, 'FailedCreate');
  return refusal && lastSeen(refusal) >= (pod ? lastActiveAt(pod) : 0) ? quote(refusal) : undefined;
}

/** A dump may rightly take hours, so only one that has not begun counts. No other starts while its Job is there. */
export const logicalBackupStuck: DatabaseRule<ZalandoSnapshot> = (database) => {
  const job = sinceLastSuccess(database)?.find((each) => !isTrue(each, 'Failed'));
  const evidence = job && whyNotRunning(job, database);
  if (!job || !evidence) return undefined;
  const { name } = job.metadata;
  return {
    cause: 'BackupStuck',
    object: refTo('Job', job),
    what: `its logical backup cannot start, and no other does while Job ${name} is there`,
    evidence: [evidence],
    fix: [
      {
        text: "Mend what keeps the pod from starting. Its image and resources come from the operator's logical_backup settings.",
        risk: 'change',
      },
      {
        text: 'Delete the Job, which keeps the settings that it was made with.',
        command: kubectl(database, `delete job ${name}`),
        risk: 'change',
      },
      backUpNow(database, createdAt(job)),
    ],
    since: Math.max(createdAt(job), ...podsOf(job, database).map(createdAt)),
    background: true,
  };
};

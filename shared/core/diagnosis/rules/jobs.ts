import { CAUSES, type Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import type { Pod } from '../../model/objects.ts';
import { conditionOf, containersOf, createdAt, lastActiveAt } from '../../model/pods.ts';
import type { Purpose } from '../../logs/signatures/signature.ts';
import { counted } from '../../text/plain.ts';
import { instant, MINUTE } from '../../text/time.ts';
import { adviceFor, afterEditing } from '../advice.ts';
import type { Database, Instance, Setup } from '../database.ts';
import { explainExit, logOf, startingPod, type Explanation } from '../evidence.ts';
import type { InstanceRule, LogRequest, RuleResult } from '../rule.ts';
import { releaseJob } from '../steps/sidecars.ts';
import { step } from '../steps/spec.ts';
import { kubectl, readLog, refTo, subject } from '../wording.ts';

const DEFAULT_BACKOFF_LIMIT = 6;
/** One or two failed attempts are common, and the next often succeeds. */
const FAILURES_THAT_COUNT = 3;

export const jobFailed: InstanceRule = (instance, database) => {
  const { setup } = instance;
  if (setup?.state !== 'failed') return undefined;
  const { name } = setup.job.metadata;
  const condition = conditionOf(setup.job, 'Failed') ?? conditionOf(setup.job, 'FailureTarget');
  const failure = lastFailure(instance, setup, database, `Job ${name} has failed for good`, {
    source: `Condition Failed of Job/${name}`,
    text: [condition?.reason, condition?.message].filter(Boolean).join(': '),
  });
  return {
    ...failure,
    fix: withRetry(failure.fix, instance, setup, database),
    since: instant(condition?.lastTransitionTime),
    grace: 0,
    terminal: 'job',
  };
};

/** The Job is made anew once the cause is mended. A failed upgrade is rolled back instead. */
function withRetry(steps: Fix[], instance: Instance, setup: Setup, database: Database): Fix[] {
  const why = 'the operator does nothing more while a failed Job is there';
  const retry = setup.purpose !== 'upgrade' && database.recipes.retryJob?.(instance, setup, database, why);
  if (!retry) return steps;
  const mended = steps.findLastIndex(({ risk }) => risk === 'change' || risk === 'disruptive') + 1;
  // A step that would make it anew on some condition says nothing more.
  const rest = steps.slice(mended).filter(({ command }) => command !== retry.command);
  return [...steps.slice(0, mended), retry, ...rest];
}

export const jobKeepsFailing: InstanceRule = (instance, database) => {
  const { setup } = instance;
  if (setup?.state !== 'unfinished') return undefined;
  const { job, attempts } = setup;
  const failed = attempts.filter(({ status }) => status.phase === 'Failed');
  const failures = Math.max(job.status.failed ?? 0, failed.length);
  if (failures < FAILURES_THAT_COUNT || outlastsFailures(startingPod(instance), failed, database.now))
    return undefined;
  return {
    ...lastFailure(
      instance,
      setup,
      database,
      `Job ${job.metadata.name} keeps failing and is still retrying`,
      {
        source: `Status of Job/${job.metadata.name}`,
        text: `${failures} of ${counted((job.spec.backoffLimit ?? DEFAULT_BACKOFF_LIMIT) + 1, 'attempt')} failed`,
      },
    ),
    since: failed[0] ? lastActiveAt(failed[0]) : createdAt(job),
  };
};

/** An attempt that runs well past the point where the others failed has probably got over their trouble. */
function outlastsFailures(current: Pod | undefined, failed: Pod[], now: number): boolean {
  if (current?.status.phase !== 'Running') return false;
  const longest = Math.max(0, ...failed.map((pod) => lastActiveAt(pod) - createdAt(pod)));
  return now - lastActiveAt(current) > longest + 2 * MINUTE;
}

export const causeByPurpose: Partial<Record<Purpose, Cause>> = {
  restore: 'RestoreFailed',
  clone: 'CloneFailed',
  import: 'ImportFailed',
  upgrade: 'UpgradeFailed',
};

/** Without a log, only a cause that a better one may replace can be given. */
function withoutLog({ purpose }: Setup): Cause {
  const cause = causeByPurpose[purpose];
  return cause && CAUSES[cause].isFallback ? cause : 'JobFailed';
}

const LEFTOVERS = /failed upgrade|PGData (?:director\w{1,3} )?already exist|exists but is not empty/;

/** What a failed attempt leaves behind can be all that the later ones complain of. */
function orFirstAttempt(
  last: Explanation,
  setup: Setup,
  lastPod: Pod,
  database: Database,
): Explanation & { quoted?: LogRequest } {
  const [pod] = setup.attempts;
  const container = pod && containersOf(pod).find(({ name }) => name === setup.container);
  const exit = container?.state?.terminated;
  if (!pod || pod === lastPod || !container || !exit?.exitCode) return last;
  const first = explainExit(database, { pod, container, exit }, setup.purpose);
  const isAftermath = last.evidence.some(({ text }) => LEFTOVERS.test(text));
  const logs = [...last.logs, ...first.logs];
  return isAftermath && first.gaps.length === 0
    ? { ...first, logs, quoted: logOf(pod, container) }
    : { ...last, logs };
}

function lastFailure(
  instance: Instance,
  setup: Setup,
  database: Database,
  headline: string,
  jobStatus: RuleResult['evidence'][number],
): Omit<RuleResult, 'since'> {
  const common = { object: refTo('Job', setup.job), provisioning: true };
  const pod = setup.attempts.findLast(({ status }) => status.phase === 'Failed');
  const crashed = (pod ? containersOf(pod) : []).filter(({ state }) => state?.terminated?.exitCode);
  const container = crashed.find(({ name }) => name === setup.container) ?? crashed[0];
  const exit = container?.state?.terminated;
  if (!pod || !container || !exit) {
    const podStatus = pod?.status.message
      ? [{ source: `Status of Pod/${pod.metadata.name}`, text: pod.status.message }]
      : [];
    const command = kubectl(database, `logs job/${setup.job.metadata.name} -c ${setup.container}`);
    return {
      ...common,
      cause: withoutLog(setup),
      what: headline,
      evidence: [...podStatus, jobStatus],
      fix: [
        step('read', "Read the Job's log, if any of its pods is left.", command),
        ...adviceFor({ cause: 'JobFailed' }, instance, database),
      ],
      logs: pod && [
        {
          pod: pod.metadata.name,
          container: setup.container,
          previous: false,
          run: pod.metadata.uid,
          live: false,
        },
      ],
    };
  }

  const last = explainExit(database, { pod, container, exit }, setup.purpose);
  const { known, evidence, gaps, logs, quoted } = orFirstAttempt(last, setup, pod, database);
  // The log shows that the restore or the copy itself failed, even when no signature knows the words.
  const fromPurpose =
    container.name === setup.container && evidence.length > 1 ? causeByPurpose[setup.purpose] : undefined;
  const cause = known?.cause ?? fromPurpose ?? withoutLog(setup);
  return {
    ...common,
    cause,
    what: known ? `${subject(instance, database)} ${known.meaning}. ${headline}` : headline,
    evidence: [...evidence, jobStatus, ...gaps],
    fix: [
      ...adviceFor(known ?? { cause, line: evidence[0]?.text }, instance, database),
      readLog(database, quoted ?? logOf(pod, container)),
    ],
    logs,
  };
}

/** The work is done, but an injected container keeps the pod, and so the Job, from finishing. */
export const sidecarHoldsJob: InstanceRule = (instance, database) => {
  const { setup } = instance;
  const pod = instance.pod ? undefined : startingPod(instance);
  const containers = pod?.status.containerStatuses ?? [];
  const done = containers.find(({ name }) => name === setup?.container)?.state?.terminated;
  const sidecar = containers.find(({ state }) => state?.running);
  if (!setup || !pod || !done || !sidecar) return undefined;
  return {
    cause: 'SidecarBlocksJob',
    object: refTo('Job', setup.job),
    what: `container ${sidecar.name} keeps Job ${setup.job.metadata.name} from finishing`,
    evidence: [
      {
        source: `Status of Pod/${pod.metadata.name}`,
        text: `${setup.container} exited with code ${done.exitCode}; ${sidecar.name} is still running`,
      },
    ],
    fix: [...releaseJob(sidecar.name, database), ...afterEditing(instance, database)],
    since: instant(done.finishedAt),
    provisioning: true,
  };
};

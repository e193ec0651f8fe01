// A restore or a copy may rightly take hours, so only its log can show that it waits for something in vain.
import { CAUSES, type Cause } from '../../model/causes.ts';
import type { Pod } from '../../model/objects.ts';
import { containersOf, lastActiveAt } from '../../model/pods.ts';
import { recognise } from '../../logs/recognise.ts';
import type { Purpose } from '../../logs/signatures/signature.ts';
import { REPLAYING } from '../../logs/topics.ts';
import { DAY, MINUTE, timestamp } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance, Known } from '../database.ts';
import { currentLogOf, explainLogs, isPlugin } from '../evidence.ts';
import type { LogRequest, RuleResult } from '../rule.ts';
import { activityOf, ongoing, progressOf, PROGRESS_LASTS, type Ongoing } from '../spells.ts';
import { afterEditing, onlyIf } from '../steps/spec.ts';
import { readLog, refTo } from '../wording.ts';
import { causeByPurpose } from './jobs.ts';

/** A failing copy may be retried for ever, so it cannot go wholly without a limit. */
export const COPY_LIMIT = 7 * DAY;
/** Most Jobs that make an instance are over by then, and their logs need not be read. */
const UNWATCHED = MINUTE;
/** For errors that are not seen to go on: a log has no times, or has fallen silent after them. */
const QUIET = 10 * MINUTE;
/** An error that nothing recognises may be one that the work goes on in spite of. */
const UNKNOWN_ERROR = 2 * MINUTE;

interface Hang extends Pick<RuleResult, 'since' | 'seenUntil' | 'allowance' | 'evidence'> {
  known: Known & { meaning: string };
}

export function setupHangs(instance: Instance, pod: Pod, database: Database): RuleResult | undefined {
  const startedAt = lastActiveAt(pod);
  const requests = containersOf(pod)
    .filter(
      (container) =>
        container.state?.running &&
        (!instance.setup || container.name === instance.setup.container || isPlugin(container, database)),
    )
    .map((container) => ({ ...currentLogOf(pod, container, 0), wantedAt: startedAt + UNWATCHED }));
  const main = requests.find(({ container }) => container === instance.setup?.container) ?? requests[0];
  if (!main) return undefined;
  const step = instance.setup?.purpose ?? (database.hasServed ? 'clone' : database.origin);
  const progress = progressOf(database, main);
  const hang =
    paused(database, main, step) ??
    awaitsArchive(database, main, step) ??
    (progress && progress.idleFor < UNWATCHED
      ? undefined
      : (retried(database, requests, step, startedAt) ??
        repeated(database, main, step) ??
        idle(database, main, step)));

  const { name } = pod.metadata;
  const common = { object: refTo('Pod', pod), provisioning: true, logs: requests };
  if (hang) {
    const { known, ...seen } = hang;
    return {
      ...common,
      ...seen,
      cause: known.cause,
      what: `${name} is still running, and ${known.meaning}`,
      fix: [...adviceFor(known, instance, database), readLog(database, main)],
    };
  }
  return {
    ...common,
    cause: 'ProvisioningStalled',
    what: `${name} is still running`,
    evidence: [{ source: `Status of Pod/${name}`, text: `running since ${timestamp(startedAt)}` }],
    fix: [readLog(database, main), ...onlyIf('it makes no progress', afterEditing(instance, database))],
    since: startedAt + QUIET,
    stepLimit: COPY_LIMIT,
    notBefore: progress && progress.time + PROGRESS_LASTS,
    routine: true,
    // An error that begins to repeat is most likely at the start.
    recheckAt: database.now - startedAt < QUIET ? database.now + UNWATCHED : undefined,
  };
}

function causeOf(step: Purpose): Cause {
  return causeByPurpose[step] ?? 'JobFailed';
}

function hangOf(database: Database, { line, ...seen }: Ongoing, step: Purpose, meaning: string): Hang {
  const signature = recognise([line], step, database.logs)?.signature;
  return { ...seen, known: { cause: causeOf(step), meaning, ...signature, line } };
}

/** Replay that has paused waits for a person, and nobody is told. */
function paused(database: Database, log: LogRequest, step: Purpose): Hang | undefined {
  const trouble = ongoing(database, log, 'paused');
  return trouble && hangOf(database, trouble, step, 'has paused its recovery');
}

export function awaitsArchive(database: Database, log: LogRequest, step: Purpose): Hang | undefined {
  const trouble = ongoing(database, log, 'awaiting the archive');
  if (!trouble) return undefined;
  const { known, ...seen } = hangOf(database, trouble, step, 'waits for its source to archive WAL');
  const advice = "Make the source's WAL archiving work. The copy then finishes by itself.";
  return { ...seen, known: { ...known, advice }, allowance: QUIET };
}

/** An error of a kind that the step retries for ever. */
function retried(database: Database, logs: LogRequest[], step: Purpose, startedAt: number): Hang | undefined {
  const { known, evidence } = explainLogs(database, logs, step);
  if (!known || !CAUSES[known.cause].isRetried) return undefined;
  const log = logs.find(({ pod, container }) => evidence[0]?.source === `Log of ${pod}/${container}`);
  const activity = log && activityOf(database, log);
  if (!activity) return { known, evidence, since: startedAt + QUIET };
  const trouble = ongoing(database, log, 'repeated error');
  if (trouble) return { known, evidence, since: trouble.since, seenUntil: trouble.seenUntil };
  const lastWords = activity.spells.find(({ topic }) => topic === 'repeated error');
  return lastWords && { known, evidence, since: lastWords.last + QUIET };
}

function repeated(database: Database, log: LogRequest, step: Purpose): Hang | undefined {
  const trouble = ongoing(database, log, 'repeated error');
  return (
    trouble && { ...hangOf(database, trouble, step, 'keeps failing on one error'), allowance: UNKNOWN_ERROR }
  );
}

function idle(database: Database, log: LogRequest, step: Purpose): Hang | undefined {
  const progress = progressOf(database, log);
  if (!progress || !REPLAYING.test(progress.text) || progress.idleFor < 2 * PROGRESS_LASTS) return undefined;
  return {
    known: { cause: causeOf(step), meaning: 'its replay of WAL has stopped advancing' },
    evidence: [{ source: `Log of ${log.pod}/${log.container}`, text: progress.text }],
    since: progress.time,
  };
}

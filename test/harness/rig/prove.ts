// Takes one fault from a healthy database to its outcome, with pgwhy live beside it.
import { missesOf } from '../cases/cases.ts';
import { eventually, sleep } from '../support/wait.ts';
import { watch } from './api.ts';
import { follow } from './follow.ts';
import { foresee } from './foresee.ts';
import { SCRAPED, scrapedTimings, SHORT_TIMINGS, startLive } from './live.ts';
import { outcomeOf } from './steps.ts';

/** In seconds. Mending may have to outlast the kubelet's longest back-off. */
const PATIENCE = { report: 300, diagnosis: 120, mending: 420, resolution: 120 };

/** Seconds for the last scrape, and for the message. */
const DELIVERY = 2;

/** Longer than the default `settle`, and than a message takes to arrive. */
const AFTERMATH = 30_000;

async function rightDiagnosis(live, fault, result) {
  const report = await live.diagnose();
  const finding = report.findings.find(({ severity }) => severity !== 'info');
  result.cause = finding?.cause;
  const misses = missesOf(report, fault);
  if (misses.length > 0) throw new Error(misses.join('; '));
  return finding;
}

async function untilMended(db, fault) {
  const check = async () => {
    if (!(await db.isHealthy())) throw new Error('the database is not healthy');
    if (fault.isMended && !(await fault.isMended(db))) throw new Error('the fault remains');
    await db.checkServes();
  };
  await eventually(check, PATIENCE.mending * 1000, 3000);
}

/** When the API server first showed an exit of the database's container that was not the rig's own SIGKILL. */
function watchFirstExit(db) {
  const first = {};
  watch(`/api/v1/namespaces/${db.namespace}/pods`, ({ metadata, status }) => {
    const own = status.containerStatuses?.find(({ name }) => name === db.container);
    const exit = own?.state.terminated;
    if (exit && !metadata.ownerReferences?.some(({ kind }) => kind === 'Job') && exit.exitCode !== 137)
      first.time ??= Date.now();
  });
  return first;
}

// Each of these sets the outcome that stands if its next part fails.

/** What was applied before the fault, and all of a routine, went through. */
function judgeForecast(fault, beforeFault, ofFault, result) {
  const groundless = [...beforeFault, ...(fault.isForeseen ? [] : ofFault)];
  result.outcome = 'false alarm';
  if (groundless.length > 0) throw new Error(`check --live foresaw ${groundless.join(', ')}`);
  result.outcome = 'not foreseen';
  result.foreseen = ofFault.find((id) => fault.cause.includes(id));
  if (fault.isForeseen && !result.foreseen)
    throw new Error(`check --live foresaw ${ofFault[0] ?? 'nothing'}`);
  result.outcome = 'rig failed';
}

async function stayQuiet({ db, live, result }) {
  await db.untilHealthy();
  await eventually(() => db.checkServes(), 60_000, 2000);
  await sleep(AFTERMATH);
  result.outcome = 'false alarm';
  result.cause = live.events[0]?.data.incident.finding.cause;
  if (live.posts.length + live.events.length > 0) throw new Error(live.posts[0]?.text ?? live.events[0].type);
  result.outcome = 'silent';
}

async function report({ db, fault, live, result, say, shownAt }) {
  result.outcome = 'not reported';
  await db.until('an incident', () => live.isOpen() && live.posts.length > 0, PATIENCE.report);
  say(`Slack: ${live.posts[0].text}`);
  if (fault.isScraped) {
    const named = () => live.posts.find(({ text }) => text.includes(fault.cause[0]));
    const { time } = await db.until(`a message of ${fault.cause[0]}`, named, PATIENCE.diagnosis);
    result.outcome = 'reported late';
    result.seconds = Math.max(0, Math.round((time - shownAt) / 1000));
    if (result.seconds > SCRAPED.grace + SCRAPED.interval + DELIVERY)
      throw new Error(`after ${result.seconds} s`);
  }
  result.outcome = 'misdiagnosed';
  return eventually(() => rightDiagnosis(live, fault, result), PATIENCE.diagnosis * 1000, 10_000);
}

async function measure(trial, firstExit) {
  await report(trial);
  const seconds = Math.round((trial.live.posts[0].time - firstExit.time) / 100) / 10;
  Object.assign(trial.result, {
    outcome: 'measured',
    seconds,
    detail: `${seconds} s from the first failed exit to Slack`,
  });
}

async function mend(trial) {
  const { db, fault, live, result, say } = trial;
  const { fix } = await report(trial);
  result.outcome = 'step failed';
  const taken = fault.isAutomatic ? [] : await follow(fix, fault, db, { path: live.path, say });
  result.commands = taken.flatMap(({ command }) => command?.replaceAll(db.namespace, 'db') ?? []);
  result.outcome = 'not mended';
  await untilMended(db, fault);
  result.outcome = 'not resolved';
  await db.until('the incident to resolve', () => !live.isOpen(), PATIENCE.resolution);
  result.outcome = fault.isAutomatic ? 'mended by pgwhy' : outcomeOf(taken);
}

/** Returns the `outcome`, the `cause` that pgwhy gave, and for a failure its `detail`. */
export async function prove({ db, fault, say }, bringAbout) {
  const result = { outcome: 'rig failed' };
  let live;
  try {
    const foreseen = fault.isForeseen || fault.kind === 'fine' ? foresee(db) : [];
    await fault.before?.(db);
    const groundless = foreseen.splice(0);
    const hasDefaults = fault.kind === 'fine' || fault.isTimed;
    live = await startLive(db, {
      ...(!hasDefaults && SHORT_TIMINGS),
      ...(fault.isScraped && scrapedTimings(fault.cause)),
      ...fault.config,
    });
    const firstExit = fault.isTimed && watchFirstExit(db);
    const shownAt = await bringAbout();
    db.onManifest = undefined;
    judgeForecast(fault, groundless, foreseen, result);
    const trial = { db, fault, live, result, say, shownAt };
    await (fault.kind === 'fine'
      ? stayQuiet(trial)
      : fault.isTimed
        ? measure(trial, firstExit)
        : mend(trial));
  } catch (error) {
    result.detail = error.message;
  } finally {
    await live?.stop();
  }
  return result;
}

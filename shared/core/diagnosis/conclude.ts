// From ranked candidates to findings, health and conditions, and what could be read to say more.
import type { Diagnosis, Finding, Fix, LastKnown, Ranking } from '../model/diagnosis.ts';
import { sentence } from '../text/plain.ts';
import { MINUTE, timestamp, wholeSeconds } from '../text/time.ts';
import { conditionsFor, type ConditionSettings } from './conditions.ts';
import type { Database } from './database.ts';
import { unreadFieldsOf } from './evidence.ts';
import { healthOf } from './health.ts';
import { lastKnownOf, restsOnOperatorLog } from './last-known.ts';
import { onsetOf } from './onset.ts';
import { rankingOf } from './rank/rank.ts';
import type { Candidate, LogQuery } from './rule.ts';
import { logWantedAt } from './run-rules.ts';
import { readyLogs } from './spells.ts';

export interface Conclusion {
  diagnosis: Diagnosis;
  /** One for each finding. */
  rankings: Ranking[];
  /** Logs that could make the diagnosis more specific. */
  logs: LogQuery[];
  wantsOperatorLog: boolean;
  /** The log of a ready pod or of the operator shows trouble, so the next snapshot must be thorough too. */
  restsOnReadyLogs: boolean;
  /** To be stored, and given to the next diagnosis of this database. */
  lastKnown: () => LastKnown[];
  /** A finding rests on absence or arithmetic, and should be confirmed by a live read. */
  inferred: boolean;
  /** By stage, the start of each trouble that no object dates. */
  undated: Record<string, number>;
  /** When the diagnosis may change although no object does. */
  recheckAt?: number;
}

/** How often to look again at a failure, since running logs and long attempts change no object. */
const FAILING_RECHECK = 5 * MINUTE;

/** Advice that is worked out on top of a diagnosis, in place of a candidate's own. */
export interface Suggestion {
  candidate: Candidate;
  fix: Fix[];
  /** When time alone may change it. */
  times: number[];
}

/** `candidates` are ranked. `unwatched` gives the database without what a watcher has witnessed. */
export function conclude(
  database: Database,
  candidates: Candidate[],
  suggestions: Suggestion[],
  settings: ConditionSettings,
  unwatched?: () => Database,
): Conclusion {
  const assessment = healthOf(
    database,
    candidates.filter(({ advisory }) => !advisory),
  );
  const { health, summary, due } = assessment;
  const pending = candidates.filter(({ dueAt }) => dueAt > database.now);

  const advice = candidates.filter(({ advisory, dueAt }) => advisory && dueAt <= database.now);
  const reported = [...due, ...advice];
  const findings = reported.map((candidate, index): Finding => {
    const { cause, object, what, evidence, fix, advisory } = candidate;
    const onset = onsetOf(candidate, database, unwatched);
    return {
      cause,
      severity: advisory ? 'info' : health === 'Down' ? 'critical' : 'warning',
      object,
      summary: index === 0 && !advisory ? summary : sentence(what),
      ...(onset !== undefined && { since: wholeSeconds(timestamp(onset)) }),
      evidence: index === 0 ? [...evidence, ...unreadFieldsOf(database)] : evidence,
      fix: suggestions.find((each) => each.candidate === candidate)?.fix ?? fix,
    };
  });
  // Without the pods there are no findings, but what does not rest on them must not be forgotten.
  const isRemembered = (candidate: Candidate): boolean =>
    due.includes(candidate) ||
    candidate.recalled !== undefined ||
    (Boolean(candidate.background) && !candidate.advisory && candidate.dueAt <= database.now);
  const logs = candidates.flatMap((candidate) =>
    (candidate.logs ?? []).filter((log) => logWantedAt(candidate, log) <= database.now),
  );
  const wantsOperatorLog = candidates.some(({ operatorLogAt = Infinity }) => operatorLogAt <= database.now);
  const mayLogMore =
    wantsOperatorLog ||
    logs.some(({ live }) => live) ||
    due.some((candidate) => candidate.logs?.length && !candidate.terminal);
  const rechecks = [
    ...candidates.flatMap((candidate) => [
      candidate.dueAt,
      candidate.until ?? 0,
      candidate.recheckAt ?? 0,
      candidate.operatorLogAt ?? 0,
      ...(candidate.logs ?? []).map((log) => logWantedAt(candidate, log)),
    ]),
    ...suggestions.flatMap(({ times }) => times),
    mayLogMore ? database.now + FAILING_RECHECK : 0,
  ].filter((time) => time > database.now && time < Infinity);
  return {
    diagnosis: {
      health,
      summary,
      findings,
      conditions: conditionsFor(database, assessment, settings),
      pending: [
        ...new Set(
          pending.flatMap(({ cause, routine, background }) => (routine || background ? [] : [cause])),
        ),
      ],
      ...(health === 'Down' && due[0]?.conclusive && { isConclusive: true }),
    },
    rankings: reported.map(rankingOf),
    // A snapshot holds one excerpt for each container.
    logs: [...logs, ...readyLogs(database)]
      .filter(
        (log, index, all) =>
          all.findIndex(({ pod, container }) => pod === log.pod && container === log.container) === index,
      )
      .map((log) => ({ ...log, dialect: database.logs })),
    wantsOperatorLog: wantsOperatorLog || Boolean(database.snapshot.isThorough),
    restsOnReadyLogs: candidates.some((each) => each.readyLog ?? restsOnOperatorLog(each)),
    lastKnown: () => lastKnownOf(candidates.filter(isRemembered), database),
    inferred: due.some(({ inferred }) => inferred),
    undated: Object.fromEntries(candidates.flatMap((it) => (it.undated ? [[it.stage, it.since]] : []))),
    recheckAt: rechecks.length > 0 ? Math.min(...rechecks) : undefined,
  };
}

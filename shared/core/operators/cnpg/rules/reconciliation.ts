// The operator fails or waits at the same step in every pass, and only its log says so.
import type { Database } from '../../../diagnosis/database.ts';
import { eventsAbout } from '../../../diagnosis/evidence.ts';
import { recogniseRefusal } from '../../../diagnosis/refusals.ts';
import { forDatabase, type RuleResult } from '../../../diagnosis/rule.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { operatorSays, readOperatorLog } from '../../../diagnosis/wording.ts';
import type { Line } from '../../../logs/operator.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import { instant, MINUTE } from '../../../text/time.ts';
import { firstLoggedAt, holdsUntil, quoteLine, standingLines } from '../operator-log.ts';
import { HEALTHY_PHASE } from '../phases.ts';
import { wakeOperator } from '../recipes/restart.ts';
import { meaningOf } from '../reconciler-errors.ts';
import type { CnpgSnapshot } from '../schemas.ts';

/** The API server's own trouble is no database's. */
const OF_THE_API =
  /etcdserver|too many requests|the server (?:is currently unable|was unable)|:6?443\b.{0,300}(?:refused|timeout|reset|EOF)|leader election/i;
/** Phases in which the operator rightly waits for a person or for its turn. */
const AT_REST = [HEALTHY_PHASE, 'Waiting for user action', 'Cluster upgrade delayed'];
/** It may be a coincidence that an error which nothing recognises comes twice. */
const REPEATS_OF_UNKNOWN = 3;
/** After the last instance is ready, the phase follows well within this. */
const SETTLING = 5 * MINUTE;
/** Kubernetes lets a repeated Event through every five minutes. */
const EVENT_LASTS = 10 * MINUTE;

export const reconciliationRule = forDatabase<CnpgSnapshot>('reconciliation', (database) => {
  const { operator, instances } = database;
  if (operator.suspended || operator.error) return undefined;
  const isWhole = database.serving && instances.every(({ ready, fenced }) => ready || fenced);
  const lines = standingLines(database).filter((line) => database.now < endOf(line, database));
  const [result] = [
    ...lines.flatMap((line) => recognised(line, isWhole, database) ?? []),
    ...(isWhole ? lines.flatMap((line) => unrecognised(line, database) ?? []) : []),
  ];
  return result ?? reasonToRead(isWhole, database);
});

function endOf(line: Line, database: Database): number {
  return meaningOf(line.text)?.seemsOver?.(database) ? instant(line.time) + MINUTE : holdsUntil(line);
}

function fromLine(line: Line, database: Database): Omit<RuleResult, 'cause' | 'what' | 'fix'> {
  return {
    object: database.ref,
    evidence: [quoteLine(line), ...(database.operator.claimsHealthy ? [] : operatorSays(database))],
    since: firstLoggedAt(line),
    seenUntil: instant(line.time),
    until: endOf(line, database),
    operatorLogAt: 0,
    background: true,
  };
}

function recognised(line: Line, isWhole: boolean, database: Database): RuleResult | undefined {
  const meaning = meaningOf(line.text);
  if (!meaning) return undefined;
  const { cause, what } = meaning;
  const result = { ...fromLine(line, database), cause, what, fix: meaning.steps(database) };
  const isAwaited = database.instances.some(
    ({ awaited, setup }) => awaited.length > 0 && setup?.state !== 'unfinished',
  );
  if (isWhole || !(isAwaited || database.switchover)) return result;
  // The objects show that the operator is late, and for how long.
  return {
    ...result,
    since: database.progressedAt,
    seenUntil: undefined,
    background: false,
    provisioning: isAwaited,
    inferred: true,
  };
}

function unrecognised(line: Line, database: Database): RuleResult | undefined {
  if ((line.repeated?.count ?? 1) < REPEATS_OF_UNKNOWN || OF_THE_API.test(line.text)) return undefined;
  const refusal = recogniseRefusal(line.text, database);
  const what = 'the operator fails in every pass, and so applies no change to it';
  return {
    ...fromLine(line, database),
    cause: refusal?.cause ?? 'OperatorError',
    what: refusal ? `${what}: ${refusal.because}` : what,
    fix: [
      ...(refusal?.fix ?? [
        step(
          'change',
          'Correct what the error names. If it began with a change to the spec, undo that change.',
        ),
      ]),
      ...wakeOperator(database),
      readOperatorLog(database),
    ],
    allowance: 3 * MINUTE,
  };
}

/** Never a finding: it only has the log read, where the objects hint that the operator is stuck. */
function reasonToRead(isWhole: boolean, database: Database<CnpgSnapshot>): RuleResult | undefined {
  const { operator, snapshot, ref, now, switchover, progressedAt } = database;
  const isBehind = switchover ?? (isWhole && operator.phase && !AT_REST.includes(operator.phase));
  const [event] = eventsAbout(
    database,
    ref.kind,
    snapshot.resource,
    'PrimaryStatusCheckFailed',
    'PrimaryLeaseConflict',
    'InvalidCASecret',
  );
  const isWarned = event && now < lastSeen(event) + EVENT_LASTS;
  if (!isBehind && !isWarned) return undefined;
  return {
    cause: 'OperatorError',
    object: ref,
    what: 'the operator may be stuck',
    evidence: [],
    fix: [],
    since: progressedAt,
    notBefore: Infinity,
    operatorLogAt: progressedAt + (switchover ? 2 * MINUTE : SETTLING),
    background: true,
  };
}

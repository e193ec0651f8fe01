import type { Diagnosis, Finding, LastKnown } from '../contracts/diagnosis.ts';
import type { Snapshot } from '../contracts/snapshot.ts';
import { adapters } from '../operators/registry.ts';
import type { RebuildSettings } from '../rebuild/candidate.ts';
import { suggestions } from '../rebuild/suggest.ts';
import { sentence } from '../text/plain.ts';
import { MINUTE } from '../text/time.ts';
import { conditionsFor, type ConditionSettings } from './conditions.ts';
import { unreadFieldsOf } from './evidence.ts';
import { lastKnownOf, withLastKnown } from './last-known.ts';
import { DEFAULT_GRACE, suspect } from './suspect.ts';
import type { Charge, LogRequest } from './suspicion.ts';
import { judge } from './verdict.ts';

export interface DiagnosisSettings extends RebuildSettings {
  conditions: ConditionSettings;
}

export interface Examination {
  diagnosis: Diagnosis;
  /** Logs that could make the diagnosis more specific. */
  logs: LogRequest[];
  wantsOperatorLog: boolean;
  /** To be given to the next diagnosis of this database. */
  lastKnown: LastKnown[];
  /** A finding rests on absence or arithmetic, and should be confirmed by a live read. */
  inferred: boolean;
  /** A replica has trouble of a kind that a rebuild can mend. */
  suggestsRebuild: boolean;
  /** When the diagnosis may change although no object does. */
  recheckAt?: number;
}

/** How often to look again at a failure, since running logs and long attempts change no object. */
const FAILING_RECHECK = 5 * MINUTE;

/** A pure function, whose only clock is the snapshot's. `earlier` findings stand while their evidence is unread. */
export function diagnose(
  snapshot: Snapshot,
  settings: DiagnosisSettings,
  earlier: LastKnown[] = [],
): Examination {
  const database = adapters[snapshot.operator].model(snapshot);
  const charges = withLastKnown(suspect(database, settings.grace), earlier, database);
  const verdict = judge(
    database,
    charges.filter(({ advisory }) => !advisory),
  );
  const { health, summary, due } = verdict;
  const pending = charges.filter(({ dueAt }) => dueAt > database.now);

  const rebuilds =
    snapshot.operator === 'cnpg'
      ? suggestions({ database, cluster: snapshot.resource, charges, settings: settings.remediation }).filter(
          ({ charge }) => due.includes(charge),
        )
      : [];

  const advice = charges.filter(({ advisory, dueAt }) => advisory && dueAt <= database.now);
  const findings = [...due, ...advice].map(
    ({ cause, object, what, evidence, fix, advisory }, index): Finding => ({
      cause,
      severity: advisory ? 'info' : health === 'Down' ? 'critical' : 'warning',
      object,
      summary: index === 0 && !advisory ? summary : sentence(what),
      evidence: index === 0 ? [...evidence, ...unreadFieldsOf(database)] : evidence,
      fix: rebuilds.find(({ charge }) => charge.fix === fix)?.fix ?? fix,
    }),
  );
  const logs = charges.flatMap((charge) =>
    (charge.logs ?? []).filter((log) => logWantedAt(charge, log) <= database.now),
  );
  const wantsOperatorLog = charges.some(({ operatorLogAt = Infinity }) => operatorLogAt <= database.now);
  const mayLogMore =
    wantsOperatorLog ||
    logs.some(({ live }) => live) ||
    due.some((charge) => charge.logs?.length && !charge.terminal);
  const rechecks = [
    ...charges.flatMap((charge) => [
      charge.dueAt,
      charge.until ?? 0,
      charge.operatorLogAt ?? 0,
      ...(charge.logs ?? []).map((log) => logWantedAt(charge, log)),
    ]),
    ...rebuilds.flatMap(({ times }) => times),
    mayLogMore ? database.now + FAILING_RECHECK : 0,
  ].filter((time) => time > database.now);
  return {
    diagnosis: {
      health,
      summary,
      findings,
      conditions: conditionsFor(database, verdict, settings.conditions),
      pending: [
        ...new Set(
          pending.flatMap(({ cause, routine, background }) => (routine || background ? [] : [cause])),
        ),
      ],
    },
    // A snapshot holds one excerpt for each container.
    logs: logs.filter(
      (log, index) =>
        logs.findIndex(({ pod, container }) => pod === log.pod && container === log.container) === index,
    ),
    wantsOperatorLog,
    lastKnown: lastKnownOf(
      charges.filter((charge) => charge.recalled ?? due.includes(charge)),
      database,
    ),
    inferred: due.some(({ inferred }) => inferred),
    suggestsRebuild: rebuilds.length > 0,
    recheckAt: rechecks.length > 0 ? Math.min(...rechecks) : undefined,
  };
}

/** A log can change the cause, and with it the grace period, so it is read before a long one ends. */
function logWantedAt({ since, dueAt, background }: Charge, { live }: LogRequest): number {
  if (background) return dueAt;
  return live ? Math.min(dueAt, since + DEFAULT_GRACE) : 0;
}

import type { Diagnosis, Finding } from '../contracts/diagnosis.ts';
import type { Snapshot } from '../contracts/snapshot.ts';
import { adapters } from '../operators/registry.ts';
import { sentence } from '../text/plain.ts';
import { MINUTE } from '../text/time.ts';
import { conditionsFor, type ConditionSettings } from './conditions.ts';
import { DEFAULT_GRACE, suspect, type Charge, type Grace } from './suspect.ts';
import type { LogRequest } from './suspicion.ts';
import { judge } from './verdict.ts';

export interface DiagnosisSettings {
  grace: Grace;
  conditions: ConditionSettings;
}

export interface Examination {
  diagnosis: Diagnosis;
  /** Logs that could make the diagnosis more specific. */
  logs: LogRequest[];
  /** A finding rests on absence or arithmetic, and should be confirmed by a live read. */
  inferred: boolean;
  /** When the diagnosis may change although no object does. */
  recheckAt?: number;
}

/** How often to look again at a failure, since running logs and long attempts change no object. */
const FAILING_RECHECK = 5 * MINUTE;

/** A pure function of the snapshot, whose clock is the only one that it reads. */
export function diagnose(snapshot: Snapshot, settings: DiagnosisSettings): Examination {
  const database = adapters[snapshot.operator].model(snapshot);
  const charges = suspect(database, settings.grace);
  const verdict = judge(database, charges);
  const { health, summary, due } = verdict;
  const pending = charges.filter(({ dueAt }) => dueAt > database.now);

  const findings = due.map(({ cause, object, what, evidence, fix }, index): Finding => ({
    cause,
    severity: health === 'Down' ? 'critical' : 'warning',
    object,
    summary: index === 0 ? summary : sentence(what),
    evidence,
    fix,
  }));
  const rechecks = [
    ...due.flatMap(({ until }) => until ?? []),
    ...pending.flatMap((charge) => [charge.dueAt, logWantedAt(charge)]),
    ...(due.some(({ log, terminal }) => log && !terminal) ? [database.now + FAILING_RECHECK] : []),
  ].filter((time) => time > database.now);
  return {
    diagnosis: {
      health,
      summary,
      findings,
      conditions: conditionsFor(database, verdict, settings.conditions),
      pending: [...new Set(pending.flatMap(({ cause, routine }) => (routine ? [] : [cause])))],
    },
    logs: charges.flatMap((charge) =>
      charge.log && logWantedAt(charge) <= database.now ? [charge.log] : [],
    ),
    inferred: due.some(({ inferred }) => inferred),
    recheckAt: rechecks.length > 0 ? Math.min(...rechecks) : undefined,
  };
}

/** A log can change the cause, and with it the grace period, so it is read before a long one ends. */
function logWantedAt({ log, since, dueAt }: Charge): number {
  if (!log) return dueAt;
  return log.live ? Math.min(dueAt, since + DEFAULT_GRACE) : 0;
}
